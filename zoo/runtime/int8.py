"""The QuantizeLinear and DequantizeLinear (Q/DQ) pairs of an INT8 graph."""

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

_PAIR = ("QuantizeLinear", "DequantizeLinear")


def is_quantised(model: onnx.ModelProto) -> bool:
    """Whether any tensor is in eight bits."""
    return any(node.op_type in _PAIR for node in model.graph.node)


def is_symmetric(model: onnx.ModelProto) -> bool:
    """Whether TensorRT can read it: every zero point is an INT8 zero, so no bias is quantised either."""
    names = {node.input[2] for node in model.graph.node if node.op_type in _PAIR and len(node.input) > 2}
    return all(
        tensor.data_type == TensorProto.INT8 and not numpy_helper.to_array(tensor).any()
        for tensor in model.graph.initializer
        if tensor.name in names
    )


def for_cpu(serialised: bytes) -> bytes:
    """A symmetric INT8 export with the same ranges in unsigned activations. Any other model is unchanged.

    ONNX Runtime's CPU provider runs a convolution in integers only if the QuantizeLinear after it can
    replace its ReLU, which needs a range from zero. Without this, INT8 is slower there than floats.
    """
    model = onnx.load_from_string(serialised)
    properties = {entry.key: entry.value for entry in model.metadata_props}
    if properties.get("precision") != "int8" or "format_version" not in properties or not is_symmetric(model):
        return serialised
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    activations = {
        node.output[0] for node in model.graph.node if node.op_type == "Relu" or _is_relu6(node, constants)
    }
    quantisers = [node for node in model.graph.node if node.op_type == "QuantizeLinear"]
    # A pooling or a resize shares its input's constants, so each is changed once, by name.
    positive = {node.input[1] for node in quantisers if node.input[0] in activations}
    for scale, zero in {(node.input[1], node.input[2]) for node in quantisers}:
        constants[zero].CopyFrom(
            numpy_helper.from_array(np.array(0 if scale in positive else 128, "u1"), zero)
        )
        if scale in positive:
            step = np.array(numpy_helper.to_array(constants[scale]) * 127 / 255, np.float32)
            constants[scale].CopyFrom(numpy_helper.from_array(step, scale))
    return bytes(model.SerializeToString())


def _is_relu6(node: onnx.NodeProto, constants: dict[str, TensorProto]) -> bool:
    """Whether `node` is a Clip with no negative output."""
    if node.op_type != "Clip" or len(node.input) < 2 or node.input[1] not in constants:
        return False
    return bool(numpy_helper.to_array(constants[node.input[1]]) >= 0)
