"""Static INT8, as the QuantizeLinear and DequantizeLinear pairs that every provider reads."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

import onnx
from onnxruntime import quantization

from zoo.runtime.original import Feed


def quantised(model: onnx.ModelProto, feeds: Sequence[Feed]) -> onnx.ModelProto:
    import os

    remaining = iter(feeds)
    with tempfile.TemporaryDirectory() as scratch:
        exact, rounded = Path(scratch, "f32.onnx"), Path(scratch, "int8.onnx")
        quantization.quant_pre_process(model, exact, skip_symbolic_shape=True)
        quantization.quantize_static(
            exact,
            rounded,
            SimpleNamespace(get_next=lambda: next(remaining, None)),
            op_types_to_quantize=["Conv"],
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
        )
        return onnx.load(rounded)
