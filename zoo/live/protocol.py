"""Version 1 of the WebSocket's messages, which docs/reference/protocol.md describes."""

import io
import json
import math
import struct
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL.JpegImagePlugin import JpegImageFile

from zoo.errors import InputError
from zoo.structures.boxes import Image

VERSION = "aerozoo.v1"
"""The WebSocket subprotocol."""
MAX_BYTES, MAX_TEXT, MAX_RATE = 2**24, 4096, 500
"""The largest binary message, the longest text, and the most messages in a second."""
MIN_SIDE, MAX_SIDE, MAX_PIXELS = 16, 4096, 4096 * 2304
HEADER = struct.Struct("<4sdHH")
"""Format, time, width and height."""
_YUV = {"I420": cv2.COLOR_YUV2RGB_I420, "NV12": cv2.COLOR_YUV2RGB_NV12, "NV21": cv2.COLOR_YUV2RGB_NV21}
REQUESTS = ("start", "stop", "gesture", "picture", "hold", "confirm", "crops", "reset")


@dataclass(frozen=True)
class EncodedFrame:
    """A binary message: `data` in one of `JPEG`, `I420`, `NV12` and `NV21`, taken at `time`."""

    format: str
    time: float
    size: tuple[int, int]
    data: bytes

    @classmethod
    def jpeg(cls, image: Image, time: float, quality: int = 85) -> Self:
        """Encode an RGB image as JPEG."""
        data = cv2.imencode(
            ".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality]
        )
        return cls("JPEG", time, (image.shape[1], image.shape[0]), data[1].tobytes())

    @classmethod
    def unpack(cls, message: bytes) -> Self:
        """Parse a binary message, and validate it as far as possible without decoding the pixels."""
        if len(message) < HEADER.size:
            raise InputError(f"a frame begins with a header of {HEADER.size} bytes")
        tag, time, width, height = HEADER.unpack_from(message)
        kind, data = tag.decode("latin-1"), message[HEADER.size :]
        if kind != "JPEG" and kind not in _YUV:
            raise InputError(f"a frame's format is one of JPEG, {', '.join(_YUV)}")
        if not abs(time) < 1e11:
            raise InputError("a frame's time is a number of seconds")
        if min(width, height) < MIN_SIDE or max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
            raise InputError(f"a frame has sides of {MIN_SIDE} to {MAX_SIDE}, and up to {MAX_PIXELS} pixels")
        if kind in _YUV and (width % 2 or height % 2 or len(data) != width * height * 3 // 2):
            raise InputError(f"{kind} has even sides, and 1.5 bytes a pixel with no padding")
        frame = cls(kind, time, (width, height), data)
        if kind == "JPEG":
            frame._jpeg(pixels=False)
        return frame

    def pack(self) -> bytes:
        """Serialise to a binary message."""
        return HEADER.pack(self.format.encode(), self.time, *self.size) + self.data

    def decode(self) -> Image:
        """Decode to an RGB image."""
        if self.format == "JPEG":
            return np.array(self._jpeg(pixels=True))
        planes = np.frombuffer(self.data, np.uint8).reshape(-1, self.size[0])
        return np.asarray(cv2.cvtColor(planes, _YUV[self.format]), np.uint8)

    def _jpeg(self, pixels: bool) -> Pillow.Image:
        try:
            opened = JpegImageFile(io.BytesIO(self.data))  # Ultralytics patches `open` to fetch more decoders
            if opened.size == self.size:
                return opened.convert("RGB") if pixels else opened
        except (OSError, ValueError, SyntaxError):
            raise InputError("the frame is not a whole JPEG image") from None
        raise InputError("the JPEG image's size is not the one in its header")


def parse_request(text: str) -> dict[str, Any]:
    """Parse and validate a text message. The `time` of a `start` or a `hold` defaults to None."""
    if len(text) > MAX_TEXT:
        raise InputError(f"a text message has at most {MAX_TEXT} characters")
    try:
        message = json.loads(text, parse_int=float)
    except (ValueError, RecursionError):
        raise InputError("a text message is JSON") from None
    if not isinstance(message, dict) or message.get("type") not in REQUESTS:
        raise InputError(f"a text message is an object whose type is one of {', '.join(REQUESTS)}")
    kind, box = message["type"], message.get("box")
    if kind == "start" and not (isinstance(box, list) and len(box) == 4 and all(map(_is_number, box))):
        raise InputError("start needs a box of four numbers: x, y, width and height")
    if kind in ("start", "hold") and not (
        (time := message.setdefault("time", None)) is None or _is_number(time)
    ):
        raise InputError(f"{kind}'s time is that of a frame")
    if kind == "confirm" and not _is_number(message.get("id")):
        raise InputError("confirm needs the id of the candidate")
    return message


def _is_number(value: object) -> bool:
    return isinstance(value, float) and math.isfinite(value)
