"""Frames from video files and image folders, one at a time, upright and with their real times."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from zoo.boxes import Image
from zoo.errors import InputError, file_errors
from zoo.io.seqinfo import DEFAULT_RATE, read_seqinfo

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {".mp4", ".mov", ".m4v", ".mkv", ".avi", ".webm", ".mts", ".ts", ".mpg", ".mpeg", ".wmv"}
IMAGE_SUBFOLDERS = ("img", "img1", "color", "images")
MAX_PIXELS = 2**27
_URL = re.compile(r"([A-Za-z][\w+.-]+):/")  # one slash, since a Path drops the second


@dataclass(frozen=True)
class Frame:
    """One picture. `index` counts from 0, and `time` is in seconds from the first frame."""

    index: int
    time: float
    image: Image


@dataclass(frozen=True)
class Source:
    """Footage that can be iterated any number of times: a video file, or the `images` of a folder."""

    path: Path
    rate: float
    """Nominal frames per second. A video's frames carry their own times."""
    count: int | None
    """How many frames the file announces, if it does."""
    images: tuple[Path, ...] = ()
    _span: tuple[int, int | None] = (0, None)

    def part(self, start: int, stop: int) -> "Source":
        """Frames `start` to `stop` of a whole source, counted and timed from the first of them."""
        return Source(self.path, self.rate, stop - start, self.images[start:stop], (start, stop))

    def __iter__(self) -> Iterator[Frame]:
        if self.images:
            return (Frame(i, i / self.rate, read_image(path)) for i, path in enumerate(self.images))
        return self._decoded_span()

    def _decoded_span(self) -> Iterator[Frame]:
        start, stop = self._span
        origin, decoded = 0.0, 0
        for frame in itertools.islice(_decode(self.path, self.rate), stop):
            decoded += 1
            if frame.index == start:
                origin = frame.time
            if frame.index >= start:
                yield Frame(frame.index - start, frame.time - origin, frame.image)
        # A trimmed file's header also counts the frames that it hides.
        if stop is not None and decoded < stop:
            raise InputError(f"{self.path}: ends after frame {decoded}, and {stop} frames are needed")


def existing(source: str | Path) -> Path:
    """`source` as a file or folder that exists. A URL is not quoted in the error: it may hold a password."""
    path = Path(source)
    with file_errors():
        if path.exists():
            return path
    if url := _URL.match(str(source)):
        raise InputError(f"{url[1]}:// sources are not read; name a file or a folder")
    raise InputError(f"{source}: no such file or folder")


def frames(source: str | Path) -> Source:
    """Open a video, an image folder or a benchmark's sequence folder."""
    path = existing(source)
    if path.is_dir():
        images, videos = list_images(path), list_files(path, VIDEO_SUFFIXES)
        # One picture beside a video is its thumbnail.
        if len(videos) == 1 and len(images) <= 1:
            return frames(videos[0])
        if len(images) <= len(videos):
            raise InputError(
                f"{path}: holds {len(images) or 'no'} images and {len(videos)} videos; name one video"
            )
        return Source(path, read_seqinfo(path).rate, len(images), tuple(images))
    with _open(path) as container:
        stream = video_stream(container, path)
        return Source(path, float(stream.average_rate or DEFAULT_RATE), stream.frames or None)


def list_files(folder: Path, suffixes: set[str]) -> list[Path]:
    """A folder's visible files with one of `suffixes`, in counting order: `2.jpg` before `10.jpg`."""
    with file_errors():
        found = [p for p in folder.iterdir() if p.suffix.lower() in suffixes and not p.name.startswith(".")]
    return sorted(
        found, key=lambda p: [int(s) if s.isdecimal() else s for s in re.split(r"(\d+)", p.name.lower())]
    )


def list_images(folder: Path) -> list[Path]:
    """A sequence's image files, from the subfolder that its benchmark uses or from the folder itself."""
    places = [folder / name for name in IMAGE_SUBFOLDERS if (folder / name).is_dir()]
    return list_files(places[0] if places else folder, IMAGE_SUFFIXES)


