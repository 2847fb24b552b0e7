"""Scoring the causal network on a batch file's `events` rows that have `gold` links."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from random import Random
from statistics import fmean
from typing import Any

import msgspec
import numpy as np

from sceneproof.causality.features import EventEncoding, encode_events
from sceneproof.causality.links import predict_links
from sceneproof.causality.options import LINKS
from sceneproof.domain.causal import Event
from sceneproof.domain.errors import InputError
from sceneproof.domain.job import Job, Progress
from sceneproof.inference.causal_protocol import CausalNetwork
from sceneproof.reasoning.model_context import ModelContext

_DISTRACTOR_COUNT = 30
_MAX_RECALL_QUERIES = 300  # Recall is measured on a fixed sample of the causal pairs.
_BATCH_SIZE = 128

_Ablation = Callable[[EventEncoding], EventEncoding]
_ABLATIONS: dict[str, _Ablation] = {
    "full": lambda event: event,
    "no_text": EventEncoding.drop_text,
    "no_objects": EventEncoding.drop_objects,
    "position_only": lambda event: event.drop_text().drop_objects(),
}


@dataclass(frozen=True, slots=True)
class LinkMetrics:
    """Proportions from 0 to 1. Each is None if the file's labels do not define it."""

    accuracy: float | None
    f1: float | None
    auc: float | None
    linked: float | None
    pair_accuracy: float | None  # Of rows `X/0` and `X/1`, how often the causal one scores higher.
    recall_1: float | None  # Recall of the true effect among 30 effects from other rows.
    recall_5: float | None
    recall_10: float | None


@dataclass(frozen=True, slots=True)
class CausalScores:
    """The metrics over all labelled `pairs`, for the full model and for each ablation."""

    pairs: int
    full: LinkMetrics
    no_text: LinkMetrics
    no_objects: LinkMetrics
    position_only: LinkMetrics


@dataclass(frozen=True, slots=True)
class _GoldLink:
    cause: int
    effect: int
    causal: bool


@dataclass(frozen=True, slots=True)
class _TestCase:
    row: str
    events: list[EventEncoding]
    gold: _GoldLink


def evaluate_event_rows(
    rows: Sequence[Mapping[str, Any]], context: ModelContext, network: CausalNetwork
) -> Job[CausalScores]:
    """Score the `gold` links of `rows` with `network`, and return the metrics of each ablation."""
    parsed_rows = [_parse_row(row) for row in rows]
    cases = []
    for batch_start in range(0, len(parsed_rows), _BATCH_SIZE):
        yield Progress("Reading the events", batch_start, len(parsed_rows))
        batch = parsed_rows[batch_start : batch_start + _BATCH_SIZE]
        features = iter(
            encode_events(
                [event for _, events, _ in batch for event in events], context.models.encoder
            )
        )
        for name, events, gold in batch:
            event_features = list(islice(features, len(events)))
            cases += [_TestCase(name, event_features, link) for link in gold]
    distractor_cases = _build_distractor_cases(cases)
    metrics = {}
    for name, ablation in _ABLATIONS.items():
        scores = yield from _score_cases(cases, ablation, network, name)
        distractor_scores = yield from _score_cases(distractor_cases, ablation, network, name)
        metrics[name] = _compute_metrics(cases, scores, distractor_scores)
    return CausalScores(len(cases), **metrics)


def _parse_row(row: Mapping[str, Any]) -> tuple[str, list[Event], list[_GoldLink]]:
    row_id = str(row.get("id"))
    try:
        event_fields = [
            {key: event[key] for key in ("start", "end", "text")} for event in row["events"]
        ]
        events = msgspec.convert(
            [{**fields, "id": ""} for fields in event_fields], list[Event], strict=False
        )
        gold = msgspec.convert(row.get("gold"), list[_GoldLink], strict=False)
    except msgspec.ValidationError as error:
        raise InputError(
            f"Row {row_id}: `gold` must list cause, effect, causal. {error}."
        ) from error
    if not all(0 <= link.cause < link.effect < len(events) for link in gold):
        raise InputError(
            f"Row {row_id}: a `gold` link must go from one of its events to a later one."
        )
    return row_id, events, gold


