"""H.264 files that keep each frame's own time."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from zoo.structures.boxes import Image

TIME_BASE = Fraction(1, 90_000)
_BT709 = 1  # FFmpeg's number for that matrix, those primaries and that transfer curve
FRAGMENT = 0.5
"""Seconds of video that are held back before they go to the file."""
_MUXER = {
    # Fragments play without an index. Closing the file turns it into an ordinary MP4, with one.
    "movflags": "hybrid_fragmented+empty_moov",
    "frag_duration": str(round(FRAGMENT * 1e6)),
    "flush_packets": "1",
}
_ENCODER = {"preset": "superfast", "tune": "zerolatency", "crf": "23"}  # it holds no frames back


class VideoWriter:
    """Write RGB frames to an MP4. Use it in a `with` block. A killed process leaves a file that plays."""

    def __init__(self, path: str | Path, rate: float) -> None:
        self._container = av.open(str(Path(path).absolute()), "w", format="mp4", container_options=_MUXER)
        self._rate = Fraction(rate).limit_denominator(1001)
        self._stream: av.VideoStream | None = None
        self._pts, self._reformatter = -1, VideoReformatter()

    def write(self, image: Image, time: float, pixel_aspect: Fraction = Fraction(1)) -> None:
        """Add a frame at `time` seconds. The first one sets the video's size and pixel aspect ratio."""
        height, width = image.shape[:2]
        # 4:2:0 needs even sides. Padding, unlike scaling, leaves every pixel where it was.
        even: np.ndarray = image
        if height % 2 or width % 2:
            even = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        stream = self._stream or self._start(even.shape[1], even.shape[0], pixel_aspect)
        frame = self._reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(np.require(even, np.uint8, ["C", "W"]), format="rgb24"),
            stream.width,
            stream.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        self._pts = max(self._pts + 1, round(time / TIME_BASE))
        frame.pts, frame.time_base = self._pts, TIME_BASE
        self._container.mux(stream.encode(frame))

    def _start(self, width: int, height: int, pixel_aspect: Fraction) -> av.VideoStream:
        stream = self._container.add_stream("libx264", self._rate, _ENCODER)
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        codec = stream.codec_context
        stream.time_base = codec.time_base = TIME_BASE
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range = ColorRange.MPEG
        codec.sample_aspect_ratio = pixel_aspect
        codec.max_b_frames = 0  # with them, an MP4 of uneven times announces a wrong duration
        self._stream = stream
        return stream

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._stream is not None:
            self._container.mux(self._stream.encode())
        self._container.close()
