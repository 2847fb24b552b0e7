"""Conversion of a publisher's safetensors to GGUF, without torch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes
import numpy as np
from safetensors import safe_open

from sceneproof.inference.packs import smolvlm_graphs
from sceneproof.inference.roles import Floats

_Q8, _BF16 = gguf.GGMLQuantizationType.Q8_0, gguf.GGMLQuantizationType.BF16
_TENSOR_SUFFIXES = (".weight", ".bias")


def build_smolvlm(source_directory: Path, output_directory: Path) -> None:
    """Convert `source_directory` to 8-bit GGUF files and ONNX graphs in `output_directory`."""
    config = _read_json(source_directory, "config")
    text_config, tokenizer_config = (
        config["text_config"],
        _read_json(source_directory, "tokenizer_config"),
    )
    writer = gguf.GGUFWriter(output_directory / "model.gguf", "llama")
    _add_metadata(
        writer, text_config, _read_json(source_directory, "tokenizer"), tokenizer_config, "smollm"
    )
    name_map = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, text_config["num_hidden_layers"])
    for name, values in _iterate_tensors(source_directory):
        if not _is_vision_tensor(name):
            permuted_values = _permute_heads(name, values, text_config)
            _add_tensor(writer, name_map, name.replace("text_model.", ""), permuted_values)
    _finalize_file(writer)
    _write_projector(source_directory, output_directory, config)
    combined_config = config | _read_json(source_directory, "preprocessor_config")
    smolvlm_graphs.write_graphs(
        source_directory / "model.safetensors", combined_config, output_directory
    )


def build_smollm3(source_directory: Path, output_directory: Path) -> None:
    """Convert `source_directory` to `model.gguf` in `output_directory`, quantized to Q4_0."""
    from sceneproof.inference.llama.quantization import quantize_to_q4

    config, unquantized_path = (
        _read_json(source_directory, "config"),
        output_directory / "unquantized.gguf",
    )
    tokenizer = _read_json(source_directory, "tokenizer")
    tokenizer_config = _read_json(source_directory, "tokenizer_config") | {
        "chat_template": (source_directory / "chat_template.jinja").read_text(encoding="utf-8"),
        "bos_token": "<|begin_of_text|>",  # Never emitted, but a GGUF vocabulary names one.
    }
    writer = gguf.GGUFWriter(unquantized_path, "smollm3")
    # llama.cpp's name for Llama 3's pre-tokenizer without a BOS token.
    _add_metadata(writer, config, tokenizer, tokenizer_config, "smaug-bpe")
    name_map = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])

    def convert_tensors() -> Iterator[tuple[Any, Any]]:
        for name, values in _iterate_tensors(source_directory, ml_dtypes.bfloat16):
            is_matrix, permuted_values = values.ndim == 2, _permute_heads(name, values, config)
            data = permuted_values.view(np.uint8) if is_matrix else values.astype(np.float32)
            yield name_map.get_name(name, _TENSOR_SUFFIXES), data

    # The header needs every shape first. Reading twice keeps 6 GB of weights out of memory.
    for name, data in convert_tensors():
        writer.add_tensor_info(
            name, data.shape, data.dtype, data.nbytes, _BF16 if data.ndim == 2 else None
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for _, data in convert_tensors():
        writer.write_tensor_data(data)
    writer.close()
    quantize_to_q4(unquantized_path, output_directory / "model.gguf")
    unquantized_path.unlink()


def _add_metadata(
    writer: gguf.GGUFWriter, config: Any, tokenizer: Any, tokenizer_config: Any, pre_tokenizer: str
) -> None:
    """Add the hyperparameters and the byte-level BPE vocabulary of a Llama-like model."""
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    control_tokens = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | control_tokens
    tokens = sorted(ids, key=ids.get)
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if token in control_tokens else gguf.TokenType.NORMAL
            for token in tokens
        ]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_add_bos_token(False)
    writer.add_bos_token_id(ids[tokenizer_config["bos_token"]])
    writer.add_eos_token_id(ids[tokenizer_config["eos_token"]])
    writer.add_chat_template(tokenizer_config["chat_template"])


def _permute_heads(name: str, values: Floats, config: Any) -> Floats:
    """Reorder a query or key matrix: llama.cpp rotates adjacent pairs, and transformers halves."""
    counts = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    if head_count := counts.get(name.split(".")[-2]):
        split_heads = values.reshape(head_count, 2, -1, values.shape[1])
        return split_heads.swapaxes(1, 2).reshape(values.shape)
    return values


def _write_projector(
    source_directory: Path, output_directory: Path, config: dict[str, Any]
) -> None:
    vision_config, preprocessor_config = (
        config["vision_config"],
        _read_json(source_directory, "preprocessor_config"),
    )
    writer = gguf.GGUFWriter(output_directory / "projector.gguf", "clip")
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type("idefics3")
    writer.add_vision_use_gelu(True)
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_image_size(vision_config["image_size"])
    writer.add_vision_preproc_image_size(
        vision_config["image_size"]
    )  # Only the global tile is used.
    writer.add_vision_patch_size(vision_config["patch_size"])
    writer.add_vision_embedding_length(vision_config["hidden_size"])
    writer.add_vision_feed_forward_length(vision_config["intermediate_size"])
    writer.add_vision_block_count(vision_config["num_hidden_layers"])
    writer.add_vision_head_count(vision_config["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(vision_config["layer_norm_eps"])
    writer.add_vision_image_mean(preprocessor_config["image_mean"])
    writer.add_vision_image_std(preprocessor_config["image_std"])
    name_map = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, vision_config["num_hidden_layers"])
    for name, values in _iterate_tensors(source_directory):
        if _is_vision_tensor(name):
            _add_tensor(writer, name_map, name, values)
    _finalize_file(writer)


def _is_vision_tensor(name: str) -> bool:
    return "vision_model" in name or "connector" in name


def _read_json(source_directory: Path, name: str) -> Any:
    return json.loads((source_directory / f"{name}.json").read_bytes())


def _iterate_tensors(
    source_directory: Path, dtype: Any = np.float32
) -> Iterator[tuple[str, Floats]]:
    for shard in sorted(source_directory.glob("model*.safetensors")):
        with safe_open(shard, "numpy") as weights:
            for name in weights.keys():  # noqa: SIM118
                yield name, weights.get_tensor(name).astype(dtype, copy=False)


def _add_tensor(
    writer: gguf.GGUFWriter, name_map: gguf.TensorNameMap, name: str, values: Floats
) -> None:
    gguf_name = name_map.get_name(name, _TENSOR_SUFFIXES)
    assert gguf_name, name
    if values.ndim == 2 and ".embeddings." not in name:
        writer.add_tensor(gguf_name, gguf.quantize(values, _Q8), raw_dtype=_Q8)
    else:
        writer.add_tensor(gguf_name, values)


def _finalize_file(writer: gguf.GGUFWriter) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
