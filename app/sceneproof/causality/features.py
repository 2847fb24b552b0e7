"""The causal network's input features for a pair of events, in training and in inference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sceneproof.domain.causal import Event
from sceneproof.inference.causal_protocol import EventPair
from sceneproof.inference.roles import Encoder, Floats
from sceneproof.inference.vectors import normalize_vectors
from sceneproof.reasoning.lexical import (
    extract_stems,
    get_lemmas_by_tag,
    is_function_word,
    split_words,
)

_CONTEXT_EVENT_COUNT = 8  # The number of preceding events in an effect's context.
_MAX_CAPTION_LENGTH = 1000  # In characters.
_MIN_DETECTION_SCORE = 0.9  # False-positive detections score up to about this value.


@dataclass(frozen=True, slots=True)
class EventEncoding:
    """An event with its words and objects encoded."""

    start: float
    end: float
    text: str
    words: tuple[str, ...]
    word_vectors: Floats
    objects: tuple[str, ...]
    object_vectors: Floats
    stems: frozenset[str]
    mean_vector: Floats  # The mean of the words, as a unit vector.

    def drop_text(self) -> "EventEncoding":
        """Return a copy without words, for ablation."""
        empty_vectors = self.word_vectors[:0]
        return replace(
            self,
            words=(),
            word_vectors=empty_vectors,
            stems=frozenset(),
            mean_vector=0 * self.mean_vector,
        )

    def drop_objects(self) -> "EventEncoding":
        """Return a copy without objects, for ablation."""
        return replace(self, objects=(), object_vectors=self.object_vectors[:0])


def extract_objects(event: Event) -> tuple[str, ...]:
    """Return the nouns of `event`, which replace detections in training, and its confident
    detections.
    """
    detected_labels = [box.label for box in event.objects if box.score >= _MIN_DETECTION_SCORE]
    content = (word for word in split_words(event.text.lower()) if not is_function_word(word))
    nouns = [
        word for word in content if "NOUN" in get_lemmas_by_tag(word) and not word.endswith("ing")
    ]
    return tuple(dict.fromkeys([*nouns, *detected_labels]))


def encode_events(events: Sequence[Event], encoder: Encoder) -> list[EventEncoding]:
    """Encode the words and objects of each of `events` with `encoder`."""
    if not events:
        return []
    events = [
        replace(event, text=_get_content_text(event)[:_MAX_CAPTION_LENGTH]) for event in events
    ]
    texts = list(dict.fromkeys(event.text for event in events))
    encodings_by_text = {
        text: (
            tuple(tokens),
            normalize_vectors(vectors),
            extract_stems(text),
            normalize_vectors(vectors.sum(axis=0)),
        )
        for text, (tokens, vectors) in zip(texts, encoder.embed_words(texts), strict=True)
    }
    objects = [extract_objects(event) for event in events]
    # "thing" keeps the table from being empty, so that it always has the encoder's width.
    labels = sorted({"thing"}.union(*objects))
    rows = {label: row for row, label in enumerate(labels)}
    table = encoder.embed(labels)
    encodings = []
    for event, names in zip(events, objects, strict=True):
        tokens, vectors, content, mean_vector = encodings_by_text[event.text]
        object_vectors = table[[rows[name] for name in names]]
        encodings.append(
            EventEncoding(
                event.start,
                event.end,
                event.text,
                tokens,
                vectors,
                names,
                object_vectors,
                content,
                mean_vector,
            )
        )
    return encodings


def build_pair_features(encodings: Sequence[EventEncoding], cause: int, effect: int) -> EventPair:
    """Return the features of the indexes `cause` and `effect`. Events after `effect` are ignored.

    An unknown feature is NaN, which the network replaces by its mean.
    """
    cause_encoding, effect_encoding = encodings[cause], encodings[effect]
    context_indexes = range(max(0, effect - _CONTEXT_EVENT_COUNT), effect)
    # Without another event, the cause is compared with itself.
    alternatives = [encodings[index] for index in context_indexes if index != cause] or [
        cause_encoding
    ]
    intermediate_encodings = [encodings[index] for index in context_indexes if index > cause]
    features = [
        *_compute_position_features(effect - cause),
        *_compute_timing_features(cause_encoding, effect_encoding),
        *_compute_similarity_features(cause_encoding, effect_encoding),
        *_compute_context_features(
            cause_encoding, effect_encoding, alternatives, intermediate_encodings
        ),
    ]
    return EventPair(
        cause_encoding.word_vectors,
        effect_encoding.word_vectors,
        np.concatenate([cause_encoding.object_vectors, effect_encoding.object_vectors]),
        np.mean([alternative.mean_vector for alternative in alternatives], axis=0),
        np.array(features, np.float32),
    )


def _get_content_text(event: Event) -> str:
    """Return a quote without its speaker, since "Someone says" would make all quotes similar."""
    return event.claim.partition(": “")[2].rstrip("”") or event.claim


def _compute_position_features(distance: int) -> list[float]:
    # Clamp to the longest training video, to avoid extrapolation.
    return [distance == 1, distance == 2, distance == 3, np.log(min(distance, 10))]


def _compute_timing_features(first: EventEncoding, second: EventEncoding) -> list[float]:
    """Return fractions of the pair's total duration, so that the pace has no effect."""
    duration = max(first.end, second.end) - min(first.start, second.start) or 1.0
    parts = (first.end - first.start, second.start - first.end, second.end - second.start)
    return [min(max(part / duration, -1), 1) for part in parts]


def _compute_similarity_features(first: EventEncoding, second: EventEncoding) -> list[float]:
    if not first.words or not second.words:
        return [np.nan] * 8
    matches = first.word_vectors @ second.word_vectors.T
    return [
        float(first.mean_vector @ second.mean_vector),
        matches.max(),
        matches.max(axis=0).mean(),
        matches.max(axis=1).mean(),
        matches.mean(),
        np.log1p(len(first.stems & second.stems)),
        _compute_log_length(first),
        _compute_log_length(second),
    ]


def _compute_context_features(
    first: EventEncoding,
    second: EventEncoding,
    alternatives: list[EventEncoding],
    intervening_events: list[EventEncoding],
) -> list[float]:
    """Compare the other events with the cause, and measure how well they bridge it to the
    effect.
    """
    if not first.words or not second.words:
        return [np.nan] * 9
    vectors = np.stack([alternative.mean_vector for alternative in alternatives])
    to_effect = vectors @ second.mean_vector
    to_cause = [
        float(event.mean_vector @ first.mean_vector)
        for event in (*alternatives, second)
        if event is not first
    ]
    next_encoding = intervening_events[0] if intervening_events else second
    return [
        to_effect.mean(),
        to_effect.max(),
        sum(to_cause) / len(to_cause),
        max(to_cause),
        np.minimum(vectors @ first.mean_vector, to_effect).max(),
        max(
            (float(event.mean_vector @ second.mean_vector) for event in intervening_events),
            default=0,
        ),
        float(next_encoding.mean_vector @ first.mean_vector),
        _compute_log_length(next_encoding),
        sum(map(_compute_log_length, alternatives)) / len(alternatives),
    ]


def _compute_log_length(event: EventEncoding) -> float:
    return float(np.log(min(max(len(event.words), 5), 40)))
