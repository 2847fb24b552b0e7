"""An invented proof and causal graph with every kind of step, evidence and link."""

from sceneproof.domain.causal import CausalGraph, Event, Link
from sceneproof.domain.proof import (
    Assumption,
    Box,
    Evidence,
    EvidenceKind,
    Quality,
    Rejection,
    Relation,
    Step,
    Verdict,
)

BOXES = (Box("person", 0.98, 0.2, 0.2, 0.45, 0.95), Box("kettle", 0.9, 0.55, 0.4, 0.8, 0.8))
WARNING = Evidence(EvidenceKind.LINE, 0.5, 1.5, "That kettle has been on for ages.", 0, "Ida")
REPLY = Evidence(
    EvidenceKind.LINE, 2.0, 3.0, "I'll get a cloth before it reaches the floor.", 1, machine=True
)
FRAME = Evidence(EvidenceKind.FRAME, 1.6, 1.6, "a kettle boils over", boxes=BOXES)
SPEAKER = Assumption("Omar speaks the line at 0:02", "Omar", (1,))


def build_proof():
    """Return a three-level proof with line, frame and user-set leaves."""
    warning_step = Step(
        "Ida mentions the kettle.", Verdict.SUPPORTED, 0.97, evidence=(WARNING,), given=True
    )
    boiling_step = Step(
        "A kettle boils over.",
        Verdict.SUPPORTED,
        0.88,
        "The frame shows it.",
        evidence=(FRAME,),
        quality=Quality(0.9),
    )
    offer_step = Step(
        "Omar offers to fetch a cloth.",
        Verdict.CONDITIONAL,
        0.81,
        assumes=(SPEAKER,),
        evidence=(REPLY,),
        rejected=(Rejection("Omar mops the floor.", "the lines do not say so", (REPLY,)),),
    )
    user_step = Step(
        "Ida stays at the table.",
        Verdict.SUPPORTED,
        1.0,
        by_user=True,
        note="Clear from the audio.",
    )
    before_step = Step(
        "Ida mentions the kettle before it boils over.",
        Verdict.SUPPORTED,
        0.85,
        relation=Relation.BEFORE,
        children=(warning_step, boiling_step),
    )
    while_step = Step(
        "Omar offers to fetch a cloth while Ida stays at the table.",
        Verdict.CONDITIONAL,
        0.8,
        assumes=(SPEAKER,),
        relation=Relation.WHILE,
        children=(offer_step, user_step),
    )
    return Step(
        "Ida mentions the kettle before it boils over, and Omar offers to fetch a cloth.",
        Verdict.CONDITIONAL,
        0.72,
        assumes=(SPEAKER,),
        relation=Relation.AND,
        children=(before_step, while_step),
    )


def build_graph():
    """Return a causal graph of six events."""
    texts = (
        "Omar puts the kettle on.",
        "Ida says: “That kettle has been on for ages.”",
        "The kettle boils over.",
        "A cat crosses the room.",
        "Water runs across the counter.",
        "Omar fetches a cloth.",
    )
    events = tuple(
        Event(
            f"e{index}",
            index * 0.6,
            index * 0.6 + 0.9,
            text,
            index * 0.6,
            BOXES,
            by_user=index == 4,
        )
        for index, text in enumerate(texts)
    )
    links = (
        Link("e0", "e1", 0.66, True, "Ida speaks up because the kettle is on."),
        Link("e0", "e2", 0.91, True, "The kettle boils over because it was put on.", ("kettle",)),
        Link("e1", "e5", 0.55, True),
        Link("e2", "e3", 0.2, False),
        Link("e2", "e4", 0.4, True, by_user=True),
        Link("e4", "e5", 0.83, True),
    )
    return CausalGraph(events, links)
