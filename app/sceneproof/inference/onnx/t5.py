"""The language and rewriter roles, played by a T5 model on ONNX Runtime."""

import json
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, cycle
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from sceneproof.domain.errors import InputError
from sceneproof.inference.onnx.session import Session
from sceneproof.inference.roles import Floats, Likelihood

_START, _END = 0, 1  # The first also pads.
_REMEMBERED = 256
_AT_ONCE = 16
_IN_A_STEP = 16  # Tokens. A CPU takes little longer for so many than to fetch the weights for one.


class T5:
    context = 2048  # Its positions are relative, so it reads on past the length it was trained on.

    def __init__(self, folder: Path) -> None:
        self._encoder = Session(folder / "encoder.onnx")
        self.session = Session(folder / "decoder.onnx")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        config = json.loads((folder / "config.json").read_bytes())
        self._heads, self._width = config["num_heads"], config["d_kv"]
        self._parts = range(2 * config["num_decoder_layers"])  # Each layer's keys and values.
        self._last: tuple[Sequence[str], dict[str, Any]] = ((), {})
        # A question that is put to many clips is rewritten once.
        self._rewritten = lru_cache(_REMEMBERED)(self._rewrite)

    def rewrite(self, prompts: Sequence[str], max_tokens: int) -> list[str]:
        return list(self._rewritten(tuple(prompts), max_tokens))

    def _rewrite(self, prompts: tuple[str, ...], max_tokens: int) -> list[str]:
        replies: list[str] = []
        while batch := prompts[len(replies) : len(replies) + _AT_ONCE]:
            replies += self._write(batch, [[_START]] * len(batch), max_tokens)
        return replies

    def generate(self, prompt: str, max_tokens: int, count: int = 1, lines: int = 1) -> list[str]:
        """T5 has no token for a line break, nor any markup that a grammar would have to bar."""
        first = self._step(self._read([prompt]), [[_START]])[0, 0]
        first[_END] = -np.inf
        openings = np.argsort(-first)[:count].tolist()
        return self._write([prompt], [[_START, token] for token in openings], max_tokens - 1)

    def likelihoods(self, prompt: str, replies: Sequence[str]) -> list[Likelihood]:
        targets = [self.tokens(reply) for reply in replies]
        logits = self._step(self._read([prompt]), _padded([[_START, *it[:-1]] for it in targets]))
        return [
            Likelihood(float(_log_softmax(rows)[range(len(ids)), ids].sum()), len(ids))
            for rows, ids in zip(logits, targets, strict=True)
        ]

    def choose(self, prompt: str, replies: Sequence[str]) -> list[float]:
        openings = [self.tokens(reply)[0] for reply in replies]
        if len(set(openings)) < len(openings):
            scores = np.array([reply.total for reply in self.likelihoods(prompt, replies)])
        else:
            scores = self._step(self._read([prompt]), [[_START]])[0, 0, openings]
        return list(map(float, np.exp(_log_softmax(scores))))

    def tokens(self, text: str) -> list[int]:
        # Every control token begins with "<", which is not otherwise in the vocabulary.
        plain = text.replace("<", " ").replace("’", "'")
        ids = list(self._tokenizer.encode(plain, padding=None, truncation=None).ids)
        if len(ids) > self.context:
            raise InputError(f"A text has {len(ids)} tokens; the limit is {self.context}.")
        return ids

    def _read(self, prompts: Sequence[str]) -> dict[str, Any]:
        """The decoder's inputs for these prompts, before it has written anything."""
        if prompts != self._last[0]:
            tokens = _padded([self.tokens(prompt) for prompt in prompts])
            mask, names = (tokens != _START).astype(np.int64), [f"read.{n}" for n in self._parts]
            kept = self._encoder.run(names, {"tokens": tokens, "mask": mask}, device_outputs=names)
            self._last = prompts, {"mask": mask, **dict(zip(names, kept, strict=True))}
        return self._last[1]

    def _step(self, read: dict[str, Any], tokens: Any, past: list[Any] | None = None) -> Floats:
        """The logits after each token. `past` holds what was written so far, and is updated."""
        empty = np.zeros((len(tokens), self._heads, 0, self._width), np.float32)
        feed = {f"past.{n}": past[n] if past else empty for n in self._parts}
        names = [] if past is None else [f"present.{n}" for n in self._parts]
        feed |= {"tokens": np.array(tokens, np.int64), **read}
        logits, *present = self.session.run(["logits", *names], feed, device_outputs=names)
        if past is not None:
            past[:] = present
        return np.asarray(logits)

    def _write(self, prompts: Sequence[str], starts: list[list[int]], limit: int) -> list[str]:
        """Greedily. A reply mostly copies its prompt, so each step also checks a guess at that."""
        read, sources = self._read(prompts), [self.tokens(prompt) for prompt in prompts]
        written = new = np.array(starts)
        last, ended = written.shape[1] + limit, np.zeros(len(starts), bool)
        ahead = 0 if self.session.on_gpu else max(_IN_A_STEP // len(starts) - 1, 0)
        past: list[Any] = []
        while written.shape[1] < last and not ended.all():
            guesses = [
                _copied(source, row) for row, source in zip(written.tolist(), cycle(sources))
            ]
            count = min(ahead, *(len(it) for it in compress(guesses, ~ended)))
            guessed = np.array([[*it, *[_END] * count][:count] for it in guesses], np.int64)
            best = self._step(read, np.hstack([new, guessed]), past)[:, -count - 1 :].argmax(axis=2)
            right = int((best[:, :-1] == guessed)[~ended].all(axis=0).cumprod().sum())
            if right < count:
                past[:] = [it.numpy()[:, :, : right - count].copy() for it in past]
            written = np.hstack([written, best[:, : right + 1]])[:, :last]
            new, ended = written[:, -1:], (written == _END).any(axis=1)
        rows = ([*row, _END] for row in written.tolist())
        return [self._tokenizer.decode(row[1 : row.index(_END)]).strip() for row in rows]


def _copied(source: list[int], written: list[int]) -> list[int]:
    """What follows in the source, where it last has the longest end of what is written."""
    for size in (3, 2, 1):
        for end in range(len(source) - 1, size - 1, -1):
            if source[end - size : end] == written[-size:]:
                return source[end:]
    return []


def _padded(rows: Sequence[list[int]]) -> NDArray[np.int64]:
    width = max(map(len, rows))
    return np.array([row + [_START] * (width - len(row)) for row in rows], np.int64)


def _log_softmax(logits: Any) -> Any:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
