"""Network building blocks, as plain `nn.Module`s that build from their channel counts alone."""

from zoo.layers.attention import Attention
from zoo.layers.conv import ConvNormAct
from zoo.layers.ditac import DiTAC
from zoo.layers.kan import KAN, MLP, KANLayer, PyKAN
from zoo.layers.mixers import DWRFEM, DWConv, WDSDConv
from zoo.layers.sppf import SPPF, MixPool
from zoo.layers.vss import SS2D, VSSBlock
from zoo.layers.wavelet import Wavelet2d

__all__ = [
    "DWRFEM",
    "KAN",
    "MLP",
    "SPPF",
    "SS2D",
    "Attention",
    "ConvNormAct",
    "DWConv",
    "DiTAC",
    "KANLayer",
    "MixPool",
    "PyKAN",
    "VSSBlock",
    "WDSDConv",
    "Wavelet2d",
]
