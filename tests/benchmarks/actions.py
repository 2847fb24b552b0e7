"""Measure seen events and claims of order against timed labels.

    python -m tests.benchmarks.actions events|order|scripted timed-actions.jsonl ID_PREFIX CACHE

`events` prints the events from the states beside the labels. `order` checks a claim, and its
reverse, for each two labels of which one ends before the other starts. `scripted` gives the labels
to a multi-frame model, and so measures what the pipeline loses.
"""

import json
import sys
from collections import Counter
from dataclasses import replace
from itertools import permutations
from pathlib import Path

from sceneproof.causality.context import AnalysisContext
from sceneproof.causality.event_merging import merge_seen_events
from sceneproof.causality.events import EventExtractor
from sceneproof.causality.state_events import extract_state_events
from sceneproof.domain.clip import Span
from sceneproof.domain.explanation import Query
from sceneproof.domain.job import run_to_completion
from sceneproof.domain.settings import Settings
from sceneproof.media.source import open_source
from sceneproof.proving.event_prover import EventProver
from sceneproof.proving.prover import Prover
from sceneproof.service.worker.jobs import Snapshot, create_search_context
from sceneproof.service.worker.resources import Resources
from tests.benchmarks.labelled_vision import LabelledVisionModels, is_found, is_timely
from tests.proving.fake_models import build_search_context

MIN_LABEL_SECONDS = 0.999
# A change also shows the posture in which it ends.
FINAL_POSTURES = {
    "A person stands up.": "A person is standing.",
    "A person sits down.": "A person is sitting.",
    "A person sits up.": "A person is sitting.",
    "A person lies down.": "A person is lying down.",
}


def create_analysis_context(search):
    shared_dependencies = search.models, search.prompts, search.reasoner, search.verifier
    return AnalysisContext(*shared_dependencies, search.clip, search.index, EventProver(search))


def filter_long_labels(labels):
    return [label for label in labels if label["end"] - label["start"] >= MIN_LABEL_SECONDS]


def measure_events(search, labels):
    """Count the labels that an event matches. An unlabelled event may still be true."""
    context = create_analysis_context(search)
    events = run_to_completion(extract_state_events(context, Span(0, search.clip.duration)))
    matched_labels, counts = [], Counter(labels=len(filter_long_labels(labels)))
    for event in merge_seen_events(context, events, []):
        sentence = event.proof.evidence[0].text
        matches = [
            label
            for label in labels
            if label["text"] in (sentence, FINAL_POSTURES.get(sentence)) and is_timely(label, event)
        ]
        matched_labels += matches
        counts.update(events=1, labelled_events=bool(matches))
        print(f"  {'+' if matches else '?'} {event.start:.1f}-{event.end:.1f} {event.text}")
    for label in filter_long_labels(labels):
        counts["found_labels"] += label in matched_labels
        if label not in matched_labels:
            print(f"  missed {label['start']}-{label['end']} {label['text']}")
    return counts


def measure_order(search, labels):
    """Count the proofs of true and of reversed claims. A pair in both orders is left out."""
    counts = Counter()
    pairs = {
        (first["text"], second["text"])
        for first, second in permutations(filter_long_labels(labels), 2)
        if first["end"] <= second["start"]
        and not any(
            (earlier["text"], later["text"]) == (second["text"], first["text"])
            and earlier["start"] < later["end"]
            for earlier, later in permutations(labels, 2)
        )
    }
    for pair in sorted(pair for pair in pairs if pair[0] != pair[1]):
        for name, (first, second) in (("true", pair), ("reversed", pair[::-1])):
            claim = f"{first[:-1]} before {second.replace('A person', 'the person')}"
            outcome = run_to_completion(Prover(search).answer_query(Query(claim, is_claim=True)))
            counts.update({name: 1, f"{name}_proved": outcome.proof.verdict.holds})
            print(f"  {name}: {claim} {outcome.proof.verdict}: {outcome.proof.rationale}")
    return counts


def measure_scripted(search, labels):
    """Count the labels that reach the graph."""
    models, duration = LabelledVisionModels(labels), search.clip.duration
    context = create_analysis_context(
        build_search_context(search.clip, search.index.footage, models)
    )
    extractor = EventExtractor(context, is_timed=True)
    events = run_to_completion(extractor.extract_events_from_frames(Span(0, duration)))
    return Counter(
        labels=len(labels), found_labels=sum(is_found(label, events) for label in labels)
    )


MEASURES = {"events": measure_events, "order": measure_order, "scripted": measure_scripted}

if __name__ == "__main__":
    measure_name, set_name, id_prefix, cache_directory = sys.argv[1:]
    resources, totals = Resources(Path(cache_directory)), Counter()
    for row in map(json.loads, Path(set_name).read_text().splitlines()):
        if row["id"].startswith(id_prefix):
            print(row["id"])
            clip = replace(open_source(Path(set_name).parent / row["video"]).clip, lines=())
            search = create_search_context(resources, Snapshot(clip, Settings()))
            totals.update(MEASURES[measure_name](search, row["gold"]))
    print(dict(totals))
