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
from zoo.video.contrast import AutoContrast
from zoo.video.conversion import Converter
from zoo.video.damage import FrameLossCounter
from zoo.video.decoding import decode, open_video, video_stream
from zoo.video.images import count_pages, read_image, read_page
from zoo.video.seeking import find_key_frame
from zoo.video.selection import WHOLE, Selection, Selector
from zoo.video.seqinfo import read_seqinfo

TIFF_SUFFIXES = {".tif", ".tiff"}
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".pgm", ".ppm", *TIFF_SUFFIXES}
VIDEO_SUFFIXES = {
    *(".mp4", ".mov", ".m4v", ".mkv", ".avi", ".webm", ".mts", ".m2ts", ".ts"),
    *(".mpg", ".mpeg", ".wmv", ".nut", ".y4m"),
}
IMAGE_SUBFOLDERS = ("img", "img1", "color", "images")
_URL = re.compile(r"([A-Za-z][\w+.-]+):/")  # one slash, since a Path drops the second


@dataclass(frozen=True)
class Source:
    """Footage that can be iterated any number of times: a video, a TIFF stack or a folder's `images`."""

    path: Path
    rate: float
    """Nominal frames per second. A video's frames carry their own times."""
    count: int | None
    """How many frames the file declares, if it does."""
    images: tuple[Path, ...] = ()
    consecutive: bool = False
    """Whether the `images` are the frames of one sequence, over which thermal contrast is held steady."""
    _span: tuple[int, int | None] = (0, None)
    _labelled: bool = False
    selection: Selection = WHOLE
    """The frames that iterating gives. They keep their own `index` and `time`."""

    def selected(self, selection: Selection) -> "Source":
        """Only some of the frames. The others are not converted to RGB."""
        return replace(self, selection=selection)

    @property
    def skipped(self) -> int:
        """The frames of the file that come before a `part`."""
        return self._span[0]

    def labelled(self) -> "Source":
        """For use with labels or detections: a lost frame that would shift their numbers is an error."""
        return replace(self, _labelled=True)

    def part(self, start: int, stop: int) -> "Source":
        """Frames `start` to `stop` of a whole source, `labelled`, and counted and timed from the first."""
        images = self.images[start:stop]
        return replace(self, count=stop - start, images=images, _span=(start, stop), _labelled=True)

    def __iter__(self) -> Iterator[Frame]:
        if self.images or self.path.suffix.lower() in TIFF_SUFFIXES:
            return self._stills()
        return self._decoded_span()

    def _stills(self) -> Iterator[Frame]:
        contrast, takes = AutoContrast(), Selector(self.selection)
        for index in range(len(self.images) or self.count or 0):
            time = index / self.rate
            if self.selection.is_past(index, time):
                break
            if not takes(index, time):
                continue
            if self.images:
                yield Frame(
                    index, time, read_image(self.images[index], contrast if self.consecutive else None)
                )
            else:
                yield Frame(index, time, read_page(self.path, self.skipped + index, contrast))
        self._require_frames(takes)

    def _decoded_span(self) -> Iterator[Frame]:
        start, stop = self._span
        origin, damage, convert = 0.0, FrameLossCounter(self.rate), Converter()
        key = find_key_frame(self.path, self.selection) if stop is None else None
        decoded, takes = (
            itertools.islice(decode(self.path, self.rate, damage, key), stop),
            Selector(self.selection),
        )
        for index, (frame, time, display) in enumerate(decoded, start=key.index if key else 0):
            self._check_frame_numbers(damage)
            if index == start:
                origin = time
            if index < start:
                continue
            if self.selection.is_past(index - start, time - origin):
                stop = None
                break
            if not takes(index - start, time - origin):
                continue
            try:
                image = convert(frame, display)
            except FFmpegError as error:
                raise InputError(
                    f"{self.path}: its {frame.format.name} frames do not convert to RGB ({error.strerror})"
                ) from None
            yield Frame(index - start, time - origin, image, pixel_aspect=display.pixel_aspect)
        self._check_frame_numbers(damage)
        # A trimmed file's header also counts the frames that it hides.
        if stop is not None and damage.decoded < stop:
            raise InputError(f"{self.path}: ends after frame {damage.decoded}, and {stop} frames are needed")
        if summary := damage.summary():
            notices.warn(f"{self.path}: {summary}")
        self._require_frames(takes)

    def _require_frames(self, takes: Selector) -> None:
        if not takes.started and self.selection != WHOLE:
            raise self.selection.nothing_in(self.path)

    def _check_frame_numbers(self, damage: FrameLossCounter) -> None:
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
    """Open a video, an image, an image folder or a benchmark's sequence folder."""
    path = existing(source)
    if path.is_dir():
        images, videos = list_images(path), list_files(path, VIDEO_SUFFIXES)
        # One image beside a video is its thumbnail.
        if len(videos) == 1 and len(images) <= 1:
            return frames(videos[0])
        if not images and not videos:
            raise InputError(f"{path}: holds no images and no video")
        if len(images) <= len(videos):
            raise InputError(
                f"{path}: holds {len(images) or 'no'} images and {len(videos)} videos; name one video"
            )
        return Source(path, read_seqinfo(path).rate, len(images), tuple(images), consecutive=True)
    if path.suffix.lower() in TIFF_SUFFIXES:  # FFmpeg reads one page, and no signed or float samples
        pages = count_pages(path)
        return Source(path, DEFAULT_RATE, pages, (path,) if pages == 1 else ())
    with open_video(path) as container:
        stream = video_stream(container, path)
        return Source(path, float(stream.average_rate or DEFAULT_RATE), stream.frames or None)


def list_files(folder: Path, suffixes: set[str]) -> list[Path]:
    """A folder's visible files with one of `suffixes`, in natural order: `2.jpg` before `10.jpg`."""
    with file_errors():
        found = [p for p in folder.iterdir() if p.suffix.lower() in suffixes and not p.name.startswith(".")]
    return sorted(found, key=lambda path: natural_key(path.name))


def natural_key(path: str | Path) -> list[int | str]:
    """A sort key that puts `2.jpg` before `10.jpg`."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path).lower())]


def list_images(folder: Path) -> list[Path]:
    """A sequence's image files, from the subfolder that its benchmark uses or from the folder itself."""
    declared = read_seqinfo(folder).image_folder
    if declared and (folder / declared).is_dir():
        return list_files(folder / declared, IMAGE_SUFFIXES)
    candidates = [*(folder / name for name in IMAGE_SUBFOLDERS if (folder / name).is_dir()), folder]
    images = next(filter(None, (list_files(candidate, IMAGE_SUFFIXES) for candidate in candidates)), [])
    if declared and images:
        notices.warn(f"{folder / 'seqinfo.ini'}: imDir {declared} does not exist; reading {images[0].parent}")
    return images


def has_footage(folder: Path) -> bool:
    """Whether a sequence folder holds images or a video."""
    return folder.is_dir() and bool(list_images(folder) or list_files(folder, VIDEO_SUFFIXES))
