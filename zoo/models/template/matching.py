"""Explicit comparison of the search image with the template, at stride 8.

Attention can learn to compare, but needs far more data and steps for it than a correlation does.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.layers.attention_cpu import FusedAttention
from zoo.layers.fused import can_fuse
from zoo.models.template.matching_cpu import Cues

STRIDE = 8
PATCH = 8
"""The side, in cells, of the template's middle that is correlated rigidly."""


def cell_centres(side: int) -> Tensor:
    """`(side², 2)`: x and y of a map's cells, row by row, in cells from the map's middle."""
    axis = torch.arange(side) - (side - 1) / 2
    return torch.cartesian_prod(axis, axis).flip(1)


def coverage(offsets: Tensor, size: Tensor) -> Tensor:
    """The fraction of each cell that a box covers. `offsets` from its centre and its `size` are in cells."""
    inside = (size / 2 + 0.5 - offsets.abs()).clamp(0, 1)
    return inside[..., :1] * inside[..., 1:]


class Matching(nn.Module):
    """Two cues from unit-length embeddings of `(batch, cells, channels)`.

    Rigid: the cosine similarity of each part of the subject with the search cell where that part would lie.
    Deformable: each search cell attends to all template cells, and reads from them the subject's mask
    and the position within the subject.
    """

    channels = PATCH * PATCH + 3
    centres: Tensor
    middle: Tensor

    def __init__(self, template_side: int) -> None:
        super().__init__()
        self.sharpness = nn.Parameter(torch.tensor([2.5]))
        centres = cell_centres(template_side)
        self.register_buffer("centres", centres, persistent=False)
        self.register_buffer("middle", (centres.abs().amax(1) < PATCH / 2).nonzero()[:, 0], persistent=False)

    def forward(self, search: Tensor, template: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
        """Cues, `(batch, channels, side, side)`, and each cell's subject probability, `(batch, cells)`."""
        batch, side = search.shape[0], math.isqrt(int(search.shape[1]))
        subject = coverage(self.centres, size[:, None] / STRIDE)
        parts = (template * subject).index_select(1, self.middle)
        values = torch.cat([subject, subject * self.centres / (PATCH / 2)], dim=-1)
        deformable = _attend(search, template * self.sharpness.exp(), values)
        if can_fuse(search):
            maps = (cue.unflatten(1, (side, side)) for cue in (search @ parts.mT, deformable))
            return Cues.apply(*maps, PATCH).permute(0, 3, 1, 2), deformable[..., 0]
        rigid = _displaced((parts @ search.transpose(1, 2)).reshape(batch, -1, side, side))
        cues = torch.cat([rigid, deformable.transpose(1, 2).reshape(batch, -1, side, side)], dim=1)
        return cues, deformable[..., 0]


def _displaced(cosines: Tensor) -> Tensor:
    """`(batch, PATCH², side, side)`, with each part's map moved by that part's position in the patch.

    Reading a flat array with longer rows than it was written with shifts each row further than the last.
    """
    batch, side = cosines.shape[0], int(cosines.shape[2])
    padded = side + PATCH - 1
    area, margins = padded * padded, (PATCH // 2 - 1, PATCH // 2)
    flat = F.pad(F.pad(cosines, 2 * margins).reshape(batch, 1, 1, -1), (0, PATCH * padded))
    down = flat.reshape(batch, PATCH, -1)[..., : PATCH * (area + 1)]
    across = down.reshape(batch, PATCH * PATCH, -1)[..., : side * padded]
    return across.reshape(batch, -1, side, padded)[..., :side]


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    if torch.jit.is_tracing():
        return (query @ key.transpose(1, 2)).softmax(-1) @ value
    if can_fuse(query):
        return FusedAttention.apply(query, key, value, key.new_zeros(key.shape[1]))
    # Padded, because torch's fused attention wants values as wide as keys.
    wide = F.pad(value, (0, key.shape[2] - value.shape[2]))
    fused = F.scaled_dot_product_attention(query[:, None], key[:, None], wide[:, None], scale=1.0)
    return fused[:, 0, :, : value.shape[2]]
