"""SmolVLM as two ONNX graphs for a CPU: a vision encoder and a text decoder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
from onnx import TensorProto, helper
from safetensors import safe_open

from sceneproof.inference.packs import int8
from sceneproof.inference.packs.graph import CONTRIB_DOMAIN, GraphBuilder
from sceneproof.inference.roles import Floats

_FLOAT, _INT64 = TensorProto.FLOAT, TensorProto.INT64
_Q8_BLOCK = np.dtype([("scale", np.float16), ("values", np.uint8, 32)])  # Q8_0
_TensorSpec = tuple[int, Sequence[int | None]]  # An input's type and shape.


def write_graphs(weights: Path, config: dict[str, Any], output_directory: Path) -> None:
    """Write both graphs for `weights`. `config` includes the preprocessor's configuration."""
    with safe_open(weights, "numpy") as file:
        _Encoder(file).write_graph(config, output_directory / "encoder.onnx")
        _Decoder(file).write_graph(config["text_config"], output_directory / "decoder.onnx")
        embeddings = file.get_tensor("model.text_model.embed_tokens.weight")
        np.save(output_directory / "embeddings.npy", embeddings.astype(np.float16))


class _WeightGraphBuilder(GraphBuilder):
    """A graph builder that reads its weights from the open safetensors `file`."""

    def __init__(self, file: Any) -> None:
        super().__init__("smolvlm")
        self._file, self._names = file, set(file.keys())

    def read_tensor(self, name: str) -> Floats:
        """Return the tensor `name` as float32."""
        return np.asarray(self._file.get_tensor(name), np.float32)

    def save_graph(self, path: Path, inputs: Mapping[str, _TensorSpec], *outputs: str) -> None:
        """Save the quantized graph with `inputs` and `outputs` to `path`."""
        input_infos = [helper.make_tensor_value_info(name, *spec) for name, spec in inputs.items()]
        output_infos = [helper.make_tensor_value_info(name, _FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, path.stem, input_infos, output_infos)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
        while self.constants:  # Moved one by one, so that they are in memory once.
            model.graph.initializer.append(self.constants.pop())
        int8.save_quantized(model, path)


class _Encoder(_WeightGraphBuilder):
    """Builds the graph from pixels between 0 and 1 to one embedding for each of a frame's
    tokens.
    """

    def write_graph(self, config: dict[str, Any], path: Path) -> None:
        """Write the encoder for `config` to `path`."""
        self._config, name = config["vision_config"], "model.vision_model"
        side, patch = self._config["image_size"], self._config["patch_size"]
        state = self("Sub", "pixels", np.float32(config["image_mean"]))
        state = self._split_patches(
            self("Div", state, np.float32(config["image_std"])), side, patch
        )
        kernel, bias, position_embeddings = (
            self.read_tensor(f"{name}.embeddings.{part}")
            for part in (
                "patch_embedding.weight",
                "patch_embedding.bias",
                "position_embedding.weight",
            )
        )
        kernel = kernel.transpose(2, 3, 1, 0).reshape(3 * patch**2, -1)
        state = self("Unsqueeze", self("Gemm", state, kernel, position_embeddings + bias), [0])
        for layer in range(self._config["num_hidden_layers"]):
            state = self._add_layer(state, f"{name}.encoder.layers.{layer}")
        state = self._add_norm(state, f"{name}.post_layernorm")
        state = self._split_patches(state, side // patch, config["scale_factor"])
        rows = self._add_linear(state, "model.connector.modality_projection.proj")
        self.save_graph(path, {"pixels": (_FLOAT, [side, side, 3])}, rows)

    def _add_linear(self, state: str, name: str) -> str:
        product = self("MatMul", state, self.read_tensor(f"{name}.weight").T)
        bias = f"{name}.bias"
        return self("Add", product, self.read_tensor(bias)) if bias in self._names else product

    def _add_layer(self, state: str, name: str) -> str:
        normalized_state, head_count = (
            self._add_norm(state, f"{name}.layer_norm1"),
            self._config["num_attention_heads"],
        )
        parts = [
            self._add_linear(normalized_state, f"{name}.self_attn.{part}_proj") for part in "qkv"
        ]
        attention_output = self(
            "MultiHeadAttention", *parts, domain=CONTRIB_DOMAIN, num_heads=head_count
        )
        state = self("Add", state, self._add_linear(attention_output, f"{name}.self_attn.out_proj"))
        hidden = self._add_linear(self._add_norm(state, f"{name}.layer_norm2"), f"{name}.mlp.fc1")
        hidden = self("FastGelu", hidden, domain=CONTRIB_DOMAIN)
        return self("Add", state, self._add_linear(hidden, f"{name}.mlp.fc2"))

    def _split_patches(self, grid: str, side: int, size: int) -> str:
        """Reshape `grid` to one row for each square of `size` by `size` cells."""
        cell_count = side // size
        reshaped_tensor = self("Reshape", grid, [cell_count, size, cell_count, -1])
        return self(
            "Reshape",
            self("Transpose", reshaped_tensor, perm=[0, 2, 1, 3]),
            [cell_count * cell_count, -1],
        )

    def _add_norm(self, state: str, name: str) -> str:
        scale, bias = (self.read_tensor(f"{name}.{part}") for part in ("weight", "bias"))
        return self(
            "LayerNormalization", state, scale, bias, epsilon=self._config["layer_norm_eps"]
        )


class _Decoder(_WeightGraphBuilder):
    """From the `rows` of new tokens to the logits after each of the `ends`, and what is present.

    A row attends to those of the past and of the new rows for which its `mask` is 0.
    """

    def write_graph(self, config: dict[str, Any], path: Path) -> None:
        """Write the decoder for `config` to `path`."""
        self._config, self._cache_outputs, name, state = (
            config,
            list[str](),
            "model.text_model",
            "rows",
        )
        head_size = config["head_dim"]
        frequencies = config["rope_theta"] ** (-np.arange(0, head_size, 2) / head_size)
        angles = np.outer(np.arange(config["max_position_embeddings"]), frequencies)
        self._rotary_tables = [
            self.add_constant(function(angles).astype(np.float32)) for function in (np.cos, np.sin)
        ]
        for index in range(config["num_hidden_layers"]):
            layer = f"{name}.layers.{index}"
            normalized_state = self._add_norm(state, f"{layer}.input_layernorm")
            state = self("Add", state, self._add_attention(normalized_state, f"{layer}.self_attn"))
            if index == config["num_hidden_layers"] - 1:
                state = self("Gather", state, "ends")
            normalized_state = self._add_norm(state, f"{layer}.post_attention_layernorm")
            gate, up = (
                self._add_linear(normalized_state, f"{layer}.mlp.{projection}_proj")
                for projection in ("gate", "up")
            )
            hidden = self("Mul", self("QuickGelu", gate, domain=CONTRIB_DOMAIN, alpha=1.0), up)
            state = self("Add", state, self._add_linear(hidden, f"{layer}.mlp.down_proj"))
        logits = self._add_linear(self._add_norm(state, f"{name}.norm"), "lm_head")
        inputs: dict[str, _TensorSpec] = {
            "rows": (_FLOAT, [None, config["hidden_size"]]),
            "positions": (_INT64, [1, None]),
            "mask": (_FLOAT, [None, None]),
            "ends": (_INT64, [None]),
        }
        past = _FLOAT, [config["num_key_value_heads"], 1, None, head_size]
        inputs |= {f"past.{index}": past for index in range(len(self._cache_outputs))}
        self.save_graph(path, inputs, logits, *self._cache_outputs)

    def _add_linear(self, state: str, name: str) -> str:
        """Quantize as in the GGUF. One scale per row would shift yes against no by 0.35
        log-odds.
        """
        blocks = gguf.quantize(
            self.read_tensor(f"{name}.weight"), gguf.GGMLQuantizationType.Q8_0
        ).view(_Q8_BLOCK)
        rows, block_count = blocks.shape
        values = blocks["values"] ^ 0x80  # From signed to an offset of 128.
        inputs = state, values, blocks["scale"].astype(np.float32)
        attributes: Any = {
            "K": 32 * block_count,
            "N": rows,
            "bits": 8,
            "block_size": 32,
            "accuracy_level": 4,
        }
        return self("MatMulNBits", *inputs, domain=CONTRIB_DOMAIN, **attributes)

    def _add_attention(self, state: str, name: str) -> str:
        head_size, groups = self._config["head_dim"], self._config["num_key_value_heads"]

        def project_heads(part: str, count: int) -> str:
            """Return the projection `part`, indexed by group, head within the group, and token."""
            rows = self("Unsqueeze", self._add_linear(state, f"{name}.{part}_proj"), [0])
            if part != "v":
                rows = self(
                    "RotaryEmbedding",
                    rows,
                    "positions",
                    *self._rotary_tables,
                    domain=CONTRIB_DOMAIN,
                )
            reshaped_tensor = self(
                "Transpose", self("Reshape", rows, [-1, count, head_size]), perm=[1, 0, 2]
            )
            return self("Reshape", reshaped_tensor, [groups, count // groups, -1, head_size])

        head_count = self._config["num_attention_heads"]
        for part in "kv":
            past = f"past.{len(self._cache_outputs)}"
            self._cache_outputs.append(self("Concat", past, project_heads(part, groups), axis=2))
        queries, (keys, values) = project_heads("q", head_count), self._cache_outputs[-2:]
        scores = self(
            "FusedMatMul", queries, keys, domain=CONTRIB_DOMAIN, transB=1, alpha=head_size**-0.5
        )
        attention_output = self("MatMul", self("Softmax", self("Add", scores, "mask")), values)
        attention_output = self(
            "Transpose",
            self("Reshape", attention_output, [head_count, -1, head_size]),
            perm=[1, 0, 2],
        )
        return self._add_linear(
            self("Reshape", attention_output, [-1, head_count * head_size]), f"{name}.o_proj"
        )

    def _add_norm(self, state: str, name: str) -> str:
        scale, epsilon = self.read_tensor(f"{name}.weight"), self._config["rms_norm_eps"]
        return self("SimplifiedLayerNormalization", state, scale, epsilon=epsilon)
