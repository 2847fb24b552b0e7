"""Prebuilt results to store in a library, so that the window can be tested without a search."""

import secrets
import time

from sceneproof.domain.causal import CausalGraph, Event, Link
from sceneproof.domain.explanation import Explanation, ModelVersion, Outcome, Query
from sceneproof.domain.library import Topic
from sceneproof.domain.proof import (
    Assumption,
    Box,
    Candidate,
    Evidence,
    EvidenceKind,
    Quality,
    Rejection,
    Relation,
    Step,
    Verdict,
    create_line_evidence,
)
from sceneproof.domain.settings import Settings
from sceneproof.service.causes import store_analysis
from sceneproof.service.worker.jobs import Snapshot
from sceneproof.store import explanations

SUBTITLES = """1
00:00:00,400 --> 00:00:01,200
Mia: The dog broke the vase.

2
00:00:01,400 --> 00:00:02,200
I will buy glue.

3
00:00:02,400 --> 00:00:03,200
Mia: Thank you.
"""
DOG_BOX = Box("dog", 0.98, 0.2, 0.4, 0.5, 0.9)
SPEAKER_ASSUMPTION = Assumption("Ben is speaking", "Ben", (1,))


def build_glue_outcome(clip):
    """Return an outcome for `clip` that cites a frame and a line whose speaker is assumed."""
    frame_evidence = Evidence(EvidenceKind.FRAME, 3.6, 3.6, "A dog in a room", boxes=(DOG_BOX,))
    dog_step = Step("A dog is in the room", Verdict.SUPPORTED, 0.97, evidence=(frame_evidence,))
    glue_step = Step(
        "Ben will buy glue",
        Verdict.CONDITIONAL,
        0.9,
        assumes=(SPEAKER_ASSUMPTION,),
        evidence=(create_line_evidence(clip, 1),),
        rejected=(
            Rejection(
                "Ben is thankful", "the lines do not say so", (create_line_evidence(clip, 2),)
            ),
        ),
        quality=Quality(0.8),
    )
    milk_step = Step(
        "Ben will buy milk", Verdict.UNPROVEN, 0.1, evidence=(create_line_evidence(clip, 1),)
    )

    def build_conjunction(item_name, second_step):
        return Step(
            f"Ben will buy {item_name} while a dog is in the room",
            second_step.verdict,
            second_step.probability,
            assumes=second_step.assumes,
            relation=Relation.AND,
            children=(dog_step, second_step),
            quality=Quality(0.9, 0.8, 0.7, 0.6),
        )

    candidates = (
        Candidate("Milk", 0.1, build_conjunction("milk", milk_step)),
        Candidate("Glue", 0.9, build_conjunction("glue", glue_step)),
    )
    return Outcome(Query("What will Ben buy?", ("Milk", "Glue")), candidates, 1, judge="tiny-judge")


def build_causal_graph():
    """Return a graph of three events, with two causal links and one rejected pair."""
    events = (
        Event("run", 0.0, 1.0, "A dog runs", 0.4, (DOG_BOX,)),
        Event("fall", 1.2, 2.2, "A vase falls", 1.6),
        Event("thanks", 2.4, 3.2, "Mia says thanks", 2.8, lines=(2,)),
    )
    links = (
        Link("run", "fall", 0.9, True, "The vase falls because a dog runs.", ("runs",), ("dog",)),
        Link("fall", "thanks", 0.6, True),
        Link("run", "thanks", 0.2, False, words=("thanks",)),
    )
    return CausalGraph(events, links, revision="story")


def store_result(session, result):
    """Store `result`, an outcome or a causal graph, with the clip of `session`."""
    handle, snapshot = session.handle, Snapshot(session.clip, Settings(), None, ())
    if isinstance(result, CausalGraph):
        model_version = ModelVersion("causal", "test", "1")
        return store_analysis(handle, snapshot, time.monotonic(), result, model_version)
    explanation = Explanation(
        secrets.token_hex(5), result, handle.build_provenance(snapshot, time.monotonic())
    )
    handle.write_clip(
        Topic.EXPLANATIONS | Topic.LIBRARY,
        lambda db: explanations.save_explanation(db, explanation),
    )
    return explanation