def read_image(path: Path) -> Image:
    """An image file as RGB, turned as its EXIF orientation says."""
    try:
        data = np.fromfile(path, np.uint8)
        image = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB) if data.size else None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path}: not an image that can be read")
    _check_size(image.shape[1], image.shape[0], path)
    return np.asarray(image, np.uint8)


def _check_size(width: int, height: int, path: str | Path) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{path}: {width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


def _open(path: Path) -> av.container.InputContainer:
    try:
        # An absolute path, or FFmpeg takes "12:30.mp4" for a protocol.
        return av.open(str(path.absolute()), metadata_errors="replace")
    except (av.FFmpegError, EOFError) as error:
        reason = getattr(error, "strerror", None) or "it is empty"
        raise InputError(f"{path}: not a video, or a cut-off one ({reason})") from None


def video_stream(container: av.container.InputContainer, path: str | Path) -> av.VideoStream:
    """The footage among a container's streams. `path` names it in an error."""
    # Drones add a thumbnail as a second video stream; FFmpeg's best stream is the footage.
    stream = container.streams.best("video")
    # FFmpeg would play a .txt file, as pictures of a terminal.
    if (
        not isinstance(stream, av.VideoStream)
        or stream.codec_context is None
        or container.format.name == "tty"
    ):
        raise InputError(f"{path}: holds no video that can be decoded")
    _check_size(stream.width, stream.height, path)
    return stream


def _stamp(picture: av.VideoFrame, in_avi: bool) -> float | None:
    # AVI stores decoding times only, and the showing times guessed from them are out of order with B-frames.
    ticks = picture.dts if in_avi else picture.pts
    return None if ticks is None or picture.time_base is None else float(ticks * picture.time_base)


def _is_mirrored(picture: av.VideoFrame) -> bool:
    display = picture.side_data.get("DISPLAYMATRIX")
    if display is None:
        return False
    return bool(np.linalg.det(np.frombuffer(display, np.int32).reshape(3, 3)[:2, :2]) < 0)


def _decode(path: Path, rate: float) -> Iterator[Frame]:
    index, packets, time = 0, 0, -1 / rate
    origin: float | None = None
    with _open(path) as container:
        stream = video_stream(container, path)
        end, mirrored, in_avi = 0.0, False, container.format.name == "avi"
        try:
            for packet in container.demux():
                if packet.pts is not None and packet.time_base:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream is not stream:
                    continue
                if packet.is_corrupt:
                    raise InputError(f"{path}: cut off or damaged after frame {index}")
                packets += packet.size > 0
                for picture in packet.decode():
                    assert isinstance(picture, av.VideoFrame)
                    if (stamp := _stamp(picture, in_avi)) is None:
                        time += 1 / rate
                    else:
                        # Joined recordings restart their clock; time goes on from where it was.
                        if origin is None or stamp - origin <= time:
                            origin = stamp - (time + 1 / rate)
                        time = stamp - origin
                    mirrored = mirrored if index else _is_mirrored(picture)
                    image = picture.to_ndarray(format="rgb24")
                    # FFmpeg gives a mirroring matrix the angle that applies after a flip from top to bottom.
                    image = np.rot90(image[::-1] if mirrored else image, round(picture.rotation / 90))
                    yield Frame(index, time, np.ascontiguousarray(image, np.uint8))
                    index += 1
        except av.FFmpegError as error:
            raise InputError(f"{path}: cut off or damaged after frame {index} ({error.strerror})") from None
        # A trimmed or frame-dropping file holds fewer frames than it announces, but lasts as long as it says.
        missing = (container.duration or 0) / av.time_base - end
        if (packets < stream.frames and missing > 0.5 / rate) or (not stream.frames and end and missing > 1):
            raise InputError(f"{path}: cut off after frame {index}, {missing:.2f} s before its announced end")
    if index == 0:
        raise InputError(f"{path}: holds no frames")
