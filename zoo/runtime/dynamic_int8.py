"""Dynamic INT8 for ONNX Runtime's CPU: weights are quantised once, and activations at every run."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def quantise_linear_layers(model: onnx.ModelProto) -> None:
    """Replace, in place, each linear layer that PyTorch exported with a `DynamicQuantizeMatMul`.

    ONNX Runtime's own `quantize_dynamic` is many times slower, and avoids saturation with 7-bit weights.
    """
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    consumers = [(name, node) for node in graph.node for name in node.input]
    fused, replaced = [], set()
    for node in graph.node:
        if node.op_type not in ("MatMul", "Gemm") or node.input[1] not in constants:
            continue
        weight, bias = numpy_helper.to_array(constants[node.input[1]]), list(node.input[2:])
        attributes = {one.name: helper.get_attribute_value(one) for one in node.attribute}
        if attributes.pop("transB", 0):
            weight = weight.T
        if weight.ndim != 2 or len(weight) % 2 or attributes not in ({}, {"alpha": 1, "beta": 1}):
            continue
        users = [user for name, user in consumers if name == node.output[0]]
        if not bias and len(users) == 1 and users[0].op_type == "Add":
            shape = [weight.shape[1]]
            if bias := [
                name for name in users[0].input if name in constants and constants[name].dims == shape
            ]:
                node.output[0] = users[0].output[0]
                fused.append(users[0])
        names = [f"{node.name}/{part}" for part in ("weight", "scale")]
        graph.initializer.extend(map(numpy_helper.from_array, _quantised(weight), names))
        replaced.add(node.input[1])
        node.op_type, node.domain = "DynamicQuantizeMatMul", "com.microsoft"
        node.input[:] = [node.input[0], *names, "", *bias]
        node.ClearField("attribute")
    for node in fused:
        graph.node.remove(node)
    replaced -= {name for node in graph.node for name in node.input}
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name in replaced:
            del graph.initializer[index]
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))


def _quantised(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An `(inputs, outputs)` matrix in INT8, and each output's scale."""
    # AVX2 adds the products of two adjacent inputs in 16 bits, which saturate if their weights sum above 128.
    largest = np.maximum(np.abs(weight).max(axis=0), np.abs(weight[::2] + weight[1::2]).max(axis=0))
    scale = np.maximum(largest / 127, np.finfo(np.float32).tiny).astype(np.float32)
    return np.rint(weight / scale).astype(np.int8), scale
