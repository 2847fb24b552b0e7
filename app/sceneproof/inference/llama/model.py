"""A model under llama.cpp's low-level API. The `llama` modules alone handle its pointers.

The high-level API cannot score several sequences in one decode or reuse a frame's encoding.
"""

import ctypes
import glob
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from sceneproof.domain.errors import InputError, ModelError
from sceneproof.inference.hardware.device import OUT_OF_MEMORY, Device
from sceneproof.inference.hardware.threads import get_thread_count
from sceneproof.inference.llama import devices
from sceneproof.inference.llama.memory_config import (
    MemoryConfig,
    estimate_recurrent_state_bytes,
    iterate_memory_configs,
)
from sceneproof.inference.llama.vocabulary import Vocabulary
from sceneproof.inference.roles import Floats

MAX_OUTPUTS = 256  # Rows of logits in one decode; llama.cpp needs at least one for each sequence.

_NO_DEVICES = (ctypes.c_void_p * 1)()
_FIRST_SEQUENCE = llama_cpp.llama_seq_id(0)
_OUT_OF_MEMORY_STATUSES = (-2, -3)
T = TypeVar("T")


class TokenRun(NamedTuple):
    """Tokens that continue one sequence.

    The last `output_count` of them each produce a row of logits.
    """

    sequence: int
    position: int
    tokens: Sequence[int]
    output_count: int = 1
    forked_from: int | None = None  # The source sequence, while this one is still its copy.


@dataclass(frozen=True, slots=True)
class Tile:
    """The vision encoder's output for one image tile, which replaces tokens in a prompt."""

    key: str
    values: Floats = field(compare=False)  # A row for each token.
    # Each row's position, for a tile that starts at 0 and at 1. M-RoPE's positions have four axes.
    positions: NDArray[np.int32] = field(compare=False)
    span: int  # How far the position advances.
    causal: bool

    def __len__(self) -> int:
        return len(self.values)

    def compute_positions(self, start: int) -> NDArray[np.int32]:
        """Return the position of each row for a tile that begins at position `start`."""
        return np.asarray(self.positions[0] + start * (self.positions[1] - self.positions[0]))


class _OutOfMemoryError(Exception):
    pass


