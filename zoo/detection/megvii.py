"""The ONNX files of Megvii's YOLOX, behind the interface of the zoo's own networks."""

import json
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from zoo import notices
from zoo.detection.cells import grid
from zoo.detection.resizing import GREY
from zoo.errors import InputError
from zoo.models.metadata import ImageSize, InputSpec, ModelMetadata, Preprocessing

if TYPE_CHECKING:
    from zoo.runtime.onnx import Session

COCO_NAMES = (
    *("person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat", "traffic light"),
    *("fire hydrant", "stop sign", "parking meter", "bench", "bird", "cat", "dog", "horse", "sheep", "cow"),
    *("elephant", "bear", "zebra", "giraffe", "backpack", "umbrella", "handbag", "tie", "suitcase"),
    *("frisbee", "skis", "snowboard", "sports ball", "kite", "baseball bat", "baseball glove", "skateboard"),
    *("surfboard", "tennis racket", "bottle", "wine glass", "cup", "fork", "knife", "spoon", "bowl"),
    *("banana", "apple", "sandwich", "orange", "broccoli", "carrot", "hot dog", "pizza", "donut", "cake"),
    *("chair", "couch", "potted plant", "bed", "dining table", "toilet", "tv", "laptop", "mouse", "remote"),
    *("keyboard", "cell phone", "microwave", "oven", "toaster", "sink", "refrigerator", "book", "clock"),
    *("vase", "scissors", "teddy bear", "hair drier", "toothbrush"),
)
_PYRAMIDS = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32))


def is_foreign_onnx(path: Path) -> bool:
    """Whether `path` is an ONNX file that `aerozoo export` did not write."""
    if path.suffix.lower() != ".onnx":
        return False
    from zoo.runtime.onnx import open_session

    return "format_version" not in open_session(path).properties


class MegviiNetwork:
    """Takes BGR from 0 to 255 at one fixed size. Its boxes may be raw or already decoded."""

    def __init__(self, path: Path, device: str) -> None:
        from zoo.runtime.onnx import open_session

        self._path, self._device, self._session = path, device, open_session(path, device)
        self.device = self._session.device
        notices.device("detector", self.device)
        not_yolox = InputError(
            f"{path}: not a YOLOX export, which maps float (1, 3, height, width) of a fixed size to "
            "(1, cells, 5 + classes); for an Ultralytics export, use detector=ultralytics"
        )
        self._input, *extra = self._session.inputs
        shape = self._input.shape
        fixed = len(shape) == 4 and shape[1] == 3 and all(isinstance(side, int) for side in shape[2:])
        single = fixed and (shape[0] == 1 or not isinstance(shape[0], int))
        if extra or not single or self._input.type != "tensor(float)":
            raise not_yolox
        height, width = shape[2:]
        cells = self._forward(self._session, np.full((1, 3, height, width), GREY, np.float32))
        fitting = [s for s in _PYRAMIDS if cells.ndim == 3 and len(grid(height, width, s)) == cells.shape[1]]
        if not fitting or cells.shape[2] < 6:
            raise not_yolox
        self._grid = grid(height, width, fitting[0])
        # Decoded centres spread over the image, and raw ones stay within a few cells of zero.
        self._decoded = cells[0, :, 0].mean() > width / 4
        count = cells.shape[2] - 5
        names = COCO_NAMES if count == len(COCO_NAMES) else tuple(map(str, range(count)))
        self.size: tuple[int, int] = (width, height)
        self.settings: dict[str, Any] = {"names": names, "strides": fitting[0], "size": self.size}
        self.metadata = ModelMetadata(
            "detector",
            "YOLOX",
            classes=names,
            preprocessing=Preprocessing(border=(GREY,) * 3, notes={self._input.name: "letterboxed to size"}),
            image_size=ImageSize(fitting[0][-1], fixed=self.size),
            decoder="yolox",
            inputs={"model": (InputSpec(self._input.name, tuple(shape)),)},
        )

    @cached_property
    def any_size(self) -> "Session | None":
        """The same network with a dynamic input size, unless the graph's own constants depend on it."""
        import onnx

        from zoo.runtime.onnx import open_session

        model, side = onnx.load(self._path), 2 * self.settings["strides"][-1]
        (images,) = (value for value in model.graph.input if value.name == self._input.name)
        for dimension, name in zip(images.type.tensor_type.shape.dim[2:], ("height", "width"), strict=True):
            dimension.dim_param = name
        model.graph.output[0].type.tensor_type.ClearField("shape")
        model.graph.ClearField("value_info")
        metadata = replace(self.metadata, image_size=ImageSize(self.settings["strides"][-1]), inputs={})
        onnx.helper.set_model_props(model, {"metadata": json.dumps(metadata.to_dict())})
        try:
            session = open_session(self._path, self._device, edited=model.SerializeToString())
            cells = self._forward(session, np.zeros((1, 3, side, side), np.float32))
        except Exception:  # ONNX Runtime's exceptions share no other base
            return None
        fits = cells.shape[1] == len(grid(side, side, self.settings["strides"]))
        return session if fits and not self._decoded else None

    def run(self, graph: str, *inputs: np.ndarray) -> list[np.ndarray]:
        """Raw cells for an RGB batch. The graph `any_size` is that session's."""
        session = self.any_size if graph == "any_size" else self._session
        assert session is not None
        cells = self._forward(session, np.ascontiguousarray(inputs[0][:, ::-1]))
        if self._decoded:
            cells[..., :2] = cells[..., :2] / self._grid[:, 2:] - self._grid[:, :2]
            cells[..., 2:4] = np.log(np.maximum(cells[..., 2:4], 1e-9) / self._grid[:, 2:])
        return [cells]

    def _forward(self, session: "Session", images: np.ndarray) -> np.ndarray:
        return np.asarray(session.run(None, {self._input.name: images})[0])
