"""YOLOX as a detector: the zoo's checkpoints and exports, and Megvii's ONNX files."""

from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from zoo.detection.base import OVERLAP, BaseDetector
from zoo.detection.cells import decode
from zoo.detection.megvii import MegviiNetwork, is_foreign_onnx
from zoo.detection.networks import check_decoder, to_input
from zoo.detection.overview import with_large_objects
from zoo.detection.resizing import fit, pad, pad_to_multiple
from zoo.detection.tiles import Tile
from zoo.hub.downloads import download, is_downloadable
from zoo.ops.crops import as_batch
from zoo.runtime import Network, load_network
from zoo.structures.boxes import Image
from zoo.structures.checks import check_image
from zoo.structures.detections import Detections
from zoo.structures.frame import FrameLike, image_of
from zoo.validation import check_bool, check_integer

AUTO_TILE, RESIZED_TILE, MAX_SIZE = 1024, 2048, 16384


class YoloxDetector(BaseDetector):
    """`weights` is a shipped name, a checkpoint, a run folder, an export, or Megvii's name or file.

    `tile="auto"` tiles for a network that sees images at full size, and not for one that shrinks them.
    An export of a fixed size then has tiles of that size. `size` is the longer side to which every image is
    first resized, in place of the network's own limit. `overview` adds large objects from a shrunken copy.
    `options` are `BaseDetector`'s.
    """

    def __init__(
        self,
        weights: str | Path | Network = "drone",
        tile: Tile | str | None = "auto",
        device: str = "auto",
        *,
        threshold: float = 0.05,
        nms: float | None = 0.45,
        size: int | None = None,
        overview: bool = False,
        **options: Any,
    ) -> None:
        self.network: Network = cast(Network, weights) if hasattr(weights, "run") else _load(weights, device)
        self._megvii = self.network if isinstance(self.network, MegviiNetwork) else None
        self._size = check_decoder(str(weights), self.network.metadata, "yolox")
        self.size = None if size is None else check_integer("detector.size", size, 32, MAX_SIZE)
        self.overview = check_bool("detector.overview", overview)
        if size:
            self._size = replace(self._size, max_side=None)
        if isinstance(tile, str) and tile == "auto":
            shrinks = not size and (self._megvii or self._size.max_side)
            tile = None if shrinks else self._size.fixed or (RESIZED_TILE if size else AUTO_TILE)
            if tile and self._size.fixed:
                options.setdefault("overlap", min(OVERLAP, min(self._size.fixed) // 2))
        super().__init__(self.network.metadata.classes, threshold, tile=tile, nms=nms, **options)

    def __call__(self, image: FrameLike) -> Detections:
        image, scale, detect = image_of(image), (1.0, 1.0), super().__call__
        if self.size:
            image, scale = fit(image, self.size, self.size, enlarge=True)
        found = with_large_objects(detect, image)[: self.limit] if self.overview else detect(image)
        return found.moved(scale)

    def predict(self, image: Image) -> Detections:
        if self._megvii:  # letterboxed, as in its training
            image, scale = fit(image, *self._megvii.size, enlarge=True)
            image = pad(image, *self._megvii.size)
        else:
            image, scale = to_input(image, self._size)
        return self._run("model", image).moved(scale)

    def detect_crop(self, image: Image) -> Detections:
        if not (self._megvii and self._megvii.any_size):
            return super().__call__(image)
        padded = pad_to_multiple(check_image(image), self._size.multiple)
        return self._postprocess(self._run("any_size", padded), image)

    def _run(self, graph: str, image: Image) -> Detections:
        cells = self.network.run(graph, as_batch(image))[0][0]
        return decode(cells, image.shape, self.network.settings["strides"], self.threshold)


def _load(weights: Any, device: str) -> Network:
    path = download(str(weights)) if is_downloadable(weights) else Path(str(weights)).expanduser()
    return MegviiNetwork(path, device) if is_foreign_onnx(path) else load_network(weights, "detect", device)
