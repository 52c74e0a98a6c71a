"""YOLOX as a detector: the zoo's checkpoints and exports, and Megvii's ONNX files."""

from pathlib import Path
from typing import Any

from zoo.detection.cells import decode
from zoo.detection.megvii import MegviiNetwork, is_foreign_onnx
from zoo.detection.pipeline import OVERLAP, Pipeline
from zoo.detection.resizing import extend, fit, pad, pad_to_multiple
from zoo.detection.tiles import Tile
from zoo.errors import InputError
from zoo.hub.downloads import PUBLISHED, download
from zoo.ops.crops import as_batch
from zoo.runtime import Network, load_network
from zoo.structures.boxes import Image
from zoo.structures.detections import Detections


class YoloxDetector(Pipeline):
    """`weights` is a shipped name, a checkpoint, a run folder, an export, or Megvii's name or file.

    `tile="auto"` tiles for a network that sees images at full size, and not for one that shrinks them.
    An export of a fixed size then has tiles of that size.
    """

    def __init__(
        self,
        weights: str | Path,
        tile: Tile | str | None = "auto",
        device: str = "auto",
        **options: Any,
    ) -> None:
        path = download(str(weights)) if weights in PUBLISHED else Path(str(weights)).expanduser()
        self.network: Network = (
            MegviiNetwork(path, device) if is_foreign_onnx(path) else load_network(weights, "detect", device)
        )
        settings = self.network.settings
        if "strides" not in settings:
            raise InputError(f"{weights}: is not a YOLOX model; use detector=faster_rcnn")
        if tile == "auto":
            tile = None if settings.get("size") or settings["max_side"] else 1024
            if tile and (canvas := settings.get("canvas")):
                options.setdefault("overlap", min(OVERLAP, min(canvas) // 2))
                tile = canvas
        super().__init__(settings["names"], tile=tile, **options)

    def find(self, image: Image) -> Detections:
        settings = self.network.settings
        if size := settings.get("size"):
            image, scale = fit(image, size[0], size[1], enlarge=True)
            image = pad(image, *size)
        elif canvas := settings.get("canvas"):
            width, height = (min(side, settings["max_side"] or side) for side in canvas)
            image, scale = fit(image, width, height)
            image = extend(image, *canvas)
        else:
            side = settings["max_side"] or max(image.shape)
            image, scale = fit(image, side, side)
            image = pad_to_multiple(image, settings["multiple"])
        return self._run("model", image).moved(scale)

    def detect_crop(self, image: Image) -> Detections:
        if not (isinstance(self.network, MegviiNetwork) and self.network.any_size):
            return self(image)
        padded = pad_to_multiple(image, self.network.settings["strides"][-1])
        return self._kept(self._run("any_size", padded), image)

    def _run(self, graph: str, image: Image) -> Detections:
        cells = self.network.run(graph, as_batch(image))[0][0]
        return decode(cells, image.shape, self.network.settings["strides"], self.threshold)
