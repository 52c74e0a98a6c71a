"""Other makers' weights, fetched by name on first use."""

import hashlib
import os
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from zoo.cache import cache_entry, staged
from zoo.errors import Unavailable, first_line
from zoo.progress import progress

MEGVII = "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0"
PUBLISHED = {
    "yolox_nano": "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d",
    "yolox_tiny": "427cc366d34e27ff7a03e2899b5e3671425c262ea2291f88bb942bc1cc70b0f7",
    "yolox_s": "c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063",
}
"""Megvii's COCO models (Apache-2.0), with the SHA-256 of each ONNX file."""
TIMEOUT, CHUNK, MAX_BYTES = 10, 2**16, 2**28


def download(name: str) -> Path:
    """The cached file of a `PUBLISHED` name. `AEROZOO_MIRROR` is a URL to ask in the maker's place."""
    path = cache_entry("weights", f"{name}.onnx")
    if path.is_file():
        return path
    try:
        url = f"{(os.environ.get('AEROZOO_MIRROR') or MEGVII).rstrip('/')}/{path.name}"
        with urlopen(url, timeout=TIMEOUT) as response, staged(path) as scratch, scratch.open("wb") as file:
            chunks = -(-int(response.headers.get("Content-Length", 0)) // CHUNK) or None
            digest = hashlib.sha256()
            for chunk in progress(iter(lambda: response.read(CHUNK), b""), f"Downloading {name}", chunks):
                digest.update(chunk)
                file.write(chunk)
                if file.tell() > MAX_BYTES:
                    break
            if digest.hexdigest() != PUBLISHED[name]:
                raise ValueError("the file is cut off, or is not the published one")
    except (OSError, HTTPException, ValueError) as error:
        raise Unavailable(f"{name} cannot be downloaded to {path} ({first_line(error)})") from None
    return path
