"""Binds a publisher's weights to a shipped ONNX graph that has no weights."""

import logging
import shutil
from pathlib import Path

import onnx
import onnxruntime

from sceneproof.assets import SHIPPED_MODELS
from sceneproof.inference.onnx.session import get_gpu_graph_path
from sceneproof.inference.packs import int8

_FOLDING_OPTIONS = {
    "session.optimized_model_external_initializers_file_name": "folded.data",
    "session.disable_prepacking": "1",
}


def build_onnx_model(
    name: str, source_directory: Path, output_directory: Path, *, build_type: str
) -> None:
    """Bind the weights in `source_directory` to the shipped graphs of the model `name`.

    `build_type` is the catalog's `build`, which selects the quantization.
    """
    for config_path in source_directory.glob("*.json"):
        shutil.copy(config_path, output_directory)
    for adapter in (SHIPPED_MODELS / name).glob("*.safetensors"):
        shutil.copyfile(adapter, source_directory / adapter.name)
    for graph in (SHIPPED_MODELS / name).glob("*.onnx"):
        # The graph refers to the safetensors beside it.
        bound_path = shutil.copyfile(graph, source_directory / graph.name)
        # Before constant folding, weights feed Transpose nodes and are not quantized.
        folded_path = source_directory / "folded.onnx"
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folded_path)
        # Memory-map the weights, to avoid several in-memory copies of a large model.
        for key, value in _FOLDING_OPTIONS.items():
            options.add_session_config_entry(key, value)
        onnxruntime.InferenceSession(
            bound_path,
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["MatMulAddFusion"],
        )
        model = onnx.load(folded_path)
        # A decoder runs once per token, so a GPU should not dequantize its weights on each run.
        if build_type == "onnx-int8" and graph.stem != "decoder":
            int8.save_quantized(
                model,
                output_directory / graph.name,
                get_gpu_graph_path(output_directory / graph.name),
            )
            continue
        if build_type != "onnx":
            # Configure logging first, or importing the quantizer enables console logging for every
            # library.
            logging.basicConfig(level=logging.WARNING)
            from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

            # Block-wise weights keep the float model's verdicts; per-tensor int8 flips some.
            quantizer = MatMulNBitsQuantizer(
                model, bits=8, block_size=128, is_symmetric=True, accuracy_level=4
            )
            quantizer.process()
            model = quantizer.model.model
        # External weights are mapped, so only the embeddings in use take memory.
        onnx.save(
            model,
            output_directory / graph.name,
            save_as_external_data=True,
            location=f"{graph.stem}.data",
        )
