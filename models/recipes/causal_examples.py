"""Builds training examples for the causal network, without structural cues to their labels.

Event sequences are truncated to every length whether or not an unrelated event is inserted, and
e-CARE's pairs take the times of real adjacent events. So neither the times nor the event count
predicts a label.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from random import Random

from sceneproof.causality.features import EventEncoding, build_pair_features, encode_events
from sceneproof.domain.causal import Event
from sceneproof.inference.causal_protocol import EventPair
from sceneproof.inference.roles import Encoder

UNKNOWN_LABEL = -1


class ExampleKind(IntEnum):
    VIDEO = 0  # A labelled pair in its complete sequence.
    TRUNCATED = 1  # A labelled pair in a sequence whose first events are removed.
    RELATED = 2  # Any two events of one sequence.
    UNRELATED = 3  # Events of two sequences, with other events as context.
    UNRELATED_PAIR = 4  # Events of two sequences, without context.
    COMMON_SENSE = 5  # One of e-CARE's sentence pairs.


@dataclass(frozen=True)
class EventSequence:
    events: list[EventEncoding]
    gold_links: list[tuple[int, int, bool]]


@dataclass(frozen=True)
class TrainingExample:
    """An event pair with its labels; a label that is not known is `UNKNOWN_LABEL`."""

    pair_arguments: tuple[
        Sequence[EventEncoding], int, int
    ]  # A sequence, the cause index and the effect index.
    kind: ExampleKind
    related: int = UNKNOWN_LABEL
    causal: int = UNKNOWN_LABEL

    @cached_property
    def pair(self) -> EventPair:
        """Return the network's input features for this example."""
        return build_pair_features(*self.pair_arguments)


def load_sequences(path: Path, encoder: Encoder) -> list[EventSequence]:
    """Read the labelled event sequences in the JSON Lines file `path`, embedded by `encoder`."""
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    events = [Event(id="", **event) for row in rows for event in row["events"]]
    encoded_events = iter(encode_events(events, encoder))
    return [
        EventSequence(
            [next(encoded_events) for _ in row["events"]],
            [(link["cause"], link["effect"], link["causal"]) for link in row["gold"]],
        )
        for row in rows
    ]


def generate_video_examples(
    sequences: Sequence[EventSequence], rng: Random
) -> Iterator[TrainingExample]:
    """Yield the labelled pairs of `sequences`, and related and unrelated pairs sampled by `rng`."""
    for sequence in sequences:
        for cause_index, effect_index, is_causal in sequence.gold_links:
            yield TrainingExample(
                (sequence.events, cause_index, effect_index), ExampleKind.VIDEO, True, is_causal
            )
            start_index = rng.choice([cause_index, rng.randint(0, cause_index)])
            events = sequence.events[start_index:]
            yield TrainingExample(
                (events, cause_index - start_index, effect_index - start_index),
                ExampleKind.TRUNCATED,
                True,
                is_causal,
            )
        for _ in range(8):
            event_count = rng.choice([2, rng.randint(3, len(sequence.events))])
            events = _sample_window(sequence, event_count, rng)
            cause_index = rng.choice([event_count - 2, rng.randrange(event_count - 1)])
            yield TrainingExample(
                (list(events), cause_index, event_count - 1), ExampleKind.RELATED, True
            )
            other_sequences = [
                other_sequence
                for other_sequence in sequences
                if other_sequence is not sequence
                and len(other_sequence.events) >= min(event_count, 5)
            ]
            for replaced_indexes in rng.choice(
                _list_replacement_patterns(cause_index, event_count, rng)
            ):
                unrelated_events = _sample_window(
                    rng.choice(other_sequences), len(replaced_indexes), rng
                )
                for index, unrelated_event in zip(
                    reversed(replaced_indexes), reversed(unrelated_events), strict=False
                ):
                    events[index] = _copy_times(events[index], unrelated_event)
            kind = ExampleKind.UNRELATED_PAIR if event_count == 2 else ExampleKind.UNRELATED
            yield TrainingExample((events, cause_index, event_count - 1), kind, False)


def generate_sentence_examples(
    rows: Sequence[EventSequence], videos: Sequence[EventSequence], rng: Random
) -> Iterator[tuple[TrainingExample, TrainingExample]]:
    """Yield a causal and a non-causal example for each two e-CARE `rows`, timed like `videos`."""
    for row_pair in zip(rows[::2], rows[1::2], strict=True):
        timed_events = _sample_window(rng.choice(videos), 2, rng)
        positive, negative = (
            (list(map(_copy_times, timed_events, row.events)), 0, 1)
            for row in sorted(row_pair, key=lambda row: not row.gold_links[0][2])
        )
        yield (
            TrainingExample(positive, ExampleKind.COMMON_SENSE, True, True),
            TrainingExample(negative, ExampleKind.COMMON_SENSE, causal=False),
        )


def _list_replacement_patterns(
    cause_index: int, length: int, rng: Random
) -> list[list[Sequence[int]]]:
    """Return index groups to replace: the cause alone, all events after a boundary, or each
    event.
    """
    boundary = rng.randint(cause_index + 1, length - 1)
    return [[[cause_index]], [range(boundary, length)], [[index] for index in range(length)]]


def _sample_window(sequence: EventSequence, length: int, rng: Random) -> list[EventEncoding]:
    start = rng.randint(0, max(0, len(sequence.events) - length))
    return sequence.events[start : start + length]


def _copy_times(timed_event: EventEncoding, event: EventEncoding) -> EventEncoding:
    return replace(event, start=timed_event.start, end=timed_event.end)
