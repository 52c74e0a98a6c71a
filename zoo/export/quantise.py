"""Static INT8 as QuantizeLinear and DequantizeLinear pairs: symmetric, with float biases, for TensorRT."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from onnxruntime import quantization

from zoo.models.inputs import Feed
from zoo.runtime.onnx import open_session
from zoo.runtime.reference import difference

_JOINING_OPS = ("Relu", "Clip", "Add", "Concat", "MaxPool", "Resize")
"""The operations that stay in INT8 from one convolution to the next."""
FLOAT_SHARES, TARGET_ERROR, PROBE_FEEDS = (0, 0.1, 0.3), 0.15, 12
"""The shares of first layers to leave in floats, tried until the error on this many feeds is this low."""


def quantised(model: onnx.ModelProto, feeds: Sequence[Feed]) -> onnx.ModelProto:
    """`model` with its convolutions in INT8, over the ranges that `feeds` give their activations."""
    with tempfile.TemporaryDirectory() as scratch:
        traced, folded, int8 = (Path(scratch, f"{name}.onnx") for name in ("traced", "folded", "int8"))
        onnx.save(model, traced)
        quantization.quant_pre_process(traced, folded, skip_symbolic_shape=True)
        names, exact = _quantisable_nodes(onnx.load(folded).graph), _outputs(traced, feeds)
        for share in FLOAT_SHARES:  # a MobileNet's first layers have channels of very different ranges
            quantization.quantize_static(
                folded,
                int8,
                SimpleNamespace(get_next=partial(next, iter(feeds), None)),
                op_types_to_quantize=["Conv", *_JOINING_OPS],
                nodes_to_quantize=names[int(share * len(names)) :],
                per_channel=True,
                reduce_range=True,  # without VNNI, x86 saturates on weights of all eight bits
                activation_type=quantization.QuantType.QInt8,
                extra_options={"ActivationSymmetric": True, "WeightSymmetric": True, "QuantizeBias": False},
            )
            onnx.save(_fusable(onnx.load(int8)), int8)
            if all(
                difference(*pair, elementwise=False) < TARGET_ERROR
                for pair in zip(exact, _outputs(int8, feeds), strict=True)
            ):
                break
        return onnx.load(int8)


def _fusable(model: onnx.ModelProto) -> onnx.ModelProto:
    """`model` without the Q/DQ pairs between a layer and its activation, so that a runtime fuses the two."""
    graph = model.graph
    producers = {output: node for node in graph.node for output in node.output}
    consumers = Counter(name for node in graph.node for name in node.input)
    dropped = set()
    for node in graph.node:
        dequantise = producers.get(node.input[0]) if node.op_type in ("Relu", "Clip") else None
        if dequantise and dequantise.op_type == "DequantizeLinear" and consumers[node.input[0]] == 1:
            quantise = producers[dequantise.input[0]]
            if consumers[quantise.output[0]] == 1 and quantise.input[0] in producers:
                node.input[0] = quantise.input[0]
                dropped |= {quantise.output[0], dequantise.output[0]}
    nodes = [node for node in graph.node if node.output[0] not in dropped]
    used = {name for node in nodes for name in node.input}
    constants = [tensor for tensor in graph.initializer if tensor.name in used]
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, constants))
    return model


def _outputs(path: Path, feeds: Sequence[Feed]) -> list[tuple[np.ndarray, ...]]:
    """Each output, for the first `PROBE_FEEDS` feeds."""
    session = open_session(path)
    return list(zip(*(session.run(None, feed) for feed in feeds[:PROBE_FEEDS]), strict=True))


def _quantisable_nodes(graph: onnx.GraphProto) -> list[str]:
    """The convolutions, and what joins them.

    The last ones stay in floats, since they mix boxes and logits, which have different ranges. So do the
    scan and the attention, which INT8 makes slower, and the convolutions that read their tokens, in which a
    few values are a hundred times the rest.
    """
    feeding: set[str] = set()
    for node in reversed(graph.node):
        if node.op_type == "Conv" or feeding.intersection(node.output):
            feeding.update(node.input)
    names, int8_tensors = [], {constant.name for constant in graph.initializer} | {""}
    tokens = {node.output[0] for node in graph.node if node.op_type in ("Transpose", "Reshape")}
    for node in graph.node:
        joins = node.op_type in _JOINING_OPS and int8_tensors.issuperset(node.input)
        if (
            feeding.intersection(node.output)
            and (node.op_type == "Conv" or joins)
            and node.input[0] not in tokens
        ):
            names.append(node.name)
            int8_tensors.update(node.output)
    return names
