"""Scoring pairs of events with the causal network (iReason's 4.2 to 4.4) and the reasoner."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from operator import itemgetter

import numpy as np

from sceneproof.causality.features import EventEncoding, build_pair_features
from sceneproof.causality.options import LINKS
from sceneproof.domain.causal import Event, Link
from sceneproof.domain.job import Job, Progress
from sceneproof.inference.causal_protocol import CausalNetwork, LinkPrediction
from sceneproof.inference.roles import Floats
from sceneproof.reasoning.calibration import logit, sigmoid
from sceneproof.reasoning.lexical import is_function_word
from sceneproof.reasoning.model_context import ModelContext
from sceneproof.reasoning.story_reasoner import create_story_reasoner


def generate_candidate_pairs(
    events: Sequence[EventEncoding], first_effect: int = 0
) -> Iterator[tuple[int, int]]:
    """Yield (cause, effect) indexes from `first_effect` on: the nearest and most similar causes."""
    vectors = np.array([event.mean_vector for event in events])
    for effect in range(max(first_effect, 1), len(events)):
        min_index, window_start = (
            max(0, effect - LINKS.max_event_distance),
            max(0, effect - LINKS.nearest_count),
        )
        similar_indexes = (
            min_index
            + np.argsort(-(vectors[min_index:window_start] @ vectors[effect]))[
                : LINKS.similar_count
            ]
        )
        for cause in (*sorted(similar_indexes.tolist()), *range(window_start, effect)):
            yield cause, effect


def predict_links(
    queries: Sequence[tuple[Sequence[EventEncoding], int, int]], network: CausalNetwork
) -> list[LinkPrediction]:
    """Score each (events, cause index, effect index) with `network` and the pair's distance."""
    predictions = network.predict_links([build_pair_features(*query) for query in queries])
    return [
        replace(prediction, probability=_apply_position(prediction.probability, *query))
        for query, prediction in zip(queries, predictions, strict=True)
    ]


class LinkScorer:
    """Scores pairs of `events`. `encodings` has the encoding of each event."""

    def __init__(
        self,
        events: Sequence[Event],
        encodings: Sequence[EventEncoding],
        context: ModelContext,
        network: CausalNetwork,
    ) -> None:
        self._events, self._encodings = events, encodings
        self._context, self._network = context, network

    def score_pairs(
        self, pairs: Sequence[tuple[int, int]], threshold: float, is_judged: bool = False
    ) -> Job[list[Link]]:
        """Return a link for each (cause, effect) index pair, causal from `threshold` on.

        The network mistakes a repetition for a result. So with `is_judged`, the reasoner scores the
        likeliest causes of each effect, and no other pair is causal.
        """
        predictions: dict[tuple[int, int], LinkPrediction] = {}
        for offset in range(0, len(pairs), LINKS.batch_size):
            yield Progress("Weighing causes", offset, len(pairs))
            batch = pairs[offset : offset + LINKS.batch_size]
            queries = [(self._encodings, *indexes) for indexes in batch]
            predictions.update(zip(batch, predict_links(queries, self._network), strict=True))
        probabilities = {pair: prediction.probability for pair, prediction in predictions.items()}
        if is_judged:
            probabilities = yield from self._judge_pairs(probabilities)
        return [
            self._build_link(
                *pair, replace(predictions[pair], probability=probabilities[pair]), threshold
            )
            for pair in pairs
        ]

    def _judge_pairs(
        self, priors: dict[tuple[int, int], float]
    ) -> Job[dict[tuple[int, int], float]]:
        ranked_pairs = sorted(priors, key=lambda pair: (pair[1], -priors[pair]))
        shortlist = [
            pair
            for _, group in groupby(ranked_pairs, itemgetter(1))
            for pair in islice(group, LINKS.judged_count)
            if priors[pair] >= LINKS.min_judged_probability
        ]
        reasoner = create_story_reasoner(self._context)
        probabilities = {
            pair: min(prior, LINKS.max_rejected_probability) for pair, prior in priors.items()
        }
        for position, pair in enumerate(shortlist):
            yield Progress("Weighing the likeliest causes", position, len(shortlist))
            score = reasoner.score_link(*(self._events[index].claim for index in pair))
            log_odds = logit(score) - LINKS.neutral_reasoner_log_odds
            probabilities[pair] = sigmoid(LINKS.network_weight * logit(priors[pair]) + log_odds)
        return probabilities

    def _build_link(
        self, cause: int, effect: int, prediction: LinkPrediction, threshold: float
    ) -> Link:
        cause_encoding, effect_encoding = self._encodings[cause], self._encodings[effect]
        # Each event's attention sums to one, which would favour the words of a short event.
        word_weights = np.concatenate(
            [weights * len(weights) for weights in (prediction.cause, prediction.effect)]
        )
        return Link(
            self._events[cause].id,
            self._events[effect].id,
            prediction.probability,
            causal=prediction.probability >= threshold,
            words=_select_top_words(cause_encoding.words + effect_encoding.words, word_weights, 5),
            objects=_select_top_words(
                cause_encoding.objects + effect_encoding.objects, prediction.objects, 3
            ),
        )


def _apply_position(
    probability: float, events: Sequence[EventEncoding], cause: int, effect: int
) -> float:
    """Divide the odds by the distance in events, to which the network gives too little weight."""
    if events[cause].start > events[effect].start:
        return 0.0
    distance = min(effect - cause, LINKS.max_penalized_distance)
    return sigmoid(logit(probability) - max(math.log(distance / LINKS.unpenalized_distance), 0.0))


def _select_top_words(words: Sequence[str], weights: Floats, count: int) -> tuple[str, ...]:
    ranked_words = dict.fromkeys(words[index] for index in np.argsort(-weights).tolist())
    return tuple(
        islice(
            (word for word in ranked_words if word[0].isalpha() and not is_function_word(word)),
            count,
        )
    )
