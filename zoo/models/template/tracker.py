"""The template tracker's network."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.errors import InputError
from zoo.layers.context import Activation, FeedForward, Pooling
from zoo.layers.conv import ConvNormAct
from zoo.layers.ditac import DiTAC
from zoo.layers.kan import KAN
from zoo.layers.sppf import SPPF
from zoo.models.backbones.mamba import MambaBackbone
from zoo.models.graphs import Graph
from zoo.models.inputs import TEMPLATE_AND_SEARCH, Feed, Sample, template_and_search_sample
from zoo.models.metadata import ModelMetadata
from zoo.models.normalise import Normalise
from zoo.models.template import head, matching
from zoo.models.template.bottleneck import Bottleneck
from zoo.structures.boxes import Image
from zoo.validation import check_array, check_bool, check_integer, check_number

_MIX_SPPF = partial(SPPF, mix=True)


class Prediction(NamedTuple):
    """`logits` and `boxes` are `BoxHead`'s, in search pixels; `subject` is `Matching`'s map."""

    logits: Tensor
    boxes: Tensor
    subject: Tensor


def _tokens(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(1, 2)


class TemplateTracker(nn.Module):
    """Finds the subject of a template in a search image. Both are `(batch, 3, side, side)` RGB, 0 to 255.

    The search image spans `search_factor · √(w·h)` around the subject, and the template has its scale.
    The same weights also take just its middle, of `near_size`, for about a third of the work.
    With `fine_skip`, the head reads the search image's stride 8 features beside the matching cues.
    """

    template_cells: Tensor

    def __init__(
        self,
        backbone: Callable[..., Any] = MambaBackbone,
        pooling: Pooling = _MIX_SPPF,
        activation: Activation = DiTAC,
        ffn: FeedForward = KAN,
        template_size: int = 128,
        search_size: int = 256,
        search_factor: float = 5.0,
        widths: Sequence[int] = (64, 96, 128),
        depths: Sequence[int] = (1, 1, 1),
        embedding: int = 32,
        head_depth: int = 2,
        fine_skip: bool = False,
    ) -> None:
        super().__init__()
        template_size = check_integer("model.template_size", template_size, 64)
        search_size = check_integer("model.search_size", search_size, 64)
        search_factor = check_number("model.search_factor", search_factor, 0, strict=True)
        embedding = check_integer("model.embedding", embedding, 1)
        head_depth = check_integer("model.head_depth", head_depth, 0)
        self.fine_skip = check_bool("model.fine_skip", fine_skip)
        check_array("model.depths, one for each of model.widths,", depths, (len(widths),))
        unit = head.STRIDE * 2 ** (len(widths) - 1)
        if search_size % unit or template_size % unit:
            raise InputError(f"model.template_size and search_size must be multiples of {unit}")
        self.template_size, self.search_size, self.search_factor = template_size, search_size, search_factor
        margin = unit * (search_size // (4 * unit))
        self.near_size = search_size - 2 * margin if margin else None
        width, grids = widths[0], [search_size // head.STRIDE, template_size // head.STRIDE]
        self.normalise = Normalise()
        self.backbone = backbone(strides=(matching.STRIDE, head.STRIDE))
        fine, coarse = self.backbone.channels
        self.neck = nn.Sequential(ConvNormAct(coarse, width, 1, act=False), pooling(width))
        self.embed_fine = ConvNormAct(fine, embedding, 1, act=False)
        self.embed_coarse = nn.Conv2d(width, embedding, 1)
        self.marker = nn.Parameter(torch.randn(width))
        self.register_buffer("template_cells", matching.cell_centres(grids[1]), persistent=False)
        self.bottleneck = Bottleneck(grids, activation, ffn, widths, depths)
        self.matching = matching.Matching(2 * grids[1])
        self.read_cues = ConvNormAct(self.matching.channels + fine * fine_skip, width, 2, 2)
        self.read_size = nn.Linear(2, width)
        self.head = head.BoxHead(2 * width, width, grids[0], head_depth)

    def _features(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        normalised = self.normalise(images).contiguous(memory_format=torch.channels_last)
        fine, coarse = self.backbone(normalised)
        coarse = self.neck(coarse)
        embedded = _tokens(self.embed_fine(fine) + F.interpolate(self.embed_coarse(coarse), scale_factor=2.0))
        return _tokens(coarse), embedded * (embedded * embedded).sum(-1, keepdim=True).add(1e-6).rsqrt(), fine

    def encode_template(self, template: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
        """A template's tokens and embeddings. `size`, `(batch, 2)`, is its subject's width and height."""
        tokens, embeddings, _ = self._features(template)
        subject = matching.coverage(self.template_cells, size[:, None] / head.STRIDE)
        return tokens + subject * self.marker, embeddings

    def predict(self, search: Tensor, size: Tensor, tokens: Tensor, embeddings: Tensor) -> Prediction:
        """Find the subject of an encoded template in `search`."""
        search_tokens, search_embeddings, fine = self._features(search)
        cues, subject = self.matching(search_embeddings, embeddings, size)
        cues = torch.cat([cues, fine], dim=1) if self.fine_skip else cues
        shape = self.read_size(size * (self.search_factor / self.search_size) - 1)[:, :, None, None]
        fused = self.bottleneck(search_tokens, tokens) + shape
        logits, boxes = self.head(torch.cat([fused, self.read_cues(cues)], dim=1), size)
        return Prediction(logits, boxes, subject)

    def forward(self, template: Tensor, size: Tensor, search: Tensor) -> Prediction:
        return self.predict(search, size, *self.encode_template(template, size))

    def settings(self) -> dict[str, Any]:
        """How to crop the inputs."""
        names = ("template_size", "search_size", "near_size", "search_factor")
        return {name: getattr(self, name) for name in names}

    def graphs(self) -> dict[str, Graph]:
        """`template` runs once for a subject; `model`, or `near` for a smaller window, on every frame."""
        template = 255 * torch.rand(1, 3, self.template_size, self.template_size)
        size = (0.5 + torch.rand(1, 2)) * self.search_size / self.search_factor
        with torch.no_grad():
            tokens, embeddings = self.encode_template(template, size)
        subject = {"size": size, "tokens": tokens, "embeddings": embeddings}
        return {"template": self._template_graph({"template": template, "size": size})} | {
            name: Graph(
                _SearchGraph(self), {"search": 255 * torch.rand(1, 3, n, n)} | subject, ("scores", "boxes")
            )
            for name, n in (("model", self.search_size), ("near", self.near_size))
            if n
        }

    def metadata(self) -> ModelMetadata:
        """A tracker of a template and a search crop."""
        return ModelMetadata("tracker", "template tracker", preprocessing=TEMPLATE_AND_SEARCH)

    def calibration_sample(self, image: Image, rng: np.random.Generator) -> Sample:
        """The template of a random box, and shifted search crops around it."""

        def encode(feed: Feed) -> Feed:
            return self._template_graph({name: torch.from_numpy(value) for name, value in feed.items()}).run(
                feed
            )

        return template_and_search_sample(image, rng, self.settings(), encode)

    def _template_graph(self, inputs: dict[str, Tensor]) -> Graph:
        return Graph(_TemplateGraph(self), inputs, ("tokens", "embeddings"))


class _TemplateGraph(nn.Module):
    def __init__(self, tracker: TemplateTracker) -> None:
        super().__init__()
        self.tracker = tracker

    def forward(self, template: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
        return self.tracker.encode_template(template, size)


class _SearchGraph(nn.Module):
    def __init__(self, tracker: TemplateTracker) -> None:
        super().__init__()
        self.tracker = tracker

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        prediction = self.tracker.predict(*inputs)
        return prediction.logits.softmax(-1), prediction.boxes