class Llama:
    """A model and one context, in which sequences can share a prefix."""

    def __init__(self, path: Path, context_tokens: int, reserved_bytes: int = 0) -> None:
        """Load the GGUF at `path`, leaving `reserved_bytes` of GPU memory for a projector."""
        self.path, self._reserved_bytes = path, reserved_bytes
        self._resources = ExitStack()
        self.vocabulary = Vocabulary(path)
        self.layer_count = int(self.vocabulary.get_hyperparameter("block_count"))
        self.context_tokens = min(
            context_tokens, int(self.vocabulary.get_hyperparameter("context_length"))
        )
        self._gpus = devices.list_gpus()
        self._load_fastest_config()

    def close(self) -> None:
        """Free the weights and the context."""
        self._resources.close()
        self._context: Any = None

    def register_unload_callback(self, callback: Callable[[], object]) -> None:
        """Call `callback` before the weights are freed or reloaded."""
        self._resources.callback(callback)

    @property
    def device(self) -> Device:
        """The device on which the model runs, with the number of layers on it."""
        if not self._gpus:
            return Device()
        layers = round(self.layer_count * self.memory_config.gpu_fraction)
        warning = "" if layers == self.layer_count else OUT_OF_MEMORY
        if not self.memory_config.gpu_fraction:
            return Device(remark=warning)
        names = " and ".join(gpu.name for gpu in self._gpus)
        return Device(
            self._gpus[0].backend, f"{names}, {layers} of {self.layer_count} layers", warning
        )

    def run_with_fallback(self, operation: Callable[[], T]) -> T:
        """Return the result of `operation`, reloading with a smaller configuration if memory runs
        out.
        """
        if not self._context:  # Memory may have been freed since the last failed attempt.
            self._load_fastest_config()
        while True:
            try:
                return operation()
            except _OutOfMemoryError:
                self._load_next_config()

    def clear_sequences(self) -> None:
        """Remove all sequences from the KV cache."""
        llama_cpp.llama_memory_clear(self._memory, False)

    def copy_sequence(self, source: int, sequence: int) -> None:
        """Copy all of `source` to `sequence`, since a recurrent layer's state cannot be split."""
        llama_cpp.llama_memory_seq_cp(self._memory, source, sequence, -1, -1)

    def remove_sequence(self, sequence: int) -> None:
        """Remove all of `sequence` from the KV cache."""
        llama_cpp.llama_memory_seq_rm(self._memory, sequence, -1, -1)

    def truncate_sequence(self, position: int, sequence: int = 0) -> bool:
        """Remove the tokens of `sequence` from `position` on, and return whether that succeeded."""
        return bool(llama_cpp.llama_memory_seq_rm(self._memory, sequence, position, -1))

    def save_state(self) -> bytes:
        """Return the serialized state of sequence 0."""
        state = (
            ctypes.c_uint8 * llama_cpp.llama_state_seq_get_size(self._context, _FIRST_SEQUENCE)
        )()
        llama_cpp.llama_state_seq_get_data(self._context, state, len(state), _FIRST_SEQUENCE)
        return bytes(state)

    def restore_state(self, state: bytes) -> bool:
        """Replace all sequences with `state`. Return False if it was saved with other settings."""
        self.clear_sequences()
        source = (ctypes.c_uint8 * len(state)).from_buffer_copy(state)
        return bool(
            llama_cpp.llama_state_seq_set_data(self._context, source, len(state), _FIRST_SEQUENCE)
        )

    def validate_length(self, token_count: int) -> None:
        """Raise `InputError` if `token_count` exceeds the context length."""
        if token_count > self.context_tokens:
            raise InputError(
                f"A text has {token_count} tokens; the limit is {self.context_tokens}."
            )

    def decode_runs(self, runs: Sequence[TokenRun]) -> list[list[Floats]]:
        """Evaluate `runs`, and return the rows of logits of each, which are valid until the next
        decode.

        Tokens that begin several forks of one sequence are evaluated once.
        """
        tokens: list[int] = []
        positions: list[int] = []
        sequence_ids: list[list[int]] = []
        node_indices: dict[tuple[object, int], int] = {}
        output_paths = []
        for run in runs:
            path = []
            # Recurrent layers take sequences of equal length only, so a tree would be slower.
            is_unshared = run.forked_from is None or self.is_recurrent
            parent: object = ("after", run.sequence if is_unshared else run.forked_from)
            for position, token in enumerate(run.tokens, run.position):
                parent = index = node_indices.setdefault((parent, token), len(tokens))
                if index == len(tokens):
                    tokens.append(token)
                    positions.append(position)
                    sequence_ids.append([])
                sequence_ids[index].append(run.sequence)
                path.append(index)
            output_paths.append(path[len(path) - run.output_count :])
        outputs = sorted(set(chain.from_iterable(output_paths)))
        if tokens:
            self._decode_batch(tokens, positions, sequence_ids, outputs)
        if not outputs:
            return [[] for _ in runs]
        pointer = llama_cpp.llama_get_logits(self._context)
        logits = np.ctypeslib.as_array(pointer, (len(outputs), self.vocabulary.size))
        rows = dict(zip(outputs, logits, strict=True))
        return [[rows[index] for index in path] for path in output_paths]

    def decode_tiles(self, placements: Sequence[tuple[int, int, Tile]]) -> None:
        """Evaluate each tile of `placements` in its sequence, at its position."""
        causal = all(tile.causal for *_, tile in placements)
        if not causal and len(placements) > 1:  # Each tile must fit in a single batch.
            for placement in placements:
                self.decode_tiles([placement])
            return
        positions = np.hstack([tile.compute_positions(start) for _, start, tile in placements])
        sequence_ids = [[sequence] for sequence, _, tile in placements for _ in range(len(tile))]
        values = np.concatenate([tile.values for *_, tile in placements])
        llama_cpp.llama_set_causal_attn(self._context, causal)
        self._decode_batch(values, positions, sequence_ids, ())
        llama_cpp.llama_set_causal_attn(self._context, True)

    def _decode_batch(
        self, inputs: Any, positions: Any, sequence_ids: Sequence[Any], outputs: Any
    ) -> None:
        """Evaluate `inputs`, which are tokens or embeddings, each in its list of `sequence_ids`."""
        has_embeddings = isinstance(inputs, np.ndarray)
        counts = np.fromiter(map(len, sequence_ids), np.int32)
        sequences = np.fromiter(chain.from_iterable(sequence_ids), np.int32)
        starts = (np.cumsum(counts) - counts).astype(np.uintp) * sequences.itemsize
        flags = np.zeros(len(counts), np.int8)
        flags[list(outputs)] = 1
        arrays = {
            "embd" if has_embeddings else "token": inputs
            if has_embeddings
            else np.array(inputs, np.int32),
            "pos": np.ascontiguousarray(positions, np.int32),
            "n_seq_id": counts,
            "seq_id": starts + sequences.ctypes.data,
            "logits": flags,
        }
        batch = llama_cpp.llama_batch(n_tokens=len(counts))
        for name, array in arrays.items():
            setattr(batch, name, array.ctypes.data_as(type(getattr(batch, name))))
        status = llama_cpp.llama_decode(self._context, batch)
        if status in _OUT_OF_MEMORY_STATUSES:
            raise _OutOfMemoryError
        if status:
            raise ModelError(f"llama.cpp failed with status {status} on {self.path}.")

    def _load_fastest_config(self) -> None:
        shards = self.path.parent.glob(glob.escape(self.path.name).replace("-00001-of-", "-*-of-"))
        weight_bytes = sum(shard.stat().st_size for shard in shards)
        self._configs = iterate_memory_configs(
            weight_bytes,
            devices.get_free_memory() - self._reserved_bytes,
            estimate_recurrent_state_bytes(self.vocabulary.get_hyperparameter),
            devices.get_shared_memory_limit() - self._reserved_bytes,
        )
        self._load_next_config()

    def _load_next_config(self) -> None:
        for config in self._configs:
            self._resources.close()
            if self._try_load_config(config):
                return
        self.close()
        raise ModelError(
            f"llama.cpp cannot run {self.path}. The file is incomplete, or there is too little "
            "memory: close other programs, or use a smaller pack."
        )

    def _try_load_config(self, config: MemoryConfig) -> bool:
        model_params = llama_cpp.llama_model_default_params()
        # The output layer counts as one layer, and is offloaded to the GPU first.
        model_params.n_gpu_layers = (
            round(self.layer_count * config.gpu_fraction) + 1 if config.gpu_fraction < 1 else -1
        )
        if (
            not config.gpu_fraction
        ):  # With zero GPU layers, llama.cpp would still offload large batches.
            model_params.n_gpu_layers, model_params.devices = 0, ctypes.addressof(_NO_DEVICES)
        self.model: Any = llama_cpp.llama_model_load_from_file(bytes(self.path), model_params)
        if not self.model:
            return False
        self._resources.callback(llama_cpp.llama_model_free, self.model)
        self.is_recurrent = any(
            predicate(self.model)
            for predicate in (llama_cpp.llama_model_is_recurrent, llama_cpp.llama_model_is_hybrid)
        )
        self.embedding_width = llama_cpp.llama_model_n_embd_inp(self.model)
        self.memory_config, self.cell_count = (
            config,
            max(self.context_tokens, 2 * config.batch_tokens),
        )
        self.max_sequences = (
            config.max_recurrent_sequences if self.is_recurrent else config.max_sequences
        )

        options = llama_cpp.llama_context_default_params()
        options.n_ubatch = config.batch_tokens
        options.flash_attn_type = select_flash_attention(on_gpu=config.gpu_fraction > 0)
        options.n_ctx = options.n_batch = self.cell_count
        options.n_seq_max, options.n_outputs_max = self.max_sequences, MAX_OUTPUTS
        options.n_threads = options.n_threads_batch = get_thread_count()
        options.kv_unified = True
        self._context = llama_cpp.llama_init_from_model(self.model, options)
        if not self._context:
            return False
        self._resources.callback(llama_cpp.llama_free, self._context)
        self._memory: Any = llama_cpp.llama_get_memory(self._context)
        return (
            not config.gpu_fraction
            or devices.get_free_memory() >= config.headroom_bytes + self._reserved_bytes
        )


def select_flash_attention(on_gpu: bool) -> int:
    """Return llama.cpp's flash attention setting, which is enabled only if `on_gpu`."""
    if on_gpu:
        return llama_cpp.LLAMA_FLASH_ATTN_TYPE_AUTO
    # On a CPU, flash attention speeds up a long prefill, but slows each question and reply token.
    return llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED
