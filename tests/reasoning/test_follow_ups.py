import pytest

from sceneproof.domain.errors import InputError
from sceneproof.reasoning.reasoner import Reference
from sceneproof.service.sample import load_sample
from sceneproof.service.workspace import Workspace
from tests.proving.fake_models import FakeModels, ask_question, create_clip, create_prover

DIALOGUE = create_clip("Bob: I sold the boat.", "Ann: I bought a tractor.")
PROVED_OUTCOME = ask_question("What did Bob sold?", ["the boat", "a horse"], DIALOGUE)
UNPROVEN_OUTCOME = ask_question("What did Bob paint?", ["a fence", "a horse"], DIALOGUE)


def resolve_follow_up(text, previous, reference, reply=None):
    models = FakeModels(reference=Reference(reference), follow_up=reply)
    return create_prover(DIALOGUE, None, models).resolve_follow_up(text, previous)


def test_follow_up_is_resolved_from_previous_outcome():
    resolved_text = "Why did Bob sell the boat?"
    assert resolve_follow_up("Why?", PROVED_OUTCOME, "event", resolved_text) == resolved_text


def test_self_contained_question_is_unchanged():
    assert (
        resolve_follow_up("Who is Ann?", PROVED_OUTCOME, "nothing", "Who is Bob?") == "Who is Ann?"
    )


@pytest.mark.parametrize(
    ("previous", "reply"),
    [
        (None, "Why did Bob sell the boat?"),
        (PROVED_OUTCOME, None),
        (PROVED_OUTCOME, "Why did Bob sell the house?"),
        (PROVED_OUTCOME, "Why did Bob not sell the boat?"),
        (UNPROVEN_OUTCOME, "Why did Bob paint a fence?"),
    ],
    ids=["nothing earlier", "no match", "invents", "denies", "builds on a guess"],
)
def test_unresolvable_reference_raises_input_error(previous, reply):
    with pytest.raises(InputError, match="Say more"):
        resolve_follow_up("Why is that?", previous, "event", reply)


def test_person_pronoun_does_not_require_previous_question():
    assert resolve_follow_up("What did she buy?", None, "person") == "What did she buy?"


@pytest.mark.models
def test_real_models_resolve_follow_up(home):
    with Workspace(home) as workspace:
        session = workspace.open(load_sample().video.with_suffix(".srt"))
        first_explanation = session.ask("Who will sweep the floor?").result()
        follow_up_outcome = (
            session.ask("and what will he buy", after=first_explanation.id).result().outcome
        )
        with pytest.raises(InputError, match="Say more"):
            session.ask("and what does she do after that").result()
    assert "Ben" in follow_up_outcome.query.text
    assert "vase" in follow_up_outcome.answer
