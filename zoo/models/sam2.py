"""SAM 2.1 (Ravi et al., 2024) at a small input size, as four stateless graphs over transformers' modules.

`side` is the input size and `grid` is `side / 16`. Tensors have no batch axis, but for the feature maps.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.models.graphs import Graph

STRIDE = 16
MAX_UNWINDOWED_GRID = 16
"""Up to this grid, Hiera's last two stages attend globally, which costs less than padding their windows."""


@contextmanager
def _quiet() -> Iterator[None]:
    """Without transformers' progress bar, and its notes on the published config, which no user can act on."""
    from transformers.utils import logging

    verbosity, has_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bar:
            logging.enable_progress_bar()


@_quiet()
def load_sam2(folder: Path, side: int) -> tuple[Any, list[str]]:
    """transformers' `Sam2VideoModel` for inputs of `side` pixels, and the weights that `folder` lacks."""
    from transformers import Sam2VideoConfig, Sam2VideoModel

    config: Any = Sam2VideoConfig.from_pretrained(folder)
    grid = side // STRIDE
    config.image_size = config.prompt_encoder_config.image_size = side
    config.memory_attention_rope_feat_sizes = [grid, grid]
    config.vision_config.backbone_feature_sizes = [[grid * scale] * 2 for scale in (4, 2, 1)]
    if grid <= MAX_UNWINDOWED_GRID:
        hiera = config.vision_config.backbone_config
        hiera.window_size_per_stage = [*hiera.window_size_per_stage[:2], grid, grid // 2]
    loaded: Any = Sam2VideoModel.from_pretrained(
        folder, config=config, dtype=torch.float32, use_kernels=False, output_loading_info=True
    )
    model, loading = loaded
    return model.eval().requires_grad_(False), sorted(loading["missing_keys"])


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight, layer.bias = nn.Parameter(weight, False), nn.Parameter(bias, False)
    return layer


def _composed(first: Any, *others: Any) -> nn.Linear:
    """One layer in the place of consecutive linear layers or 1×1 convolutions."""
    weight, bias = first.weight.flatten(1), first.bias
    for layer in others:
        weight, bias = layer.weight.flatten(1) @ weight, layer.weight.flatten(1) @ bias + layer.bias
    return _linear(weight, bias)


def _as_tokens(maps: Tensor) -> Tensor:
    return maps[0].flatten(1).T


def _as_map(tokens: Tensor, grid: int) -> Tensor:
    return tokens.T.reshape(1, -1, grid, grid)


class ImageEncoder(nn.Module):
    """A `(side, side, 3)` RGB uint8 image to `(grid², 256)` features, and the maps at strides 4 and 8."""

    mean: Tensor
    std: Tensor
    positions: Tensor

    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.hiera, laterals = sam.vision_encoder.backbone, sam.vision_encoder.neck.convs
        self.lateral32, self.lateral16 = _composed(laterals[0]), _composed(laterals[1])
        # These two levels have no top-down path, so their 256 channels need never be computed.
        self.lateral8 = _composed(laterals[2], sam.mask_decoder.conv_s1)
        self.lateral4 = _composed(laterals[3], sam.mask_decoder.conv_s0)
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))
        cells, tile = sam.image_size // 4, self.hiera.pos_embed_window
        background = F.interpolate(self.hiera.pos_embed, (cells, cells), mode="bicubic")
        positions = background + tile.tile(cells // tile.shape[2], cells // tile.shape[3])
        self.register_buffer("positions", positions.permute(0, 2, 3, 1).contiguous())

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        pixels = (image.permute(2, 0, 1).float() - self.mean) / self.std
        tokens, stages = self.hiera.patch_embed(pixels[None]) + self.positions, []
        for index, block in enumerate(self.hiera.blocks):
            tokens = block(tokens)
            if index in self.hiera.stage_ends:
                stages.append(tokens)
        laterals = self.lateral4, self.lateral8, self.lateral16, self.lateral32
        map4, map8, map16, map32 = (
            lateral(stage).permute(0, 3, 1, 2) for lateral, stage in zip(laterals, stages, strict=True)
        )
        return _as_tokens(map16 + F.interpolate(map32, scale_factor=2.0)), map4, map8


class RotaryAttention(nn.Module):
    """One of SAM 2's single-head attention layers with axial rotary positions, rearranged for speed.

    Each rotated pair of channels is split between the two halves of a vector, so that rotating needs no
    gather. Values are projected after they are mixed, since a memory has only 64 channels.
    """

    cos: Tensor
    sin: Tensor

    def __init__(self, attention: Any, grid: int, theta: float) -> None:
        super().__init__()
        query, key, channels = attention.q_proj, attention.k_proj, attention.q_proj.out_features
        order = torch.arange(channels).view(-1, 2).T.flatten()
        self.query = _linear(query.weight[order] * channels**-0.5, query.bias[order] * channels**-0.5)
        self.key = _linear(key.weight[order], key.bias[order])
        self.output = _composed(attention.v_proj, attention.o_proj)
        cells, frequencies = torch.arange(grid * grid), theta ** -(torch.arange(0, channels, 4) / channels)
        angles = torch.cat([torch.outer(axis, frequencies) for axis in (cells % grid, cells // grid)], 1)
        self.register_buffer("cos", angles.cos())
        self.register_buffer("sin", angles.sin())

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor, pointer_keys: Tensor | None) -> Tensor:
        """`keys` are `(frames, grid², channels)`. `pointer_keys` follow them, and have no position."""
        keys = self._rotate(self.key(keys)).flatten(0, 1)
        if pointer_keys is not None:
            keys = torch.cat([keys, self.key(pointer_keys)])
        return self.output((self._rotate(self.query(queries)) @ keys.T).softmax(-1) @ values)

    def _rotate(self, vectors: Tensor) -> Tensor:
        real, imaginary = vectors.split(self.key.out_features // 2, -1)
        return torch.cat([real * self.cos - imaginary * self.sin, real * self.sin + imaginary * self.cos], -1)


class MaskDecoder(nn.Module):
    """Features and points to mask logits, their predicted IoUs, object pointers and an object logit."""

    positions: Tensor

    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.prompts, self.decoder, self.pointer = (
            sam.prompt_encoder,
            sam.mask_decoder,
            sam.object_pointer_proj,
        )
        self.grid = sam.image_size // STRIDE
        self.register_buffer("positions", sam.get_image_wide_positional_embeddings())

    def forward(
        self, features: Tensor, maps: list[Tensor], points: Tensor, labels: Tensor, multimask: bool
    ) -> tuple[Tensor, ...]:
        sparse, dense = self.prompts(points[None, None], labels[None, None], None, None)
        masks, ious, tokens, present = self.decoder(
            _as_map(features, self.grid), self.positions, sparse, dense, multimask, maps
        )
        return masks[0, 0], ious[0, 0], self.pointer(tokens[0, 0]), present.flatten()


class Prompter(nn.Module):
    """Segments by `(n, 2)` points, without memory: SAM's single mask, then its three alternatives.

    A label is 1 for a click, and 2 and 3 for a box's top left and bottom right corners.
    """

    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.decoder, self.no_memory = MaskDecoder(sam), sam.no_memory_embedding

    def forward(
        self, features: Tensor, map4: Tensor, map8: Tensor, points: Tensor, labels: Tensor
    ) -> tuple[Tensor, ...]:
        single, three = (
            self.decoder(features + self.no_memory[0], [map4, map8], points, labels, multimask)
            for multimask in (False, True)
        )
        return *(torch.cat(pair) for pair in zip(single[:3], three[:3], strict=True)), single[3]


class Propagator(nn.Module):
    """Segments by memory attention: three alternative masks.

    `memories` are `(frames, grid², 64)` and `pointers` are `(n, 256)`. The newest of either has the age 1,
    and the prompted frame's memory has the age 0.
    """

    positions: Tensor
    memory_positions: Tensor
    pointer_times: Tensor
    memory_times: Tensor

    def __init__(self, sam: Any) -> None:
        super().__init__()
        grid, theta = sam.image_size // STRIDE, sam.config.rope_parameters["rope_theta"]
        self.layers, self.norm = sam.memory_attention.layers, sam.memory_attention.layer_norm
        self.within = nn.ModuleList(RotaryAttention(one.self_attn, grid, theta) for one in self.layers)
        self.across = nn.ModuleList(RotaryAttention(one.cross_attn_image, grid, theta) for one in self.layers)
        self.decoder = MaskDecoder(sam)
        layout = torch.Size((1, 1, grid, grid)), "cpu", torch.float32
        self.register_buffer("positions", _as_tokens(sam.vision_encoder.neck.position_encoding(*layout)))
        self.register_buffer("memory_positions", _as_tokens(sam.memory_encoder.position_encoding(*layout)))
        # The weights keep the prompted frame's encoding last.
        self.register_buffer("memory_times", sam.memory_temporal_positional_encoding[:, 0].roll(1, 0))
        half, times = sam.hidden_dim // 2, torch.linspace(0, 1, sam.config.max_object_pointers_in_encoder)
        angles = torch.outer(times, 1e4 ** -(torch.arange(half) // 2 * 2 / half))
        encodings = torch.cat([angles.sin(), angles.cos()], 1)
        self.register_buffer("pointer_times", sam.temporal_positional_encoding_projection_layer(encodings))

    def forward(
        self,
        features: Tensor,
        map4: Tensor,
        map8: Tensor,
        memories: Tensor,
        memory_ages: Tensor,
        pointers: Tensor,
        pointer_ages: Tensor,
    ) -> tuple[Tensor, ...]:
        channels = self.pointer_times.shape[1]
        parts = pointers.reshape(-1, 4, channels)  # a pointer is read as four memory tokens
        keys = memories + self.memory_positions + self.memory_times[memory_ages]
        pointer_keys = (parts + self.pointer_times[pointer_ages][:, None]).flatten(0, 1)
        values = torch.cat([memories.flatten(0, 1), parts.flatten(0, 1)])
        tokens = features + 0.1 * self.positions
        for layer, within, across in zip(self.layers, self.within, self.across, strict=True):
            normed = layer.layer_norm1(tokens)
            tokens = tokens + within(normed, normed[None], normed, None)
            tokens = tokens + across(layer.layer_norm2(tokens), keys, values, pointer_keys)
            tokens = tokens + layer.linear2(layer.activation(layer.linear1(layer.layer_norm3(tokens))))
        no_prompt = tokens.new_zeros(1, 2), memory_ages.new_full((1,), -1)
        return tuple(self.decoder(self.norm(tokens), [map4, map8], *no_prompt, True))


class MemoryEncoder(nn.Module):
    """Features and a `(side, side)` mask of probabilities to a `(grid², 64)` memory."""

    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.encoder, self.grid = sam.memory_encoder, sam.image_size // STRIDE
        self.scale, self.bias = sam.config.sigmoid_scale_for_mem_enc, sam.config.sigmoid_bias_for_mem_enc

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor]:
        memory, _ = self.encoder(_as_map(features, self.grid), mask[None, None] * self.scale + self.bias)
        return (_as_tokens(memory),)


def sam2_graphs(sam: Any) -> dict[str, Graph]:
    """The graphs of a `Sam2VideoModel`, with example inputs."""
    side, grid = sam.image_size, sam.image_size // STRIDE
    features = {"features": torch.zeros(grid * grid, sam.hidden_dim)}
    encoded = features | {
        "map4": torch.zeros(1, sam.hidden_dim // 8, 4 * grid, 4 * grid),
        "map8": torch.zeros(1, sam.hidden_dim // 4, 2 * grid, 2 * grid),
    }
    prompt = {"points": torch.zeros(2, 2), "labels": torch.tensor([2, 3])}
    bank = {
        "memories": torch.zeros(2, grid * grid, sam.mem_dim),
        "memory_ages": torch.tensor([0, 1]),
        "pointers": torch.zeros(3, sam.hidden_dim),
        "pointer_ages": torch.tensor([3, 2, 1]),
    }
    image = {"image": torch.zeros(side, side, 3, dtype=torch.uint8)}
    decoded = ("masks", "ious", "mask_pointers", "object_logit")
    return {
        "encode": Graph(ImageEncoder(sam), image, tuple(encoded)),
        "prompt": Graph(Prompter(sam), encoded | prompt, decoded, {name: {0: "points"} for name in prompt}),
        "propagate": Graph(Propagator(sam), encoded | bank, decoded, {name: {0: name} for name in bank}),
        "memorise": Graph(MemoryEncoder(sam), features | {"mask": torch.zeros(side, side)}, ("memory",)),
    }
