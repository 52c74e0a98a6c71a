"""torchvision's Faster R-CNN (Ren et al., 2015) with a feature pyramid, on any backbone."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.models import detection
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import FeaturePyramidNetwork
from torchvision.ops.feature_pyramid_network import LastLevelMaxPool

from zoo.errors import InputError
from zoo.models.graphs import Graph
from zoo.models.normalise import Normalise

STRIDES = (4, 8, 16, 32)


class _Pyramid(nn.Module):
    def __init__(self, backbone: Any, width: int) -> None:
        super().__init__()
        self.body, self.out_channels = backbone, width
        self.fpn = FeaturePyramidNetwork(list(backbone.channels), width, LastLevelMaxPool())

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        return self.fpn(
            OrderedDict((str(level), features) for level, features in enumerate(self.body(images)))
        )


class FasterRCNN(nn.Module):
    """One `(1, 3, height, width)` RGB image in 0 to 255 to its boxes' corners, scores and classes.

    `anchors` has one size for each stride from 4 to 64. In training, `regions` of each image reach the
    second stage; in use, `proposals` do. An image is shrunk to `max_side` before it comes here.
    """

    def __init__(
        self,
        backbone: Callable[..., Any],
        names: Sequence[str],
        width: int,
        anchors: Sequence[int],
        regions: int,
        proposals: int,
        max_side: int | None = None,
    ) -> None:
        super().__init__()
        if len(anchors) != len(STRIDES) + 1:
            raise InputError(f"model.anchors needs {len(STRIDES) + 1} sizes, not {len(anchors)}")
        self.names, self.max_side = tuple(str(name) for name in names), max_side
        self.normalise = Normalise()
        shapes = detection.rpn.AnchorGenerator(
            [(size,) for size in anchors], [(0.5, 1.0, 2.0)] * len(anchors)
        )
        self.network = detection.FasterRCNN(
            _Pyramid(backbone(strides=STRIDES), width),
            len(names) + 1,  # class 0 is the background
            rpn_anchor_generator=shapes,
            rpn_post_nms_top_n_test=proposals,
            box_batch_size_per_image=regions,
            box_score_thresh=0.01,
        )

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (found,), _ = self._run(images, None)
        return found["boxes"], found["scores"], found["labels"] - 1

    def losses(
        self, images: Tensor, corners: Sequence[Tensor], classes: Sequence[Tensor]
    ) -> dict[str, Tensor]:
        """The losses of both stages, for a batch with each image's boxes and classes."""
        targets = [
            {"boxes": boxes, "labels": kinds + 1} for boxes, kinds in zip(corners, classes, strict=True)
        ]
        return self._run(images, targets)[1]

    def _run(self, images: Tensor, targets: Any) -> tuple[list[dict[str, Tensor]], dict[str, Tensor]]:
        # torchvision's own forward would resize each image to 800 px.
        sizes = [(images.shape[2], images.shape[3]) for _ in images]
        features = self.network.backbone(self.normalise(images))
        features = OrderedDict((name, level.float()) for name, level in features.items())
        # Its box coder works in the type of the heads' outputs, and bfloat16 has no pixels above 256.
        with torch.autocast(images.device.type, enabled=False):
            proposals, first = self.network.rpn(ImageList(images, sizes), features, targets)
            found, second = self.network.roi_heads(features, proposals, sizes, targets)
        return found, {name.removeprefix("loss_"): loss for name, loss in (first | second).items()}

    def graphs(self) -> dict[str, Graph]:
        """One graph, for any height and width that `settings()["multiple"]` divides."""
        height, width = (int(side) * STRIDES[-1] for side in torch.randint(4, 9, (2,)))
        outputs = ("corners", "scores", "classes")
        axes = {"images": {2: "height", 3: "width"}} | {name: {0: "boxes"} for name in outputs}
        return {"model": Graph(self, {"images": torch.rand(1, 3, height, width) * 255}, outputs, axes)}

    def settings(self) -> dict[str, Any]:
        """What `zoo.detection.faster_rcnn` needs to prepare an image."""
        return {"names": list(self.names), "multiple": STRIDES[-1], "max_side": self.max_side}
