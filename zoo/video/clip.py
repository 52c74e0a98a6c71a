"""Any frame of a recording by its number, as iterating its `Source` numbers and times them."""

import itertools
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import av
import numpy as np

from zoo.cache import staged
from zoo.errors import InputError
from zoo.progress import progress
from zoo.structures.frame import Frame
from zoo.video.contrast import AutoContrast
from zoo.video.conversion import Converter, Display, DisplayReader
from zoo.video.decoding import open_video, video_stream
from zoo.video.encoding import VideoWriter
from zoo.video.files import TIFF_SUFFIXES, Source
from zoo.video.frame_index import FrameIndex, index_frames
from zoo.video.images import read_image, read_page

BACKWARD_BYTES = 2**27
"""Of the decoded frames that a reader keeps while it goes backward."""
_TIME_TOLERANCE = 2e-3


class Clip:
    """Frames count from 1. A video that cannot be indexed, or is `damaged`, is first re-encoded to `copy`."""

    def __init__(self, source: Source, copy: Path, damaged: bool = False) -> None:
        self.source, self._path, self._index = source, source.path, None
        first = next(iter(source))
        self.size: tuple[int, int] = first.image.shape[1], first.image.shape[0]
        self.pixel_aspect = first.pixel_aspect
        if source.images or source.path.suffix.lower() in TIFF_SUFFIXES:
            self.times = np.arange(source.count or 0) / source.rate
        else:
            self._index = None if damaged or copy.exists() else index_frames(source.path)
            if self._index is None:
                self._path, self._index = copy, _index_of_copy(source, copy)
            self.times = self._index.times()
        self.count = len(self.times)
        self._own, self._lock = self.reader(), threading.Lock()

    def reader(self) -> "Reader":
        """A reader with a decoder of its own, for one thread."""
        if self._index is None:
            return Reader(self)
        return _VideoReader(self, self._path, self._index)

    def frame(self, number: int) -> Frame:
        """One frame, from any thread. The next and the previous are then quick."""
        with self._lock:
            return self._own.read(number)

    def frames(self, first: int, last: int) -> Iterator[Frame]:
        """From `first` to `last`, which may be the earlier."""
        step = 1 if last >= first else -1
        with closing(self.reader()) as reader:
            yield from map(reader.read, range(first, last + step, step))

    def since_key_frame(self, numbers: np.ndarray) -> np.ndarray:
        """How many frames a seek must decode before each of these."""
        if self._index is None:
            return 0 * numbers
        keys = np.append(0, self._index.pts.searchsorted(self._index.keys))
        return numbers - 1 - keys[keys.searchsorted(numbers - 1, "right") - 1]

    def agrees(self, numbers: np.ndarray, times: np.ndarray) -> bool:
        """Whether a run gave these frames these times. It did not if it skipped undecodable frames."""
        return bool(
            (numbers <= self.count).all()
            and not (np.abs(self.times[numbers - 1] - times) > _TIME_TOLERANCE).any()
        )

    def close(self) -> None:
        with self._lock:
            self._own.close()


def _index_of_copy(source: Source, copy: Path) -> FrameIndex:
    if not copy.exists():
        with staged(copy) as scratch, VideoWriter(scratch, source.rate) as writer:
            for frame in progress(source, "Making a seekable copy", source.count):
                writer.write(frame.image, frame.time)
    if (index := index_frames(copy)) is None:
        raise InputError(f"{copy}: is damaged; delete it, and it is made again")
    return index


class Reader:
    """Reads an image folder or a TIFF stack."""

    def __init__(self, clip: Clip) -> None:
        self._clip, self._contrast = clip, AutoContrast()

    def read(self, number: int) -> Frame:
        """The frame with this number."""
        clip = self._clip
        if not 1 <= number <= clip.count:
            raise InputError(f"{clip.source.path}: has frames 1 to {clip.count}, and no frame {number}")
        image, (width, height) = self._image(number - 1), clip.size
        if image.shape[:2] != (height, width):
            raise InputError(f"{clip.source.path}: frame {number} is not {width}×{height}, as the first is")
        return Frame(number - 1, float(clip.times[number - 1]), image, pixel_aspect=clip.pixel_aspect)

    def close(self) -> None:
        """Release the file. A later `read` opens it again."""

    def _image(self, index: int) -> np.ndarray:
        source = self._clip.source
        if source.images:
            return read_image(source.images[index], self._contrast)
        return read_page(source.path, index, self._contrast)


class _VideoReader(Reader):
    def __init__(self, clip: Clip, path: Path, index: FrameIndex) -> None:
        super().__init__(clip)
        self._path, self._index, self._convert = path, index, Converter()
        self._container: av.container.InputContainer | None = None
        self._decoded: Iterator[av.VideoFrame] = iter(())
        self._kept: OrderedDict[int, tuple[av.VideoFrame, Display]] = OrderedDict()
        self._capacity = max(2, BACKWARD_BYTES // (3 * clip.size[0] * clip.size[1]))
        self._position: int | None = None
        """The index of the frame that was decoded last."""
        self._previous, self._needed_from = -1, 0

    def close(self) -> None:
        if self._container is not None:
            self._decoded, self._position = iter(()), None
            self._container.close()
        self._container = None
        self._kept.clear()

    def _image(self, index: int) -> np.ndarray:
        if index not in self._kept:
            # Each step back would decode from the key frame again, so a step back keeps what precedes it.
            backward = 0 < self._previous - index <= 10
            self._decode(index, max(index - self._capacity + 1, 0) if backward else index)
        self._previous, (width, height) = index, self._clip.size
        image = self._convert(*self._kept[index])
        is_copy = self._path != self._clip.source.path  # whose sides are padded to even numbers
        return np.ascontiguousarray(image[:height, :width]) if is_copy else image

    def _decode(self, index: int, keep_from: int) -> None:
        """Keep the frames from `keep_from` to `index`, but none before the latter's key frame."""
        frames, key = self._index, self._index.key_before(index)
        self._kept.clear()
        self._needed_from = int(frames.pts[keep_from])
        at = self._position
        if at is None or at >= index or key > frames.key_before(min(at + 1, index)):
            self._decoded = self._decode_from(key)
        self._position = None
        for frame in self._decoded:
            display, pts = self._display(frame), frame.pts or 0
            if pts >= self._needed_from and (not key or pts >= frames.keys[key]):
                at = int(frames.pts.searchsorted(pts))
                self._kept[at] = frame, display
                if at >= index:
                    self._position = at
                    break
        if index not in self._kept:
            raise InputError(f"{self._clip.source.path}: frame {index + 1} cannot be decoded")

    def _decode_from(self, key: int) -> Iterator[av.VideoFrame]:
        if self._container is None:
            self._container = open_video(self._path)
            self._stream = video_stream(self._container, self._path)
            self._stream.thread_type = "AUTO"
            self._display = DisplayReader(self._stream)
        stream = self._stream
        for packet in itertools.chain(self._index.packets_from(self._container, stream, key), [None]):
            is_early = packet is not None and (packet.pts or 0) < self._needed_from
            stream.codec_context.skip_frame = "NONREF" if is_early else "DEFAULT"
            try:
                yield from stream.decode(packet)
            except av.FFmpegError:  # the frames after a damaged one may still decode
                continue
