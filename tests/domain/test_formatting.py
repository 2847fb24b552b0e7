from dataclasses import replace

import pytest

from sceneproof.domain import formatting, verdict_reasons
from sceneproof.domain.explanation import Outcome, Query
from sceneproof.domain.proof import Candidate, Relation, Step, Verdict
from tests.drawing.examples import FRAME, REPLY, WARNING, build_proof

SUPPORTED_STEP = Step("It rains.", Verdict.SUPPORTED, 0.9)
UNPROVEN_STEP = Step("It snows.", Verdict.UNPROVEN, 0.3)
CONTRADICTED_STEP = Step("It hails.", Verdict.CONTRADICTED, 0.1)


def build_parent_step(verdict, relation, *children):
    return Step("The whole.", verdict, relation=relation, children=children)


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        (WARNING, "according to Ida at 0:00"),
        (replace(WARNING, start=None, end=None), "according to Ida in line 1"),
        (REPLY, "heard at 0:02 (machine-transcribed)"),
        (replace(FRAME, start=72, by_user=True), "seen at 1:12 (set by the user)"),
    ],
)
def test_evidence_description_states_modality_and_location(evidence, expected):
    assert formatting.describe_evidence(evidence) == expected


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (build_proof(), "(assuming: Omar speaks the line at 0:02)."),
        (build_proof().get_step((1, 1)), "is supported, as set by the user."),
        (
            replace(UNPROVEN_STEP, evidence=(FRAME,)),
            "the closest evidence, seen at 0:01, is not enough.",
        ),
        (
            replace(CONTRADICTED_STEP, evidence=(FRAME,)),
            "there is evidence against it, seen at 0:01.",
        ),
        (
            build_parent_step(Verdict.UNPROVEN, Relation.AND, SUPPORTED_STEP, UNPROVEN_STEP),
            "its part “It snows” is unproven.",
        ),
        (
            build_parent_step(Verdict.UNPROVEN, Relation.BEFORE, SUPPORTED_STEP, SUPPORTED_STEP),
            "comes before the second.",
        ),
        (
            build_parent_step(Verdict.CONTRADICTED, Relation.NOT, SUPPORTED_STEP),
            "“It rains”, is supported.",
        ),
        (replace(SUPPORTED_STEP, pending=True), "“It rains” is being checked."),
    ],
)
def test_step_description_states_reason_for_verdict(step, expected):
    assert verdict_reasons.describe_step(step).endswith(expected)


def test_find_failing_step_returns_step_that_determines_verdict():
    assert formatting.find_failing_step(build_proof()) is None
    assert formatting.find_failing_step(
        build_parent_step(Verdict.CONTRADICTED, Relation.AND, UNPROVEN_STEP, CONTRADICTED_STEP)
    ) == (1,)
    assert (
        formatting.find_failing_step(
            build_parent_step(Verdict.UNPROVEN, Relation.BEFORE, SUPPORTED_STEP, SUPPORTED_STEP)
        )
        == ()
    )


def test_unproven_answer_is_labelled_best_guess():
    outcome = Outcome(Query("What falls?"), (Candidate("snow", 0.4, UNPROVEN_STEP),), 0)
    assert formatting.describe_outcome(outcome) == "Best guess: snow"


def test_only_exact_zero_and_one_format_as_0_and_100_percent():
    assert [formatting.format_percent(probability) for probability in (0, 0.001, 0.999, 1)] == [
        "0%",
        "1%",
        "99%",
        "100%",
    ]


def test_reasoning_omits_what_the_card_shows():
    step = replace(SUPPORTED_STEP, rationale="Seen at 0:01.", evidence=(FRAME,))
    assert verdict_reasons.describe_reasoning(step) == ""
    assert verdict_reasons.describe_reasoning(replace(step, evidence=(WARNING,))) == "Seen at 0:01."
    assert verdict_reasons.describe_reasoning(replace(UNPROVEN_STEP, rationale="No line.")) == ""
