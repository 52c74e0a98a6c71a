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

from zoo.layers.context import Activation, ContextBlock, FeedForward, Pooling, replace_relus
from zoo.models.backbones.darknet import Darknet
from zoo.models.graphs import Graph
from zoo.models.inputs import WHOLE_IMAGE
from zoo.models.metadata import ImageSize, ModelMetadata
from zoo.models.normalise import Normalise
from zoo.validation import check_array, check_integer

STRIDES = (4, 8, 16, 32)


class _Pyramid(nn.Module):
    def __init__(self, backbone: Any, width: int, pooling: Pooling | None, ffn: FeedForward | None) -> None:
        super().__init__()
        self.body, self.out_channels = backbone, width
        self.context = ContextBlock(backbone.channels[-1], pooling, ffn)
        self.fpn = FeaturePyramidNetwork(list(backbone.channels), width, LastLevelMaxPool())

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        *finer, coarsest = self.body(images)
        maps = [*finer, self.context(coarsest)]
        return self.fpn(OrderedDict((str(level), features) for level, features in enumerate(maps)))


class FasterRCNN(nn.Module):
    """One `(1, 3, height, width)` RGB image in 0 to 255 to its boxes' corners, scores and classes.

    `anchors` has one size for each stride from 4 to 64. In training, `regions` of each image reach the
    second stage; in inference, `proposals` do. An image is shrunk to `max_side` before it comes here.

    `pooling` and `ffn` act on the backbone's coarsest map. `activation` replaces ReLU in both stages' heads.
    """

    def __init__(
        self,
        backbone: Callable[..., Any] = Darknet,
        names: Sequence[str] = ("object",),
        width: int = 256,
        anchors: Sequence[int] = (16, 32, 64, 128, 256),
        regions: int = 512,
        proposals: int = 1000,
        max_side: int | None = None,
        pooling: Pooling | None = None,
        activation: Activation | None = None,
        ffn: FeedForward | None = None,
    ) -> None:
        super().__init__()
        check_array("model.anchors", anchors, (len(STRIDES) + 1,))
        self.names = tuple(map(str, names))
        self.max_side = check_integer("model.max_side", max_side, 1) if max_side else None
        self.normalise = Normalise()
        anchor_generator = detection.rpn.AnchorGenerator(
            [(size,) for size in anchors], [(0.5, 1.0, 2.0)] * len(anchors)
        )
        self.network = detection.FasterRCNN(
            _Pyramid(backbone(strides=STRIDES), check_integer("model.width", width, 1), pooling, ffn),
            len(names) + 1,  # class 0 is the background
            rpn_anchor_generator=anchor_generator,
            rpn_post_nms_top_n_test=check_integer("model.proposals", proposals, 1),
            box_batch_size_per_image=check_integer("model.regions", regions, 1),
            box_score_thresh=0.01,
        )
        # torchvision's box head calls ReLU as a function. These are its layers, with ReLU as modules.
        head = self.network.roi_heads.box_head
        self.network.roi_heads.box_head = nn.Sequential(
            OrderedDict(flatten=nn.Flatten(), fc6=head.fc6, act6=nn.ReLU(), fc7=head.fc7, act7=nn.ReLU())
        )
        for part in (self.network.rpn, self.network.roi_heads):
            replace_relus(part, activation)

    @property
    def backbone(self) -> nn.Module:
        """The backbone, without the feature pyramid."""
        return self.network.backbone.body

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (found,), _ = self._run(images, None)
        return found["boxes"], found["scores"], found["labels"] - 1

    def losses(
        self, images: Tensor, corners: Sequence[Tensor], classes: Sequence[Tensor]
    ) -> dict[str, Tensor]:
        """The losses of both stages, for a batch with each image's boxes and classes."""
        targets = [
            {"boxes": boxes, "labels": labels + 1} for boxes, labels in zip(corners, classes, strict=True)
        ]
        return self._run(images, targets)[1]

    def _run(self, images: Tensor, targets: Any) -> tuple[list[dict[str, Tensor]], dict[str, Tensor]]:
        # torchvision's own forward would resize each image to 800 px.
        sizes = [(images.shape[2], images.shape[3]) for _ in images]
        features = self.network.backbone(self.normalise(images))
        features = OrderedDict((name, level.float()) for name, level in features.items())
        # Its box coder works in the type of the heads' outputs, and bfloat16 skips integers above 256.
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

    def metadata(self) -> ModelMetadata:
        """A detector of whole images. The number of its boxes depends on the image."""
        size = ImageSize(STRIDES[-1], self.max_side)
        return ModelMetadata(
            "detector",
            "Faster R-CNN",
            self.names,
            WHOLE_IMAGE,
            size,
            decoder="faster_rcnn",
            static_shapes=False,
        )

    def settings(self) -> dict[str, Any]:
        """What `zoo.detection.faster_rcnn` needs to prepare an image."""
        return {"names": list(self.names), "multiple": STRIDES[-1], "max_side": self.max_side}
