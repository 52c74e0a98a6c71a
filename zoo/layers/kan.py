"""The bottleneck's feed-forward networks. Each keeps `(batch, tokens, channels)`."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.extras import importing
from zoo.layers.splines import splines
from zoo.validation import check_integer, check_number

DEGREE = 3


def _hidden_channels(channels: int, ratio: float) -> int:
    return max(1, round(check_number("ffn.ratio", ratio, 0, strict=True) * channels))


class KANLayer(nn.Module):
    """Equation 10 on every edge, as dense products: SiLU plus `terms` cubic B-splines.

    The splines are uniform, and sum to one on `[-reach, reach]`.
    """

    centres: Tensor

    def __init__(self, inputs: int, outputs: int | None = None, terms: int = 5, reach: float = 1.0) -> None:
        super().__init__()
        outputs = inputs if outputs is None else outputs
        terms, reach = check_integer("terms", terms, DEGREE + 1), check_number("reach", reach, 0, strict=True)
        self.spacing = 2 * reach / (terms - DEGREE)
        self.register_buffer("centres", torch.arange(terms) - (terms - 1) / 2, persistent=False)
        self.edges = nn.Linear((1 + terms) * inputs, outputs, bias=False)
        with torch.no_grad():
            nn.init.normal_(self.edges.weight, std=1 / math.sqrt(inputs))
            self.edges.weight[:, inputs:] *= 0.1

    def forward(self, x: Tensor) -> Tensor:
        bases = splines(x / self.spacing, self.centres).flatten(-2)
        base, spline = self.edges.weight.split([int(x.shape[-1]), int(bases.shape[-1])], dim=1)
        return F.linear(F.silu(x), base) + F.linear(bases, spline)


class KAN(nn.Sequential):
    """Equation 9: two KAN layers, with `ratio · channels` between them.

    >>> KAN(16)(torch.zeros(1, 10, 16)).shape
    torch.Size([1, 10, 16])
    """

    def __init__(self, channels: int, ratio: float = 0.5, terms: int = 5) -> None:
        hidden = _hidden_channels(channels, ratio)
        super().__init__(KANLayer(channels, hidden, terms), KANLayer(hidden, channels, terms))


class MLP(nn.Sequential):
    """Equation 8, with `ratio · channels` in the middle."""

    def __init__(self, channels: int, ratio: float = 2.0) -> None:
        hidden = _hidden_channels(channels, ratio)
        super().__init__(nn.Linear(channels, hidden), nn.Hardswish(), nn.Linear(hidden, channels))


class PyKAN(nn.Module):
    """`KAN` from pykan's own layers."""

    def __init__(self, channels: int, ratio: float = 0.5, terms: int = 5) -> None:
        super().__init__()
        with importing("kan", "ffn=pykan", "pip install 'aerozoo[pykan]'"):
            from kan.KANLayer import KANLayer as Layer
        hidden = _hidden_channels(channels, ratio)
        sizes = ((channels, hidden), (hidden, channels))
        self.layers = nn.ModuleList(Layer(*size, num=terms - DEGREE, k=DEGREE) for size in sizes)

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        for layer in self.layers:
            rows = layer(rows)[0]
        return rows.view(x.shape)