def _build_distractor_cases(cases: list[_TestCase]) -> list[_TestCase]:
    """Return, for each recall query, its true case and then one case for each distractor effect."""
    random = Random(0)
    pool = list(
        {
            case.events[case.gold.effect].words: case.events[case.gold.effect] for case in cases
        }.values()
    )
    causal_cases = [case for case in cases if case.gold.causal]
    result_cases = []
    for case in random.sample(causal_cases, min(len(causal_cases), _MAX_RECALL_QUERIES)):
        row_words = {event.words for event in case.events}
        sampled_events = random.sample(pool, min(len(pool), _DISTRACTOR_COUNT + len(row_words)))
        distractors = [event for event in sampled_events if event.words not in row_words][
            :_DISTRACTOR_COUNT
        ]
        if len(distractors) == _DISTRACTOR_COUNT:
            *earlier_events, true_effect = case.events[: case.gold.effect + 1]
            effects = [
                replace(distractor, start=true_effect.start, end=true_effect.end)
                for distractor in distractors
            ]
            result_cases += [
                replace(case, events=[*earlier_events, effect])
                for effect in (true_effect, *effects)
            ]
    return result_cases


def _score_cases(
    cases: list[_TestCase], ablation: _Ablation, network: CausalNetwork, name: str
) -> Job[list[float]]:
    scores = []
    for batch_start in range(0, len(cases), _BATCH_SIZE):
        yield Progress(f"Scoring links ({name.replace('_', ' ')})", batch_start, len(cases))
        link_queries = [
            (list(map(ablation, case.events)), case.gold.cause, case.gold.effect)
            for case in cases[batch_start : batch_start + _BATCH_SIZE]
        ]
        # Rounded, so that equal inputs tie whichever batch they fall in.
        scores += [
            round(prediction.probability, 5) for prediction in predict_links(link_queries, network)
        ]
    return scores


def _compute_metrics(
    cases: list[_TestCase], scores: list[float], distractor_cases: list[float]
) -> LinkMetrics:
    gold = np.array([case.gold.causal for case in cases], bool)
    values = np.array(scores)
    is_linked = values >= LINKS.threshold
    scores_by_question = defaultdict(list)
    for case, score in zip(cases, scores, strict=True):
        if case.row.endswith(("/0", "/1")):
            scores_by_question[case.row[:-2]].append((case.gold.causal, score))
    contrast_pairs = [
        sorted(pair)
        for pair in scores_by_question.values()
        if len(pair) == 2 and pair[0][0] != pair[1][0]
    ]
    queries = np.reshape(distractor_cases, (-1, 1 + _DISTRACTOR_COUNT))
    higher_counts, tie_counts = (
        (queries > queries[:, :1]).sum(1),
        (queries == queries[:, :1]).sum(1),
    )
    return LinkMetrics(
        _compute_mean(is_linked == gold),
        float(2 * (is_linked & gold).sum() / (is_linked.sum() + gold.sum()))
        if gold.any()
        else None,
        _compute_auc(values[gold], values[~gold]),
        _compute_mean(is_linked),
        _compute_mean(
            (1 + np.sign(causal_score - other_score)) / 2
            for (_, other_score), (_, causal_score) in contrast_pairs
        ),
        # Ties are broken uniformly at random, in expectation.
        *(
            _compute_mean(np.clip((rank_cutoff - higher_counts) / tie_counts, 0, 1))
            for rank_cutoff in (1, 5, 10)
        ),
    )


def _compute_auc(causal_scores: Any, other_scores: Any) -> float | None:
    """Return the probability that a causal pair outscores another, counting ties as half."""
    if not len(other_scores):
        return None
    sorted_scores = np.sort(other_scores)
    doubled_ranks = np.searchsorted(sorted_scores, causal_scores, "left") + np.searchsorted(
        sorted_scores, causal_scores, "right"
    )
    return _compute_mean(doubled_ranks / (2 * len(other_scores)))


def _compute_mean(values: Iterable[Any]) -> float | None:
    numbers = [float(value) for value in values]
    return fmean(numbers) if numbers else None
