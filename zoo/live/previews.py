"""Images for a person to look at: the video's preview, and a candidate beside the original subject."""

import base64
from typing import Any

import cv2

from zoo.live.protocol import EncodedFrame
from zoo.live.session import Candidate, ProcessedFrame
from zoo.ops.crops import crop
from zoo.structures.boxes import Array, Image, centres

PREVIEW_SIDE, CROP_SIDE, CROP_CONTEXT = 1280, 192, 1.3


def encode_preview(view: ProcessedFrame) -> bytes:
    """The frame as a binary message, reduced to `PREVIEW_SIDE`."""
    image, scale = view.image, PREVIEW_SIDE / max(view.incoming.size)
    if scale < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)  # type: ignore[assignment]
    return EncodedFrame.jpeg(image, view.incoming.time, 75).pack()


def encode_crops(candidate: Candidate) -> dict[str, Any]:
    """The fields of the reply to `crops`."""
    return {
        "id": candidate.id,
        "original": _encode_crop(*candidate.original),
        "candidate": _encode_crop(candidate.image, candidate.box),
    }


def _encode_crop(image: Image, box: Array) -> str:
    square = crop(image, centres(box), box[2:].max() * CROP_CONTEXT, CROP_SIDE)
    return base64.b64encode(EncodedFrame.jpeg(square, 0).data).decode()
