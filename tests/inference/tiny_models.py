"""Tiny chat models with random weights, in the architectures of the packs for a GPU."""

import gguf
import numpy as np

WIDTH = 64
CONTROL_TOKENS = [
    "<|im_start|>",
    "<|im_end|>",
    "<|vision_start|>",
    "<|image_pad|>",
    "<|vision_end|>",
]
# llama.cpp matches these even in plain text.
USER_DEFINED_TOKENS = ["<think>", "</think>"]
WORDS = ["Yes", "yes", "No", "no", "Not", "not", "Unknown", "unknown"]
TEMPLATE = """\
{%- for message in messages %}
    {{- '<|im_start|>' + message.role + '\\n' }}
    {%- set content = message.content %}
    {%- for part in ([{'text': content}] if content is string else content) %}
        {{- '<|vision_start|><|image_pad|><|vision_end|>' if part.type == 'image' else part.text }}
    {%- endfor %}
    {{- '<|im_end|>\\n' }}
{%- endfor %}
{{- '<|im_start|>assistant\\n<think>\\n' }}
{%- if enable_thinking is false %}{{ '\\n</think>\\n\\n' }}{% endif %}"""


def write_chat_model(directory, architecture="qwen35", template=TEMPLATE):
    """Write `model.gguf` and `projector.gguf` into `directory`, and return their paths.

    Both architectures use M-RoPE. `qwen35` has recurrent layers, and `qwen3vl` has none.
    """
    directory.mkdir(parents=True, exist_ok=True)
    _write_language_model(directory / "model.gguf", architecture, template)
    write_projector(directory / "projector.gguf")
    return directory / "model.gguf", directory / "projector.gguf"


def _write_language_model(path, architecture, template):
    writer = gguf.GGUFWriter(path, architecture)
    is_hybrid, head_size, state_size = architecture == "qwen35", 32, 16
    writer.add_context_length(4096)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(4)
    writer.add_head_count(2)
    writer.add_head_count_kv(1)
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_rope_freq_base(100)  # A low value makes every position axis affect the output.
    writer.add_rope_dimension_sections([6, 5, 5, 0])
    writer.add_ssm_conv_kernel(4)
    writer.add_ssm_state_size(state_size)
    writer.add_ssm_group_count(1)
    writer.add_ssm_time_step_rank(2)
    writer.add_ssm_inner_size(2 * state_size)
    writer.add_full_attention_interval(2)
    writer.add_chat_template(template)
    size = _add_vocabulary(writer)

    square_shape, norm = (WIDTH, WIDTH), (WIDTH,)
    common_shapes = {"attn_norm": norm, "post_attention_norm" if is_hybrid else "ffn_norm": norm}
    common_shapes |= {"ffn_gate": square_shape, "ffn_up": square_shape, "ffn_down": square_shape}
    attention = {"attn_q": ((1 + is_hybrid) * WIDTH, WIDTH), "attn_output": square_shape}
    attention |= {"attn_k": (head_size, WIDTH), "attn_v": (head_size, WIDTH)}
    attention |= {"attn_q_norm": (head_size,), "attn_k_norm": (head_size,)}
    recurrent = {"attn_qkv": (4 * state_size, WIDTH), "attn_gate": (2 * state_size, WIDTH)}
    recurrent |= {
        "ssm_conv1d": (4 * state_size, 4),
        "ssm_alpha": (2, WIDTH),
        "ssm_beta": (2, WIDTH),
    }
    recurrent |= {"ssm_norm": (state_size,), "ssm_out": (WIDTH, 2 * state_size)}
    shapes = {"token_embd": (size, WIDTH), "output": (size, WIDTH), "output_norm": norm}
    for block in range(4):
        is_recurrent = is_hybrid and block % 2 == 0
        block_shapes = common_shapes | (recurrent if is_recurrent else attention)
        shapes |= {f"blk.{block}.{name}": shape for name, shape in block_shapes.items()}
        if is_recurrent:  # A slow decay, so that the state depends on the entire prompt.
            writer.add_tensor(f"blk.{block}.ssm_a", np.full(2, -0.02, np.float32))
            writer.add_tensor(f"blk.{block}.ssm_dt.bias", np.zeros(2, np.float32))
    _write_random_tensors(writer, {f"{name}.weight": shape for name, shape in shapes.items()})


def _add_vocabulary(writer):
    """Add a token for every byte and for each of `WORDS`, and return the vocabulary's size."""
    merges = dict.fromkeys(
        f"{word[:index]} {word[index]}" for word in WORDS for index in range(1, len(word))
    )
    normal_tokens = [
        *gguf.vocab.bytes_to_unicode().values(),
        *(merge.replace(" ", "") for merge in merges),
    ]
    tokens_by_type = {gguf.TokenType.NORMAL: normal_tokens, gguf.TokenType.CONTROL: CONTROL_TOKENS}
    tokens_by_type[gguf.TokenType.USER_DEFINED] = USER_DEFINED_TOKENS
    tokens = [token for group in tokens_by_type.values() for token in group]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("qwen2")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [token_type for token_type, group in tokens_by_type.items() for _ in group]
    )
    # Order the merges so that "unknown" merges before its substring "no".
    writer.add_token_merges(sorted(merges, key=lambda merge: merge[0] not in "Uu"))
    writer.add_add_bos_token(False)
    writer.add_eos_token_id(tokens.index("<|im_end|>"))
    return len(tokens)


def write_projector(path, output_width=WIDTH):
    """Write a vision encoder with `output_width` values for each token to `path`."""
    writer = gguf.GGUFWriter(path, "clip")
    width, patch = 32, 32
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type("qwen3vl_merger")
    writer.add_vision_use_gelu(True)
    writer.add_vision_projection_dim(output_width)
    writer.add_vision_image_size(4 * patch)
    writer.add_vision_patch_size(patch)
    writer.add_vision_spatial_merge_size(2)
    writer.add_vision_embedding_length(width)
    writer.add_vision_feed_forward_length(width)
    writer.add_vision_block_count(1)
    writer.add_vision_head_count(2)
    writer.add_vision_attention_layernorm_eps(1e-6)
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    square_shape, kernel = (width, width), (width, 3, patch, patch)
    layers = {"v.patch_embd": kernel, "v.post_ln": (width,)}
    layers |= {"v.blk.0.ln1": (width,), "v.blk.0.ln2": (width,)}
    layers |= {"v.blk.0.attn_qkv": (3 * width, width), "v.blk.0.attn_out": square_shape}
    layers |= {"v.blk.0.ffn_up": square_shape, "v.blk.0.ffn_down": square_shape}
    layers |= {"mm.0": (4 * width, 4 * width), "mm.2": (output_width, 4 * width)}
    shapes = {"v.patch_embd.weight.1": kernel, "v.position_embd.weight": (16, width)}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    _write_random_tensors(writer, shapes)


def _write_random_tensors(writer, shapes):
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        values = random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        if len(shape) == 1:
            values = values / 10 + name.endswith("weight")
        writer.add_tensor(name, values.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
