"""Turning a graph's products with weights into products of 8-bit integers.

A weight gets one scale for each output, and an activation one for each token, so no text's result
depends on its batch. A transformer's few huge channels would then drown the others, so both sides
are first rotated, which spreads those over their neighbours and leaves the product as it was.
That is nearer to the float model than a scale for each block of weights, and its kernel is twice
as fast.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from scipy.linalg import hadamard

from sceneproof.inference.packs.graph import CONTRIB_DOMAIN, GraphBuilder

_BLOCK_SIZE = 32  # Channels that are rotated together.
_ROTATION = (hadamard(_BLOCK_SIZE) / _BLOCK_SIZE**0.5).astype(np.float32)
# The maximum quantized weight. Without VNNI, x86 sums two products in int16, which a larger value
# would overflow.
_MAX_WEIGHT = 64
_ACTIVATION_SCALE, _ZERO_POINT = np.float32(1 / 127), np.uint8(128)


def save_quantized(model: onnx.ModelProto, path: Path, gpu_path: Path | None = None) -> None:
    """Quantize `model` and save it to `path`.

    CUDA lacks the integer kernels, so a graph that dequantizes the same weights goes to `gpu_path`.
    """
    weights = _quantize_weights(model)
    nodes = list(model.graph.node)
    _replace_matmuls(model, nodes, weights, _create_integer_emitter)
    onnx.save(model, path, save_as_external_data=True, location=f"{path.stem}.data")
    if gpu_path:
        _replace_matmuls(model, nodes, weights, _create_float_emitter)
        onnx.save(model, gpu_path)


def _quantize_weights(model: onnx.ModelProto) -> set[str]:
    """Quantize the matrices of `model` that are used only as MatMul weights, and return their
    names.
    """
    weight_uses = [
        (node, index, name) for node in model.graph.node for index, name in enumerate(node.input)
    ]
    non_weight_inputs = {
        name for node, index, name in weight_uses if (node.op_type, index) != ("MatMul", 1)
    }
    names = set()
    for tensor in list(model.graph.initializer):
        if (
            tensor.name in non_weight_inputs
            or len(tensor.dims) != 2
            or tensor.dims[0] % _BLOCK_SIZE
        ):
            continue
        blocks = numpy_helper.to_array(tensor).reshape(-1, _BLOCK_SIZE, tensor.dims[1])
        rotated_values = (_ROTATION @ blocks).reshape(tensor.dims)
        scales = np.maximum(np.abs(rotated_values).max(axis=0), np.float32(1e-12)) / _MAX_WEIGHT
        names.add(name := tensor.name)
        tensor.CopyFrom(
            numpy_helper.from_array(np.rint(rotated_values / scales).astype(np.int8), name)
        )
        model.graph.initializer.append(numpy_helper.from_array(scales, f"{name}.scales"))
    del model.graph.value_info[:]  # These entries still declare the weights as floats.
    return names


# Adds a MatMul to the graph, given the names of its rotated input, its weight and its output.
MatMulEmitter = Callable[[str, str, str], object]


def _replace_matmuls(
    model: onnx.ModelProto,
    nodes: list[onnx.NodeProto],
    weights: set[str],
    create_emitter: Callable[[GraphBuilder, set[str]], MatMulEmitter],
) -> None:
    graph = GraphBuilder(create_emitter.__name__)
    emit_matmul, rotation = create_emitter(graph, weights), graph.add_constant(_ROTATION)

    @cache
    def rotate_input(state: str) -> str:
        rotated_values = graph("MatMul", graph("Reshape", state, [-1, _BLOCK_SIZE]), rotation)
        return graph("Reshape", rotated_values, graph("Shape", state))

    for node in nodes:
        if node.op_type == "MatMul" and node.input[1] in weights:
            emit_matmul(rotate_input(node.input[0]), node.input[1], node.output[0])
        else:
            graph.nodes.append(node)
    del model.graph.node[:]
    model.graph.node.extend(graph.nodes)
    model.graph.initializer.extend(graph.constants)
    if all(opset.domain != CONTRIB_DOMAIN for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid(CONTRIB_DOMAIN, 1))


def _create_integer_emitter(graph: GraphBuilder, _: set[str]) -> MatMulEmitter:
    last_axis, min_magnitude, scale, zero_point = map(
        graph.add_constant, ([-1], np.float32(1e-20), _ACTIVATION_SCALE, _ZERO_POINT)
    )

    @cache
    def quantize_input(state: str) -> tuple[str, str]:
        negated_min = graph("Neg", graph("ReduceMin", state, last_axis))
        magnitude = graph("Max", graph("ReduceMax", state, last_axis), negated_min, min_magnitude)
        return graph("QuantizeLinear", graph("Div", state, magnitude), scale, zero_point), magnitude

    def emit_matmul(state: str, weight: str, output: str) -> None:
        tokens, magnitude = quantize_input(state)
        inputs = tokens, weight, scale, f"{weight}.scales", zero_point
        graph(
            "Mul",
            graph("MatMulIntegerToFloat", *inputs, domain=CONTRIB_DOMAIN),
            magnitude,
            output=output,
        )

    return emit_matmul


def _create_float_emitter(graph: GraphBuilder, weights: set[str]) -> MatMulEmitter:
    # ONNX Runtime runs the earliest of a node's inputs last, so only one of these is held at once.
    floats = {
        name: graph("DequantizeLinear", name, f"{name}.scales", axis=1) for name in sorted(weights)
    }
    return lambda state, weight, output: graph("MatMul", state, floats[weight], output=output)
