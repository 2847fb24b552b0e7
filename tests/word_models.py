"""Models that only compare words: instant, and predictable enough to test the service."""

import math
import re
import zlib

import numpy as np

from sceneproof.domain.proof import Box
from sceneproof.inference.roles import Entailment, Sighting
from tests.word_reasoner import (
    VISIBLE,
    WordReasoner,
    compute_coverage,
    compute_nli_probabilities,
    extract_words,
)
from tests.word_story_reasoner import WordStoryReasoner


def _embed_word(word):
    vector = np.random.default_rng(zlib.crc32(word.encode())).normal(size=384)
    return (vector / np.linalg.norm(vector)).astype(np.float32)


class WordModels:
    """Implements every role. Every frame shows `VISIBLE`; `script` is the reasoners'."""

    labels = frozenset(["dog"])
    capable = False
    context = 2048
    frames_at_once = 1

    def __init__(self, **script):
        self.reasoner = WordReasoner(**script)
        self.story_reasoner = WordStoryReasoner(**script)
        self.language = self.vision = self.entailment = self
        self.ranker = self.encoder = self.detector = self

    def prepare(self, pictures):
        pass

    def look(self, questions):
        visibility = [bool(VISIBLE & set(extract_words(question))) for _, question in questions]
        return [
            Sighting(0.98, 0.01, 0.01) if is_visible else Sighting(0.01, 0.98, 0.01)
            for is_visible in visibility
        ]

    def describe(self, prompts, max_tokens):
        return ["A dog is in a room." for _ in prompts]

    def entail(self, pairs):
        return [Entailment(*map(math.log, compute_nli_probabilities(*pair))) for pair in pairs]

    def rank(self, pairs):
        return [20 * compute_coverage(passage, query) - 10 for query, passage in pairs]

    def embed(self, texts):
        summed_vectors = [vectors.sum(axis=0) for _, vectors in self.embed_words(texts)]
        return np.array([row / np.linalg.norm(row) for row in summed_vectors], np.float32).reshape(
            -1, 384
        )

    def embed_words(self, texts):
        token_lists = [re.findall(r"\w+", text.lower()) or ["."] for text in texts]
        return [
            (tokens, np.stack([_embed_word(word) for word in tokens])) for tokens in token_lists
        ]

    def detect(self, picture):
        return [Box("dog", 0.99, 0.2, 0.4, 0.5, 0.9)]
