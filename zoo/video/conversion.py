"""Decoded frames as upright 8-bit RGB: the one path that files and live streams share."""

from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.frame import supported_np_pix_fmts
from av.video.reformatter import ColorRange, VideoReformatter

from zoo.structures.boxes import Image
from zoo.video.contrast import AutoContrast, Window
from zoo.video.images import is_grey
from zoo.video.tone_mapping import HLG, PQ, ToneMapper

SQUARE = Fraction(1)


@dataclass(frozen=True)
class Display:
    """A frame's display matrix and sample aspect ratio."""

    turns: int = 0
    """Rotation in steps of 90°, anticlockwise."""
    mirrored: bool = False
    """Whether it is flipped from top to bottom before it is rotated."""
    pixel_aspect: Fraction = SQUARE
    """The sample aspect ratio (SAR), after the rotation."""


class DisplayReader:
    """Call it on every frame of a stream: H.264's and HEVC's orientation SEI comes with key frames only."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._stream = stream
        self.reset()

    def reset(self) -> None:
        """Forget the orientation, at the start of another recording."""
        self._turns, self._mirrored, self._messages = 0, False, 0

    def __call__(self, frame: av.VideoFrame) -> Display:
        # Not `frame.side_data`, whose reference cycle keeps the frame until a garbage collection.
        matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
        if matrix is not None:
            # FFmpeg gives a mirroring matrix the angle that applies after a flip from top to bottom.
            self._mirrored = bool(np.linalg.det(np.frombuffer(matrix, np.int32).reshape(3, 3)[:2, :2]) < 0)
            self._turns, self._messages = round(frame.rotation / 90), self._messages + frame.key_frame
        elif frame.key_frame and self._messages > 1:  # every key frame had one, so its absence cancels it
            self.reset()
        elif frame.key_frame:
            self._messages = 0
        stream = self._stream
        aspect = stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or SQUARE
        return Display(self._turns, self._mirrored, 1 / aspect if self._turns % 2 else aspect)


class Converter:
    """Converts one source's frames, in order. It may be given only some of them."""

    def __init__(self) -> None:
        self._reformatter, self._contrast, self._tone_mapper = (
            VideoReformatter(),
            AutoContrast(),
            ToneMapper(),
        )
        self._has_colour = False

    def __call__(self, frame: av.VideoFrame, display: Display) -> Image:
        if frame.color_trc in (PQ, HLG):
            image = self._tone_mapper(frame)
        elif (grey := self._high_depth_grey(frame)) is not None:
            image = self._contrast(*grey)
        else:
            image = np.asarray(self._reformatter.reformat(frame, format="rgb24").to_ndarray(), np.uint8)
        return np.ascontiguousarray(np.rot90(image[::-1] if display.mirrored else image, display.turns))

    def _high_depth_grey(self, frame: av.VideoFrame) -> tuple[np.ndarray, Window] | None:
        """The samples and their nominal range, if `frame` is grey and has over 8 bits."""
        layout = frame.format
        bits = layout.components[0].bits
        if bits <= 8 or layout.is_bayer:
            return None
        if len(layout.components) <= 2:
            if layout.name not in supported_np_pix_fmts:
                return frame.to_ndarray(format="gray16le"), (0, 65535)
            samples = frame.to_ndarray()
            return samples, (0, 1 if samples.dtype.kind == "f" else 2**bits - 1)
        # 10-bit YUV is ordinary video, even where it is black and white.
        if self._has_colour or (bits <= 10 and not layout.is_rgb):
            return None
        grey = _grey_of_rgb(frame) if layout.is_rgb else _grey_of_yuv(frame)
        self._has_colour = grey is None  # so that a fade to black is not taken for thermal footage
        return grey


def _grey_of_rgb(frame: av.VideoFrame) -> tuple[np.ndarray, Window] | None:
    native = frame.format.name in supported_np_pix_fmts
    samples = frame.to_ndarray() if native else frame.to_ndarray(format="rgb48le")
    bits = frame.format.components[0].bits if native else 16
    return (
        (samples[..., 0], (0, 1 if samples.dtype.kind == "f" else 2**bits - 1)) if is_grey(samples) else None
    )


def _grey_of_yuv(frame: av.VideoFrame) -> tuple[np.ndarray, Window] | None:
    luma, *chroma = np.moveaxis(frame.to_ndarray(format="yuv444p16le", channel_last=True), 2, 0)
    if np.abs(np.array([(plane.min(), plane.max()) for plane in chroma], int) - 2**15).max() > 256:
        return None
    return luma, (0, 65535) if frame.color_range == ColorRange.JPEG else (16 * 256, 235 * 256)
