"""GNMOT's two graph networks (Li, Gao and Jiang, 2020), over edges between tracks and detections."""

from typing import Any

import torch
from torch import Tensor, nn

from zoo.models.graphs import Graph
from zoo.models.metadata import ModelMetadata
from zoo.validation import check_integer

TRACK_FEATURES, DETECTION_FEATURES, EDGE_FEATURES = 5, 1, 10
"""Of the motion graph, as `zoo.tracking.multi.gnmot_memory` computes them."""


def _mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.LeakyReLU(0.1), nn.Linear(width, outputs))


def _pool(messages: Tensor, nodes: Tensor, like: Tensor) -> Tensor:
    """For each row of `like`, its edges' weighted mean and total weight. Channel 0 is the weight's logit."""
    weights = messages[:, :1].sigmoid()
    weighted = torch.cat([weights, weights * messages[:, 1:]], dim=1)
    sums = torch.zeros_like(like, dtype=weighted.dtype).scatter_add(
        0, nodes[:, None].expand_as(weighted), weighted
    )
    return torch.cat([(1 + sums[:, :1]).log(), sums[:, 1:] / (sums[:, :1] + 0.1)], dim=1)


class GraphNetwork(nn.Module):
    """Rounds of edge, node and global updates, then a last edge update that gives each edge's logit."""

    def __init__(
        self, track: nn.Module, detection: nn.Module, edge_features: int, width: int, rounds: int
    ) -> None:
        super().__init__()
        self.track, self.detection, self.edge = track, detection, _mlp(edge_features + width, width, width)
        self.start = nn.Parameter(torch.zeros(1, width))
        self.updates: Any = nn.ModuleList(
            nn.ModuleList(_mlp(parts * width, width, width) for parts in (4, 2, 2, 2)) for _ in range(rounds)
        )
        self.score = _mlp(4 * width, width, 1)

    def forward(
        self,
        tracks: Tensor,
        detections: Tensor,
        edges: Tensor,
        rows: Tensor,
        columns: Tensor,
        graphs: Tensor | None = None,
    ) -> Tensor:
        """`(edges,)` logits. `graphs` numbers each edge's graph from 0, in a batch of several."""
        global_state = self.start if graphs is None else self.start.expand(int(graphs.max()) + 1, -1)
        graphs = torch.zeros_like(rows) if graphs is None else graphs
        tracks, detections = self.track(tracks), self.detection(detections)
        edges = self.edge(torch.cat([edges, (tracks[rows] - detections[columns]).abs()], dim=1))

        def edge_inputs() -> Tensor:
            ends = tracks.index_select(0, rows), detections.index_select(0, columns)
            return torch.cat([edges, *ends, global_state.index_select(0, graphs)], dim=1)

        for edge, track, detection, global_update in self.updates:
            edges = edges + edge(edge_inputs())
            tracks = tracks + track(torch.cat([tracks, _pool(edges, rows, tracks)], dim=1))
            detections = detections + detection(
                torch.cat([detections, _pool(edges, columns, detections)], dim=1)
            )
            global_state = global_state + global_update(
                torch.cat([global_state, _pool(edges, graphs, global_state)], dim=1)
            )
        return self.score(edge_inputs())[:, 0]


class _CropEncoder(nn.Module):
    """`(n, 3, crop, crop)` images, from 0 to 255, to `(n, width)` features."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(3, 16, 2, 2), nn.LeakyReLU(0.1), nn.Conv2d(16, 24, 3, 2, 1), nn.LeakyReLU(0.1)),
            *(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(96, width)),
        )

    def forward(self, crops: Tensor) -> Tensor:
        return self.layers(crops / 64 - 2)


class _Probabilities(nn.Module):
    def __init__(self, network: GraphNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, *graph: Tensor) -> tuple[Tensor]:
        return (self.network(*graph).sigmoid(),)


class Gnmot(nn.Module):
    """A motion graph network, and an appearance one on `crop`-pixel images."""

    saw_pictures: Tensor
    """Whether the appearance network has been trained. Checkpoints store it under this key."""

    def __init__(self, width: int = 32, rounds: int = 3, crop: int = 16) -> None:
        super().__init__()
        width, rounds = check_integer("model.width", width, 1), check_integer("model.rounds", rounds, 0)
        self.crop = check_integer("model.crop", crop, 2)
        nodes = _mlp(TRACK_FEATURES, width, width), _mlp(DETECTION_FEATURES, width, width)
        self.motion = GraphNetwork(*nodes, EDGE_FEATURES, width, rounds)
        encoder = _CropEncoder(width)
        self.appearance = GraphNetwork(encoder, encoder, 1, width, 1)
        self.register_buffer("saw_pictures", torch.tensor(False))

    def graphs(self) -> dict[str, Graph]:
        """`model` is the motion graph. Each gives every edge's probability."""
        tracks, detections, edges = torch.randint(2, 20, (3,)).tolist()
        ends = torch.randint(tracks, (edges,)), torch.randint(detections, (edges,))
        motion = torch.randn(tracks, TRACK_FEATURES), torch.rand(detections, DETECTION_FEATURES)
        crops = (255 * torch.rand(count, 3, self.crop, self.crop) for count in (tracks, detections))
        names = {"tracks": "t", "detections": "d", "edges": "e", "rows": "e", "columns": "e"}
        axes = {name: {0: axis} for name, axis in (names | {"probabilities": "e"}).items()}
        return {
            name: Graph(
                _Probabilities(network), dict(zip(names, inputs, strict=True)), ("probabilities",), axes
            )
            for name, network, inputs in (
                ("model", self.motion, (*motion, torch.randn(edges, EDGE_FEATURES), *ends)),
                ("appearance", self.appearance, (*crops, torch.zeros(edges, 1), *ends)),
            )
        }

    def metadata(self) -> ModelMetadata:
        """Its axes count tracks (`t`), detections (`d`) and edges (`e`), so it has no batch."""
        ranges = {"t": (1, 32, 1024), "d": (1, 32, 1024), "e": (1, 256, 16384)}
        return ModelMetadata("association", "GNMOT", static_shapes=False, axis_ranges=ranges)

    def settings(self) -> dict[str, Any]:
        """The images' side, and whether the appearance graph has been trained."""
        return {"crop": self.crop, "appearance": bool(self.saw_pictures)}
