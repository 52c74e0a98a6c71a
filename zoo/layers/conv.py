"""The convolution block that the networks are made of."""

from torch import Tensor, nn


class ConvNormAct(nn.Sequential):
    """Convolution, batch norm and ReLU. It divides sizes by `stride` exactly, for even kernels too."""

    def __init__(
        self, inputs: int, outputs: int | None = None, kernel: int = 3, stride: int = 1, act: bool = True
    ) -> None:
        outputs = inputs if outputs is None else outputs
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True) if act else nn.Identity(),
        )


class ResidualConv(ConvNormAct):
    """The same, added to its input."""

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)
