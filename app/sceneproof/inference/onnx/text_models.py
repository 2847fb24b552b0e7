"""The NLI, ranking and text encoder roles, on ONNX Runtime."""

import json
import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from tokenizers import Encoding, Tokenizer

from sceneproof.domain.errors import InputError
from sceneproof.inference.onnx.session import Session
from sceneproof.inference.roles import Entailment, Floats, TextPair
from sceneproof.inference.vectors import normalize_vectors

_CONTEXT_TOKENS = 512
# The token budget of a batch, and the minimum fill ratio of each row. On a GPU, padding costs less
# than many small runs.
_CPU_BATCH, _GPU_BATCH = (1024, 0.8), (16384, 0.3)
# DeBERTa's vocabulary holds these as ordinary pieces, so its tokenizer cannot be told to skip them.
_CONTROL_TOKEN_START = re.compile(r"\[(?=(?:CLS|SEP|PAD|MASK|UNK)])")


class TextModel:
    """The base of the models in `directory` that take tokenized text."""

    def __init__(self, directory: Path) -> None:
        self.session, self.version = Session(directory / "model.onnx"), directory.name
        self._tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json")).compile()

    def _tokenize_texts(self, *texts: str) -> Encoding:
        escaped_texts = [_CONTROL_TOKEN_START.sub("[ ", text).replace("’", "'") for text in texts]
        return self._tokenizer.encode(
            escaped_texts if len(escaped_texts) == 2 else escaped_texts[0],
            padding=None,
            truncation=None,
        )

    def _run_batches(self, encodings: Sequence[Encoding]) -> list[Floats]:
        """Return the output for each of `encodings`, batched by length to minimize padding."""
        outputs: dict[int, Floats] = {}
        pending_indices = sorted(
            range(len(encodings)), key=lambda index: -len(encodings[index].ids)
        )
        while pending_indices:
            token_budget, min_fill_ratio = _GPU_BATCH if self.session.on_gpu else _CPU_BATCH
            width = len(encodings[pending_indices[0]].ids)
            if width > _CONTEXT_TOKENS:
                raise InputError(f"A text has {width} tokens; the limit is {_CONTEXT_TOKENS}.")
            batch = [
                index
                for index in pending_indices[: token_budget // width]
                if len(encodings[index].ids) >= min_fill_ratio * width
            ]
            del pending_indices[: len(batch)]
            ids, types, mask = np.zeros((3, len(batch), width), np.int64)
            for row, index in enumerate(batch):
                tokens = encodings[index].ids
                ids[row, : len(tokens)] = tokens
                types[row, : len(tokens)] = encodings[index].type_ids
                mask[row, : len(tokens)] = 1
            feed = {"input_ids": ids, "token_type_ids": types, "attention_mask": mask}
            result = self.session.run_batch({name: feed[name] for name in self.session.inputs})
            outputs.update(zip(batch, result, strict=True))
        return [outputs[index] for index in range(len(encodings))]

    def _split_windows(self, pair: TextPair, passage_index: int) -> list[Encoding]:
        """Tokenize `pair`, splitting its text at `passage_index` into overlapping windows that
        fit.
        """
        encoding, text = self._tokenize_texts(*pair), pair[passage_index]
        if len(encoding.ids) <= _CONTEXT_TOKENS or len(text) < 100:
            return [encoding]
        parts = (text[: len(text) * 3 // 5], text[len(text) * 2 // 5 :])
        pairs = [(part, pair[1]) if passage_index == 0 else (pair[0], part) for part in parts]
        return [
            window
            for shorter_pair in pairs
            for window in self._split_windows(shorter_pair, passage_index)
        ]

    def _classify_pairs(self, pairs: Sequence[TextPair], passage_index: int) -> list[Floats]:
        """Return, for each of `pairs`, a row of logits for each of its windows."""
        windows = [self._split_windows(pair, passage_index) for pair in pairs]
        rows = iter(self._run_batches([window for group in windows for window in group]))
        return [np.stack([next(rows) for _ in group]) for group in windows]


class OnnxEntailer(TextModel):
    """The `Entailer` role: a natural language inference model."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        labels = json.loads((directory / "config.json").read_bytes())["label2id"]
        self._label_indices = [labels[name] for name in ("entailment", "neutral", "contradiction")]

    def entail(self, pairs: Sequence[TextPair]) -> list[Entailment]:
        """Return the log-probabilities for each premise and claim in `pairs`, from its best
        window.
        """
        results = []
        for logits in self._classify_pairs(pairs, passage_index=0):
            scores = logits[:, self._label_indices] - np.logaddexp.reduce(
                logits, axis=1, keepdims=True
            )
            results.append(Entailment(*scores[scores[:, 0].argmax()].tolist()))
        return results


class OnnxRanker(TextModel):
    """The `Ranker` role: a cross-encoder."""

    def rank(self, pairs: Sequence[TextPair]) -> list[float]:
        """Return the relevance logit of each query and passage in `pairs`."""
        return [float(logits.max()) for logits in self._classify_pairs(pairs, passage_index=1)]


class OnnxEncoder(TextModel):
    """The `Encoder` role: a sentence encoder with mean pooling."""

    def embed(self, texts: Sequence[str]) -> Floats:
        """Return a unit vector for each of `texts`."""
        sums = [np.concatenate(parts).sum(axis=0) for parts in self._compute_states(texts)]
        return normalize_vectors(np.array(sums, np.float32).reshape(len(texts), -1 if texts else 0))

    def embed_words(self, texts: Sequence[str]) -> list[tuple[list[str], Floats]]:
        """Return the words of each of `texts`, with a contextual vector for each word."""
        results = []
        for text, parts in zip(texts, self._compute_states(texts), strict=True):
            ids = [token for part in self._split_text(text) for token in part.ids[1:-1]]
            tokens = [self._tokenizer.id_to_token(token) or "" for token in ids]
            states = np.concatenate([part[1:-1] for part in parts])
            word_ids = np.cumsum([not token.startswith("##") for token in tokens])
            groups = [list(group) for _, group in groupby(range(len(tokens)), word_ids.__getitem__)]
            words = [
                "".join(tokens[index].removeprefix("##") for index in group) for group in groups
            ]
            vectors = np.array([states[group].mean(axis=0) for group in groups], np.float32)
            results.append((words, vectors.reshape(len(words), states.shape[1])))
        return results

    def _split_text(self, text: str) -> list[Encoding]:
        encoding = self._tokenize_texts(text)
        if len(encoding.ids) <= _CONTEXT_TOKENS:
            return [encoding]
        return self._split_text(text[: len(text) // 2]) + self._split_text(text[len(text) // 2 :])

    def _compute_states(self, texts: Sequence[str]) -> list[list[Floats]]:
        parts = [self._split_text(text) for text in texts]
        rows = iter(self._run_batches([part for group in parts for part in group]))
        return [[next(rows)[: len(part.ids)] for part in group] for group in parts]
