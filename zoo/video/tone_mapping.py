"""HLG and PQ video as BT.709, through FFmpeg's 3D look-up filter.

PyAV's FFmpeg has no `zscale`. Its `scale` takes seconds to set up, and then either clips everything over
reference white or darkens the midtones. So the table is filled here, from the equations of ITU-R BT.2100.
"""

import functools
import tempfile
from pathlib import Path

import av
import av.filter
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from zoo.structures.boxes import Array, Image

PQ, HLG = int(ColorTrc.SMPTE2084), int(ColorTrc.ARIB_STD_B67)
REFERENCE_WHITE, HLG_PEAK = 203.0, 1000.0
"""In cd/m², as in ITU-R BT.2408."""
KNEE = 0.5
"""Light up to this fraction of reference white is kept as it is. All above is rolled off into the rest."""
_BT709 = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06))
_BT2020 = ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046))
_P3 = ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06))
_PRIMARIES = {int(ColorPrimaries.BT709): _BT709, int(ColorPrimaries.SMPTE432): _P3}
_D65 = (0.3127, 0.3290)
_POINTS, _FORMAT, _UNSPECIFIED = 65, "gbrp16le", 2


class ToneMapper:
    """Converts one stream's HDR frames."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self._key: tuple[int, ...] = ()

    def __call__(self, frame: av.VideoFrame) -> Image:
        """`frame`, whose transfer characteristic is `PQ` or `HLG`, as RGB."""
        key = (frame.width, frame.height, frame.color_trc, frame.color_primaries)
        if key != self._key:
            self._configure(*key)
            self._key = key
        matrix = Colorspace.BT2020 if frame.colorspace == _UNSPECIFIED else None
        signal = self._reformatter.reformat(
            frame, format=_FORMAT, src_colorspace=matrix, dst_color_range=ColorRange.JPEG
        )
        signal.colorspace, signal.color_range = _UNSPECIFIED, ColorRange.UNSPECIFIED
        self._graph.vpush(signal)
        return np.asarray(self._graph.vpull().to_ndarray(), np.uint8)

    def _configure(self, width: int, height: int, transfer: int, primaries: int) -> None:
        self._graph = graph = av.filter.Graph()
        size = f"{width}x{height}"
        with tempfile.TemporaryDirectory() as folder:  # the filter takes its table from a file alone
            table = Path(folder, "table.cube")
            table.write_text(_cube(transfer, primaries), encoding="ascii")
            graph.link_nodes(
                graph.add("buffer", video_size=size, pix_fmt=_FORMAT, time_base="1", pixel_aspect="1"),
                graph.add("lut3d", file=str(table)),
                graph.add("format", "rgb24"),
                graph.add("buffersink"),
            ).configure()


@functools.cache
def _cube(transfer: int, primaries: int) -> str:
    """The table from the HDR signal to BT.709's, in the Cube format."""
    axis = np.linspace(0, 1, _POINTS)
    signal = np.stack(np.meshgrid(axis, axis, axis, indexing="ij")[::-1], axis=-1)  # red varies fastest
    to_xyz = _to_xyz(_PRIMARIES.get(primaries, _BT2020))
    light = _pq_eotf(signal) if transfer == PQ else _hlg_eotf(signal, to_xyz[1])
    light = np.maximum(light / REFERENCE_WHITE @ np.linalg.solve(_to_xyz(_BT709), to_xyz).T, 0)
    # One gain for the three channels keeps the hue.
    peak = np.maximum(light.max(axis=-1, keepdims=True), KNEE)
    over = (peak - KNEE) / (1 - KNEE)
    light *= (KNEE + (1 - KNEE) * over / (1 + over)) / peak
    values = (light ** (1 / 2.4)).ravel().tolist()  # the inverse of BT.1886
    return f"LUT_3D_SIZE {_POINTS}\n" + ("{:.4f} {:.4f} {:.4f}\n" * _POINTS**3).format(*values)


def _pq_eotf(signal: Array) -> Array:
    """BT.2100, table 4, in cd/m²."""
    root = signal ** (32 / 2523)
    return 10_000 * (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 299 / 16 * root)) ** (8192 / 1305)


def _hlg_eotf(signal: Array, luminance: Array) -> Array:
    """BT.2100, table 5, in cd/m²: the inverse OETF, then the OOTF with a system gamma of 1.2."""
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)
    return HLG_PEAK * (scene @ luminance)[..., None] ** 0.2 * scene


def _to_xyz(primaries: tuple[tuple[float, float], ...]) -> Array:
    x, y = np.array([*primaries, _D65]).T
    columns = np.stack([x, y, 1 - x - y]) / y
    return columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3])
