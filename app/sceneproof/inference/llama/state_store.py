"""A size-limited directory of the KV states of prompt prefixes, which is safe to delete or corrupt.

A file holds a token count, the tokens, the state, and a CRC-32 of all three.
"""

import hashlib
import struct
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import llama_cpp

from sceneproof.atomic_write import open_atomically

Tokens: TypeAlias = tuple[int, ...]

MAX_STORED_BYTES = 1 << 30  # For all models together. SmolLM3-3B takes 74 kB for each token.
_UINT32 = struct.Struct("<I")


class StateStore:
    """The states in `directory` that the weights with `model_version` have computed."""

    def __init__(self, directory: Path, model_version: str) -> None:
        self._directory = directory
        # The format of a state changes between releases of llama.cpp.
        self._namespace = f"{model_version}_{llama_cpp.__version__}"

    def list_prefixes(self) -> list[Tokens]:
        """Return the tokens of each stored state, including those of other processes."""
        prefixes = []
        for path in self._directory.glob(f"{self._namespace}-*"):
            with suppress(OSError, struct.error), path.open("rb") as stream:
                (token_count,) = _UINT32.unpack(stream.read(_UINT32.size))
                if _UINT32.size * token_count < path.stat().st_size:
                    data = stream.read(_UINT32.size * token_count)
                    tokens = struct.unpack(f"<{token_count}I", data)
                    prefixes += [tokens] * (path == self._get_path(tokens))
        return prefixes

    def load_state(self, tokens: Tokens) -> bytes | None:
        """Return the state after `tokens`, or None if it is missing. A corrupt one is deleted."""
        path = self._get_path(tokens)
        with suppress(OSError):
            data = memoryview(path.read_bytes())
            content, checksum = data[: -_UINT32.size], data[-_UINT32.size :]
            if _UINT32.pack(zlib.crc32(content)) == checksum:
                path.touch()  # The modification time orders the eviction.
                return bytes(content[_UINT32.size * (len(tokens) + 1) :])
        self.delete_state(tokens)
        return None

    def save_state(self, tokens: Tokens, state: bytes) -> None:
        """Store `state` for `tokens` unless the disk is full, and evict the least recently used."""
        header = struct.pack(f"<{len(tokens) + 1}I", len(tokens), *tokens)
        checksum = _UINT32.pack(zlib.crc32(state, zlib.crc32(header)))
        with suppress(OSError):
            self._directory.mkdir(0o700, parents=True, exist_ok=True)
            if self._evict_states(len(header) + len(state) + len(checksum)):
                with open_atomically(self._get_path(tokens)) as stream:
                    stream.writelines((header, state, checksum))

    def delete_state(self, tokens: Tokens) -> None:
        """Delete the state after `tokens`, if it is stored."""
        with suppress(OSError):
            self._get_path(tokens).unlink()

    def _evict_states(self, required_bytes: int) -> bool:
        """Delete the oldest files until `required_bytes` fit, and return whether they can fit."""
        if required_bytes > MAX_STORED_BYTES:
            return False
        entries = [(path, path.stat()) for path in self._directory.iterdir()]
        for path, status in sorted(entries, key=lambda entry: -entry[1].st_mtime_ns):
            required_bytes += status.st_size
            if required_bytes > MAX_STORED_BYTES:
                path.unlink(missing_ok=True)
        return True

    def _get_path(self, tokens: Tokens) -> Path:
        digest = hashlib.sha256(repr(tokens).encode()).hexdigest()[:32]
        return self._directory / f"{self._namespace}-{digest}"
