"""A GGUF's tokenizer and metadata, which remain valid when its weights are reloaded."""

import ctypes
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import llama_cpp

from sceneproof.domain.errors import ModelError
from sceneproof.inference.llama import devices

_SPECIAL_ATTRIBUTES = llama_cpp.LLAMA_TOKEN_ATTR_CONTROL | llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED


class Vocabulary:
    """The tokenizer of the GGUF file at `path`."""

    def __init__(self, path: Path) -> None:
        devices.initialize_backend()
        model_params = llama_cpp.llama_model_default_params()
        model_params.vocab_only = True
        self._model: Any = llama_cpp.llama_model_load_from_file(bytes(path), model_params)
        if not self._model:
            raise ModelError(f"{path} is not a language model that this llama.cpp can read.")
        weakref.finalize(self, llama_cpp.llama_model_free, self._model)
        self.pointer: Any = llama_cpp.llama_model_get_vocab(self._model)
        self.size = llama_cpp.llama_vocab_n_tokens(self.pointer)
        self.bos_token = llama_cpp.llama_vocab_bos(self.pointer)
        self.eos_token: int = llama_cpp.llama_vocab_eos(self.pointer)
        self.needs_bos_token = llama_cpp.llama_vocab_get_add_bos(self.pointer)
        self.chat_template = (
            llama_cpp.llama_model_chat_template(self._model, None) or b""
        ).decode()

    def get_hyperparameter(self, name: str) -> str:
        """Return the architecture's setting `name`, such as `block_count`, or an empty string."""
        return self._read_metadata(f"{self._read_metadata('general.architecture')}.{name}")

    def tokenize(self, text: str) -> list[int]:
        """Return the tokens of `text`, in which the spelling of a control token remains plain
        text.
        """
        tokens = self._run_tokenizer(text, parse_special=False)
        if "<" not in text:
            return tokens
        # llama.cpp matches tokens such as <think> even in plain text.
        text_tokens = []
        for token in tokens:
            name = self.get_token_text(token) if self.is_special(token) else ""
            text_tokens += (
                [*self._run_tokenizer("<"), *self._run_tokenizer(name[1:])]
                if name[:1] == "<"
                else [token]
            )
        return text_tokens

    def tokenize_markup(self, text: str) -> list[int]:
        """Return the tokens of a chat template's `text`, with control tokens parsed."""
        return self._run_tokenizer(text, parse_special=True)

    def detokenize(self, tokens: Sequence[int]) -> str:
        """Return the text of `tokens`, without control tokens."""
        piece, pieces = ctypes.create_string_buffer(256), []
        for token in tokens:
            byte_count = llama_cpp.llama_token_to_piece(self.pointer, token, piece, 256, 0, False)
            pieces.append(piece.raw[: max(byte_count, 0)])
        return b"".join(pieces).decode(errors="replace")

    def get_token_text(self, token: int) -> str:
        """Return the spelling of `token`, or an empty string for -1, which marks a missing
        token.
        """
        if token < 0:
            return ""
        return str(llama_cpp.llama_vocab_get_text(self.pointer, token), errors="replace")

    def is_special(self, token: int) -> bool:
        """Return whether `token` is a control token or a user-defined one."""
        return bool(llama_cpp.llama_vocab_get_attr(self.pointer, token) & _SPECIAL_ATTRIBUTES)

    def is_end_token(self, token: int) -> bool:
        """Return whether `token` ends a reply."""
        return bool(llama_cpp.llama_vocab_is_eog(self.pointer, token))

    def _run_tokenizer(self, text: str, parse_special: bool = False) -> list[int]:
        data = text.encode(errors="replace")
        tokens = (llama_cpp.llama_token * (4 * len(data) + 8))()
        token_count = llama_cpp.llama_tokenize(
            self.pointer, data, len(data), tokens, len(tokens), False, parse_special
        )
        return tokens[:token_count]

    def _read_metadata(self, key: str) -> str:
        value = ctypes.create_string_buffer(256)
        llama_cpp.llama_model_meta_val_str(self._model, key.encode(), value, len(value))
        return value.value.decode()
