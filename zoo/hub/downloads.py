"""Downloading third-party weights into a cache, at the hash or the revision that the registry gives."""

import hashlib
import os
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen
from zipfile import ZipFile

from zoo.cache import cache_entry, staged
from zoo.errors import Unavailable, first_line
from zoo.hub.registry import WEIGHTS, Weights, hub_revision
from zoo.progress import progress

TIMEOUT, CHUNK, MAX_BYTES = 10, 2**16, 2**28


def is_downloadable(name: object) -> bool:
    """Whether `download` gives the weights of `name`: one file with a hash, and not an archive."""
    entry = WEIGHTS.get(name) if isinstance(name, str) else None
    return bool(entry and entry.sha256 and not entry.member)


def download(name: str) -> Path:
    """The cached file of a registered name. `AEROZOO_MIRROR` is a folder's URL that replaces the source's."""
    folder, _, file_name = WEIGHTS[name].source.rpartition("/")
    path = cache_entry("weights", file_name)
    if path.is_file():
        return path
    try:
        url = f"{(os.environ.get('AEROZOO_MIRROR') or folder).rstrip('/')}/{file_name}"
        with urlopen(url, timeout=TIMEOUT) as response, staged(path) as scratch, scratch.open("wb") as file:
            chunks = -(-int(response.headers.get("Content-Length", 0)) // CHUNK) or None
            digest = hashlib.sha256()
            for chunk in progress(iter(lambda: response.read(CHUNK), b""), f"Downloading {name}", chunks):
                digest.update(chunk)
                file.write(chunk)
                if file.tell() > MAX_BYTES:
                    break
            if digest.hexdigest() != WEIGHTS[name].sha256:
                raise ValueError("the file is cut off, or is not the published one")
    except (OSError, HTTPException, ValueError) as error:
        raise Unavailable(f"{name} cannot be downloaded to {path} ({first_line(error)})") from None
    return path


def download_member(weights: Weights) -> bytes:
    """The contents of registered weights that are a `member` of an archive."""
    with ZipFile(download(weights.name)) as archive:
        return archive.read(str(weights.member))


def download_timm(name: str) -> Path:
    """The safetensors file of timm's `name`."""
    return download_from_hub(f"timm/{name}", "model.safetensors")


def download_from_hub(repository: str, file_name: str) -> Path:
    """A file from the Hugging Face hub. A cached one is used without a request, so it works offline."""
    revision = hub_revision(repository)
    try:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = try_to_load_from_cache(repository, file_name, revision=revision)
        return Path(
            cached if isinstance(cached, str) else hf_hub_download(repository, file_name, revision=revision)
        )
    except Exception as error:  # the hub's client and its HTTP library each fail in their own ways
        raise unavailable(repository.removeprefix("timm/"), error) from None


def unavailable(name: str, error: Exception) -> Unavailable:
    """The error for a download from the Hugging Face hub that failed."""
    return Unavailable(f"the weights of {name} cannot be downloaded ({first_line(error)[:120]})")
