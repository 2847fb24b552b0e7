"""A four-line sample clip, with a stored proof and graph for tests to correct."""

import pysubs2

from sceneproof.domain.causal import CausalGraph, Event, Link
from sceneproof.domain.explanation import Explanation, Outcome, Provenance, Query
from sceneproof.domain.library import Topic
from sceneproof.domain.proof import (
    Assumption,
    Candidate,
    Relation,
    Step,
    Verdict,
    create_line_evidence,
)
from sceneproof.domain.records import Analysis
from sceneproof.domain.settings import Settings
from sceneproof.store import explanations, graphs
from sceneproof.store.rows import format_current_time

LINES = (
    "Ada: The storm broke the lighthouse lamp.",
    "Bo: The ferry hit the rocks.",
    "Ada: The crew swam to the beach.",
    "I lit a fire.",
)
CLEO_SPEAKS = Assumption("Cleo is the speaker", "Cleo", (3,))
GRAPH = CausalGraph(
    (
        Event("lamp", 0, 0.5, "The lamp breaks."),
        Event("rocks", 0.6, 1.1, "The ferry hits the rocks."),
        Event("swim", 1.2, 1.7, "The crew swims."),
    ),
    (
        Link("lamp", "rocks", 0.9, True, "It was dark."),
        Link("rocks", "swim", 0.8, True, "The ferry sank."),
        Link("lamp", "swim", 0.2, False),
    ),
    revision="first",
)


def write_subtitles(path, lines=LINES):
    """Write `lines` to the subtitle file `path`, 0.6 s apart, and return `path`."""
    cues = [
        {"start": 0.6 * index, "end": 0.6 * index + 0.5, "text": text}
        for index, text in enumerate(lines)
    ]
    pysubs2.load_from_whisper(cues).save(path)
    return path


def build_leaf(session, claim, index, assumes=()):
    """Return a step that proves `claim` from the line at `index`, given `assumes`."""
    verdict = Verdict.CONDITIONAL if assumes else Verdict.SUPPORTED
    return Step(
        claim, verdict, 0.9, assumes=assumes, evidence=(create_line_evidence(session.clip, index),)
    )


def store_proof(session, proof, name="proof"):
    """Store `proof` in the clip of `session` as the explanation with the ID `name`."""
    outcome = Outcome(Query(proof.claim, is_claim=True), (Candidate(proof.claim, 0.8, proof),), 0)
    provenance = Provenance(
        session.id, session.clip.revision, "0", "test", (), Settings(), format_current_time(), 0
    )
    explanation = Explanation(name, outcome, provenance)
    session.handle.write_clip(
        Topic.EXPLANATIONS, lambda db: explanations.save_explanation(db, explanation)
    )


def store_two_part_proof(session):
    """The ferry hit the rocks (line 1) and Cleo lit a fire (line 3, if Cleo speaks it)."""
    child_steps = (
        build_leaf(session, "The ferry hit the rocks.", 1),
        build_leaf(session, "Cleo lit a fire.", 3, (CLEO_SPEAKS,)),
    )
    claim = "The ferry hit the rocks and Cleo lit a fire."
    store_proof(
        session,
        Step(claim, Verdict.CONDITIONAL, 0.8, "", (CLEO_SPEAKS,), Relation.AND, child_steps),
    )


def store_graph(session, graph=GRAPH):
    """Store `graph` as the causal analysis of the clip of `session`."""
    handle = session.handle
    handle.write_clip(
        Topic.GRAPH,
        lambda db: graphs.save_analysis(db, session.id, handle.transcript, Analysis(graph)),
    )
