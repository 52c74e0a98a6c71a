"""A few frames from all over a recording, without decoding all of it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import av
import numpy as np

from zoo.errors import InputError
from zoo.structures.boxes import Image
from zoo.video.conversion import Converter, DisplayReader
from zoo.video.decoding import open_video, video_stream
from zoo.video.files import TIFF_SUFFIXES, Source
from zoo.video.selection import WHOLE, Selection

MAX_DECODED = 60
"""Frames that are decoded after each seek. A sample is then earlier than its place."""


def sample_images(source: Source, count: int, selection: Selection = WHOLE) -> list[Image]:
    """Up to `count` images, about evenly spaced over `selection`. Frames that cannot be read are left out."""
    numbers = replace(selection, lead_in=False).numbers(source.rate, source.count or 0)
    places = sorted({numbers[int(at)] for at in (np.arange(count) + 0.5) * len(numbers) / count if numbers})
    images: list[Image] = []
    if source.images or source.path.suffix.lower() in TIFF_SUFFIXES:
        for number in places:
            with suppress(InputError):
                images += [frame.image for frame in source.selected(Selection(number, number))]
        return images
    with suppress(InputError, av.FFmpegError):
        images.extend(_near(source, [(source.skipped + number - 1) / source.rate for number in places]))
    return images


def _near(source: Source, times: list[float]) -> Iterator[Image]:
    with open_video(source.path) as container:
        stream, convert = video_stream(container, source.path), Converter()
        display, tick, start = DisplayReader(stream), float(stream.time_base or 1), stream.start_time or 0
        frames = container.decode(stream)
        latest = next(frames, None)
        for pts in (start + round(time / tick) for time in times if latest):
            assert latest is not None
            display(latest)  # the first frame may carry the rotation of all
            if (pts - (latest.pts or 0)) * tick * source.rate > MAX_DECODED:
                container.seek(pts, stream=stream)
                frames = container.decode(stream)
            for latest in chain([latest], islice(frames, MAX_DECODED)):  # noqa: B020
                if (latest.pts or 0) >= pts:
                    break
            yield convert(latest, display(latest))
