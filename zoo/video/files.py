"""Frames from video files and image folders, one at a time, upright and with their real times."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from av import FFmpegError

from zoo import notices
from zoo.errors import InputError, file_errors
from zoo.structures.frame import DEFAULT_RATE, Frame
from zoo.video.contrast import Contrast
from zoo.video.conversion import Converter
from zoo.video.damage import Damage
from zoo.video.decoding import decode, open_video, video_stream
from zoo.video.images import read_image
from zoo.video.seqinfo import read_seqinfo

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {
    *(".mp4", ".mov", ".m4v", ".mkv", ".avi", ".webm", ".mts", ".m2ts", ".ts"),
    *(".mpg", ".mpeg", ".wmv", ".nut", ".y4m"),
}
IMAGE_SUBFOLDERS = ("img", "img1", "color", "images")
_URL = re.compile(r"([A-Za-z][\w+.-]+):/")  # one slash, since a Path drops the second


@dataclass(frozen=True)
class Source:
    """Footage that can be iterated any number of times: a video file, or the `images` of a folder."""

    path: Path
    rate: float
    """Nominal frames per second. A video's frames carry their own times."""
    count: int | None
    """How many frames the file announces, if it does."""
    images: tuple[Path, ...] = ()
    consecutive: bool = False
    """Whether the `images` are the frames of one sequence, over which thermal contrast is held steady."""
    _span: tuple[int, int | None] = (0, None)
    _labelled: bool = False

    def labelled(self) -> "Source":
        """For use with labels or detections: a lost frame that would shift their numbers is an error."""
        return replace(self, _labelled=True)

    def part(self, start: int, stop: int) -> "Source":
        """Frames `start` to `stop` of a whole source, `labelled`, and counted and timed from the first."""
        images = self.images[start:stop]
        return replace(self, count=stop - start, images=images, _span=(start, stop), _labelled=True)

    def __iter__(self) -> Iterator[Frame]:
        if self.images:
            contrast = Contrast() if self.consecutive else None
            return (Frame(i, i / self.rate, read_image(path, contrast)) for i, path in enumerate(self.images))
        return self._decoded_span()

    def _decoded_span(self) -> Iterator[Frame]:
        start, stop = self._span
        origin, damage, convert = 0.0, Damage(self.rate), Converter()
        decoded = itertools.islice(decode(self.path, self.rate, damage), stop)
        for index, (frame, time, display) in enumerate(decoded):
            self._check_numbers(damage)
            if index == start:
                origin = time
            if index < start:
                continue
            try:
                image = convert(frame, display)
            except FFmpegError as error:
                raise InputError(
                    f"{self.path}: its {frame.format.name} frames cannot be made RGB ({error.strerror})"
                ) from None
            yield Frame(index - start, time - origin, image, pixel_aspect=display.pixel_aspect)
        self._check_numbers(damage)
        # A trimmed file's header also counts the frames that it hides.
        if stop is not None and damage.decoded < stop:
            raise InputError(f"{self.path}: ends after frame {damage.decoded}, and {stop} frames are needed")
        if summary := damage.summary():
            notices.warn(f"{self.path}: {summary}")

    def _check_numbers(self, damage: Damage) -> None:
        if self._labelled and damage.first_skip is not None:
            raise InputError(
                f"{self.path}: frames are lost after frame {damage.first_skip}, "
                "so later ones would not match their labels"
            )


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
        # One image beside a video is its thumbnail.
        if len(videos) == 1 and len(images) <= 1:
            return frames(videos[0])
        if len(images) <= len(videos):
            raise InputError(
                f"{path}: holds {len(images) or 'no'} images and {len(videos)} videos; name one video"
            )
        return Source(path, read_seqinfo(path).rate, len(images), tuple(images), consecutive=True)
    with open_video(path) as container:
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
    names = filter(None, (read_seqinfo(folder).image_folder, *IMAGE_SUBFOLDERS))
    places = [folder / name for name in names if (folder / name).is_dir()]
    return list_files(places[0] if places else folder, IMAGE_SUFFIXES)
