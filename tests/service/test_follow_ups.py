import pytest

from sceneproof.domain.errors import InputError, UnclearQuestion
from sceneproof.domain.settings import PRESETS, Preset
from sceneproof.service.workspace import Workspace
from tests.follow_up_models import create_follow_up_models

FIRST_QUESTION = "What hit the rocks?", ["the ferry", "the lamp"]


@pytest.fixture
def workspace(home):
    with Workspace(home, create_follow_up_models) as open_workspace:
        yield open_workspace


def test_follow_up_stores_resolved_and_original_text(session):
    first_explanation = session.ask(*FIRST_QUESTION).result()
    follow_up = session.check("THAT hit the rocks.", after=first_explanation.id).result()
    query = follow_up.outcome.query
    assert (query.text, query.typed) == ("the ferry hit the rocks.", "THAT hit the rocks.")
    assert (follow_up.outcome.proof.verdict, first_explanation.outcome.query.typed) == (
        "supported",
        "",
    )

    session.delete_explanation(first_explanation.id)
    assert session.run_again(follow_up.id).result().outcome == follow_up.outcome


def test_follow_up_resolves_against_user_answer(session):
    first_explanation = session.ask(*FIRST_QUESTION).result()
    session.edit.write_answer(first_explanation.id, "a boat")
    follow_up = session.ask("Did THAT sink?", after=first_explanation.id).result()
    assert follow_up.outcome.query.text == "Did a boat sink?"


def test_follow_up_can_reference_pending_task(session):
    follow_up = session.ask("Did THAT sink?", after=session.ask(*FIRST_QUESTION))
    assert follow_up.result().outcome.query.text == "Did the ferry sink?"


def test_unresolvable_reference_raises_and_stores_no_explanation(session):
    original_explanations = session.explanations()
    with pytest.raises(UnclearQuestion, match="Say what “THAT” refers to"):
        session.ask("Did THAT sink?").result()
    with pytest.raises(InputError, match="no explanation 'other'"):
        session.ask("Did THAT sink?", after="other")
    assert session.explanations() == original_explanations


def test_searches_paper_preset_and_verbatim_questions_skip_resolution(session):
    tasks = (
        session.find("THAT"),
        session.check("THAT", settings=PRESETS[Preset.PAPER]),
        session.ask("Did THAT?", verbatim=True),
    )
    assert [task.result().outcome.query.text for task in tasks] == ["THAT", "THAT", "Did THAT?"]
