"""A cache of the KV states of recent prompts, which are reused for prompts with a common prefix."""

from collections.abc import Sequence
from typing import TypeAlias, cast

from sceneproof.inference.llama.model import Llama, Tile
from sceneproof.inference.llama.state_store import StateStore, Tokens

PromptElement: TypeAlias = int | Tile  # A token, or the embeddings of an image.
Prefix: TypeAlias = tuple[PromptElement, ...]

_MAX_SAVED_BYTES = 512 << 20  # About 7,000 tokens of a model with three billion parameters.
# Shorter prefixes are not cached, so that they do not evict a scene's state.
_MIN_SAVED_TOKENS = 48
_MIN_STORED_TOKENS = 128
# A prefix is written to disk once it exceeds every stored one by more than a typical question.
_MIN_UNSTORED_TOKENS = 24


def count_tokens(elements: Sequence[PromptElement]) -> int:
    """Return the number of KV cells that `elements` occupy."""
    return sum(len(element) if isinstance(element, Tile) else 1 for element in elements)


def count_positions(elements: Sequence[PromptElement]) -> int:
    """Return the position after `elements`. With M-RoPE, it is less than their token count."""
    return sum(element.span if isinstance(element, Tile) else 1 for element in elements)


class PrefixCache:
    """Saves the state of sequence 0 before it is overwritten, in a least-recently-used cache.

    On a CPU, long prefixes of text are also written to `store`, for later processes.
    """

    def __init__(self, llama: Llama, store: StateStore | None = None) -> None:
        self._llama, self._store = llama, store
        self._states: dict[Prefix, bytes] = {}

    def restore_longest_prefix(self, prefix: Prefix, resident_prefix: Prefix) -> int:
        """Leave the longest cached part of `prefix` in sequence 0, and return its piece count.

        `resident` is what sequence 0 holds now, or empty if the context holds anything else.
        """
        match_lengths = {
            cached_prefix: self._count_reusable(cached_prefix, prefix)
            for cached_prefix in (resident_prefix, *self._states)
        }
        if stored_prefix := self._load_stored_prefix(prefix, max(match_lengths.values())):
            match_lengths[stored_prefix] = self._count_reusable(stored_prefix, prefix)
        longest_match = max(match_lengths, key=match_lengths.__getitem__)
        discarded_count = count_tokens(resident_prefix[match_lengths[resident_prefix] :])
        # A recurrent state cannot be truncated back to `resident` once it has been extended.
        should_save = self._llama.is_recurrent or discarded_count >= _MIN_SAVED_TOKENS
        if resident_prefix and should_save:
            self._states[resident_prefix] = (
                self._states.pop(resident_prefix, b"") or self._llama.save_state()
            )
        is_loaded = match_lengths[longest_match] > 0
        if longest_match != resident_prefix:
            self._states[longest_match] = self._states.pop(longest_match)
            is_loaded = self._llama.restore_state(self._states[longest_match])
        while len(self._states) > 1 and sum(map(len, self._states.values())) > _MAX_SAVED_BYTES:
            del self._states[next(iter(self._states))]
        if is_loaded and self._llama.truncate_sequence(
            count_positions(prefix[: match_lengths[longest_match]])
        ):
            return match_lengths[longest_match]
        self._llama.clear_sequences()
        return 0

    def store_prefix(self, prefix: Prefix) -> None:
        """Write sequence 0, which holds `prefix`, to disk unless most of it is stored already."""
        if not (store := self._get_store(prefix)):
            return
        match_lengths = self._match_stored_prefixes(store, prefix)
        if len(prefix) - max(match_lengths.values(), default=0) < _MIN_UNSTORED_TOKENS:
            return
        for tokens, match_length in match_lengths.items():
            # The new state replaces those that it nearly contains, if it can be truncated.
            if len(tokens) - match_length < _MIN_UNSTORED_TOKENS and not self._llama.is_recurrent:
                store.delete_state(tokens)
        store.save_state(cast(Tokens, prefix), self._llama.save_state())

    def _load_stored_prefix(self, prefix: Prefix, cached_length: int) -> Prefix:
        """Read and return a stored prefix that matches more than `cached_length` tokens, if any."""
        if not (store := self._get_store(prefix)):
            return ()
        match_lengths = self._match_stored_prefixes(store, prefix)
        tokens = max(match_lengths, key=match_lengths.__getitem__, default=())
        if match_lengths.get(tokens, 0) > cached_length and (state := store.load_state(tokens)):
            self._states[tokens] = state
            return tokens
        return ()

    def _get_store(self, prefix: Prefix) -> StateStore | None:
        """Return the store if `prefix` is text that takes longer to evaluate than to read."""
        is_slow = len(prefix) >= _MIN_STORED_TOKENS and not self._llama.memory_config.gpu_fraction
        is_text = not any(isinstance(element, Tile) for element in prefix)
        return self._store if is_slow and is_text else None

    def _match_stored_prefixes(self, store: StateStore, prefix: Prefix) -> dict[Tokens, int]:
        return {tokens: self._count_reusable(tokens, prefix) for tokens in store.list_prefixes()}

    def _count_reusable(self, cached_prefix: Prefix, prefix: Prefix) -> int:
        pairs = enumerate(zip(cached_prefix, prefix, strict=False))
        mismatches = (
            index
            for index, (cached_piece, requested_piece) in pairs
            if cached_piece != requested_piece
        )
        match_length = next(mismatches, min(len(cached_prefix), len(prefix)))
        return 0 if self._llama.is_recurrent and match_length < len(cached_prefix) else match_length
