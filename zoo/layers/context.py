"""Optional parts between a backbone and its head."""

from collections.abc import Callable

from torch import Tensor, nn

Pooling = Callable[[int], nn.Module]
FeedForward = Callable[[int], nn.Module]
Activation = Callable[[], nn.Module]


def normalised_ffn(channels: int, ffn: FeedForward | None) -> nn.Sequential | None:
    """A layer norm and `ffn`: the branch of a residual block. None for `ffn=none`."""
    network = ffn(channels) if ffn else nn.Identity()
    return None if isinstance(network, nn.Identity) else nn.Sequential(nn.LayerNorm(channels), network)


class ContextBlock(nn.Module):
    """`pooling`, then a residual `ffn` on each cell, for `(batch, channels, height, width)`.

    Without either, it is the identity and has no weights.
    """

    def __init__(self, channels: int, pooling: Pooling | None = None, ffn: FeedForward | None = None) -> None:
        super().__init__()
        self.pooling = pooling(channels) if pooling else nn.Identity()
        self.ffn = normalised_ffn(channels, ffn)

    def forward(self, x: Tensor) -> Tensor:
        x = self.pooling(x)
        if self.ffn is None:
            return x
        return x + self.ffn(x.flatten(2).transpose(1, 2)).transpose(1, 2).reshape(x.shape)


def replace_relus(module: nn.Module, activation: Activation | None) -> None:
    """Put a new `activation` in the place of each `nn.ReLU` in `module`."""
    if activation is None:
        return
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.ReLU):
                setattr(parent, name, activation())
