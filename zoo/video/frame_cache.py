"""Random access to a video's frames for training: each video is decoded once, to JPEG files."""

import hashlib
from pathlib import Path

import cv2

from zoo.cache import cache_entry, staged
from zoo.video.files import Source, list_images

QUALITY = 92
VERSION = 2
"""Part of each entry's name. Increase it when a change to decoding changes the pixels."""


def frame_files(source: Source) -> list[Path]:
    """One image file for each frame of `source`."""
    if source.images:
        return list(source.images)
    with source.path.open("rb") as file:
        folder = cache_entry("frames", f"{hashlib.file_digest(file, 'sha256').hexdigest()[:32]}-{VERSION}")
    if not folder.exists():
        with staged(folder) as scratch:
            scratch.mkdir()
            for frame in source.labelled():
                bgr = cv2.cvtColor(frame.image, cv2.COLOR_RGB2BGR)
                encoded = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1]
                encoded.tofile(scratch / f"{frame.index:08d}.jpg")
    return list_images(folder)
