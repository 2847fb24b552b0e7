"""Batched scoring and generation for tokenized prompts, with shared prefixes evaluated once."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple, TypeVar

import numpy as np

from sceneproof.inference.llama.model import MAX_OUTPUTS, Llama, Tile, TokenRun
from sceneproof.inference.llama.prefix_cache import (
    Prefix,
    PrefixCache,
    PromptElement,
    count_positions,
    count_tokens,
)
from sceneproof.inference.llama.sampling import Sampler, SamplingOptions
from sceneproof.inference.llama.state_store import StateStore
from sceneproof.inference.roles import Floats, Likelihood

T = TypeVar("T")


class Prompt(NamedTuple):
    """A tokenized prompt, split into the part that stays in the KV cache and the rest."""

    prefix: Prefix
    suffix: Sequence[int]
    output_count: int = 1  # Logits are computed after this many final tokens of `suffix`.
    rank: int = 0  # The rank of a generated reply's first token; 0 is the most probable.

    @property
    def token_count(self) -> int:
        """The length of the whole prompt."""
        return count_tokens(self.prefix) + len(self.suffix)


def group_prompt_elements(elements: Sequence[PromptElement]) -> list[tuple[int, ...] | Tile]:
    """Return `elements` with each run of consecutive tokens joined into a tuple."""
    parts: list[tuple[int, ...] | Tile] = []
    for _, group in groupby(elements, type):
        members = list(group)
        tokens = tuple(element for element in members if isinstance(element, int))
        parts += (
            [tokens] if tokens else [element for element in members if isinstance(element, Tile)]
        )
    return parts


class BatchDecoder:
    """Runs prompts on one llama.cpp context, each in a sequence forked from that of its prefix."""

    def __init__(self, llama: Llama, store: StateStore | None = None) -> None:
        self._llama, self._prefix_cache = llama, PrefixCache(llama, store)
        self._resident: list[Prefix] = []  # The prefixes in the context, by sequence ID.

    def compute_logits(self, prompts: Sequence[Prompt], tokens: Sequence[int]) -> Floats:
        """Return the logits of `tokens`, with one row for each of `prompts`."""

        def decode_batch(_: Sequence[Prompt], runs: list[TokenRun]) -> list[Floats]:
            return [logits[list(tokens)] for (logits,) in self._llama.decode_runs(runs)]

        return np.reshape(self._map_batches(prompts, 0, decode_batch), (len(prompts), len(tokens)))

    def score_replies(self, prompt: Prompt, replies: Sequence[Sequence[int]]) -> list[Likelihood]:
        """Return the likelihood of each of `replies`, cut to the output limit of one decode."""
        prompts = [
            Prompt(prompt.prefix, [*prompt.suffix, *reply[:MAX_OUTPUTS]], len(reply[:MAX_OUTPUTS]))
            for reply in replies
        ]

        def decode_batch(batch: Sequence[Prompt], runs: list[TokenRun]) -> list[Likelihood]:
            outputs = self._llama.decode_runs(
                [run._replace(tokens=run.tokens[:-1]) for run in runs]
            )
            return [
                _compute_likelihood(rows, extended_prompt.suffix[-extended_prompt.output_count :])
                for extended_prompt, rows in zip(batch, outputs, strict=True)
            ]

        return self._map_batches(prompts, 0, decode_batch)

    def generate_replies(self, prompts: Sequence[Prompt], options: SamplingOptions) -> list[str]:
        """Return the reply to each of `prompts`, within the grammar and limits of `options`."""

        def decode_batch(batch: Sequence[Prompt], runs: list[TokenRun]) -> list[str]:
            samplers = [Sampler(self._llama.vocabulary, options, prompt.rank) for prompt in batch]
            active_runs = dict(zip(samplers, runs, strict=True))
            while active_runs:
                active_runs = self._decode_step(active_runs)
            return [sampler.text for sampler in samplers]

        return self._map_batches(prompts, options.max_tokens, decode_batch)

    def _decode_step(self, runs: dict[Sampler, TokenRun]) -> dict[Sampler, TokenRun]:
        """Evaluate `runs` with their samplers' drafts, and return the runs that continue.

        A draft token is kept only if it is also the sampled one, so drafts do not change a reply.
        """
        # A recurrent state cannot be truncated after a rejected draft.
        drafts = [[] if self._llama.is_recurrent else sampler.draft_tokens() for sampler in runs]
        outputs = self._llama.decode_runs(
            [
                run._replace(tokens=[*run.tokens, *draft], output_count=1 + len(draft))
                for run, draft in zip(runs.values(), drafts, strict=True)
            ]
        )
        next_runs = {}
        for (sampler, run), draft, rows in zip(runs.items(), drafts, outputs, strict=True):
            for index, logits in enumerate(rows):
                if not sampler.sample_token(logits):
                    break
                if sampler.tokens[-1:] != draft[index : index + 1]:
                    position = run.position + len(run.tokens) + index
                    if index < len(draft):
                        self._llama.truncate_sequence(position, run.sequence)
                    next_runs[sampler] = TokenRun(run.sequence, position, sampler.tokens[-1:])
                    break
        return next_runs

    def _map_batches(
        self,
        prompts: Sequence[Prompt],
        reply_tokens: int,
        decode_batch: Callable[[Sequence[Prompt], list[TokenRun]], list[T]],
    ) -> list[T]:
        """Call `decode_batch` on batches of `prompts`, and return the results in input order."""
        by_prefix: dict[Prefix, list[int]] = {prefix: [] for prefix in self._resident}
        for index, prompt in enumerate(prompts):
            self._llama.validate_length(prompt.token_count + reply_tokens)
            by_prefix.setdefault(prompt.prefix, []).append(index)
        order = [index for indices in by_prefix.values() for index in indices]
        results: list[T] = []

        def decode_next_batch() -> list[T]:
            pending_prompts = [prompts[index] for index in order[len(results) :]]
            batch = pending_prompts[: self._compute_batch_size(pending_prompts, reply_tokens)]
            # If a decode fails, the context is in an unknown state, so nothing counts as resident.
            resident_prefixes, self._resident = self._resident, []
            prefixes = list(dict.fromkeys(prompt.prefix for prompt in batch))
            if set(resident_prefixes) != set(prefixes):
                self._load_prefixes(prefixes, resident_prefixes)
                resident_prefixes = prefixes
            runs = []
            for sequence, prompt in enumerate(batch, len(resident_prefixes)):
                source, position = (
                    resident_prefixes.index(prompt.prefix),
                    count_positions(prompt.prefix),
                )
                self._llama.copy_sequence(source, sequence)
                runs.append(
                    TokenRun(sequence, position, prompt.suffix, prompt.output_count, source)
                )
            batch_results = decode_batch(batch, runs)
            for run in runs:
                self._llama.remove_sequence(run.sequence)
            self._resident = resident_prefixes
            return batch_results

        while len(results) < len(order):
            results += self._llama.run_with_fallback(decode_next_batch)
        by_index = dict(zip(order, results, strict=True))
        return [by_index[index] for index in range(len(prompts))]

    def _compute_batch_size(self, pending_prompts: Sequence[Prompt], reply_tokens: int) -> int:
        """Return how many of `pending` fit in the context together, which is at least one."""
        llama, prefixes = self._llama, set[Prefix]()
        cell_count = output_count = 0
        for index, prompt in enumerate(pending_prompts):
            if prompt.prefix not in prefixes:
                if (
                    prefixes and not llama.memory_config.gpu_fraction
                ):  # On a CPU, more prefixes only slow attention.
                    return index
                prefixes.add(prompt.prefix)
                cell_count += count_tokens(prompt.prefix)
            cell_count += len(prompt.suffix) + reply_tokens
            output_count += prompt.output_count
            is_full = cell_count > llama.cell_count or output_count > MAX_OUTPUTS
            if is_full or len(prefixes) + index + 1 > llama.max_sequences:
                return index
        return len(pending_prompts)

    def _load_prefixes(
        self, prefixes: Sequence[Prefix], resident_prefixes: Sequence[Prefix]
    ) -> None:
        """Put each of `prefixes` in the sequence of its index, in place of the `resident` ones."""
        has_frames = any(isinstance(element, Tile) for element in prefixes[0])
        # A GPU evaluates frames in batches, at less cost than that of saving their states.
        if len(prefixes) > 1 or (has_frames and self._llama.memory_config.gpu_fraction):
            self._llama.clear_sequences()
            start = 0
        else:
            resident_prefix = resident_prefixes[0] if len(resident_prefixes) == 1 else ()
            start = self._prefix_cache.restore_longest_prefix(prefixes[0], resident_prefix)
        positions = [count_positions(prefix[:start]) for prefix in prefixes]
        remainders = [group_prompt_elements(prefix[start:]) for prefix in prefixes]
        # The sequences advance in lockstep, since one decode takes tokens or tiles but not both.
        for step in range(max(map(len, remainders))):
            runs, tiles = [], []
            for sequence, parts in enumerate(remainders):
                for part in parts[step : step + 1]:
                    if isinstance(part, Tile):
                        tiles.append((sequence, positions[sequence], part))
                    else:
                        runs.append(TokenRun(sequence, positions[sequence], part, output_count=0))
                    positions[sequence] += part.span if isinstance(part, Tile) else len(part)
            self._llama.decode_runs(runs)
            if tiles:
                self._llama.decode_tiles(tiles)
        if len(prefixes) == 1:
            self._prefix_cache.store_prefix(prefixes[0])


def _compute_likelihood(rows: Sequence[Floats], tokens: Sequence[int]) -> Likelihood:
    """Sum the log-probabilities of `tokens`, given the row of logits that precedes each."""
    total_logprob = 0.0
    for logits, token in zip(rows, tokens, strict=True):
        max_logit = logits.max()
        total_logprob += float(logits[token] - max_logit - np.log(np.exp(logits - max_logit).sum()))
    return Likelihood(total_logprob, len(tokens))
