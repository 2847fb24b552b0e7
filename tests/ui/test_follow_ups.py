from dataclasses import replace

import pytest

from sceneproof.service.workspace import Workspace
from sceneproof.ui.commands import Command
from tests.follow_up_models import create_follow_up_models
from tests.ui import stored_results


@pytest.fixture
def workspace(home):
    with Workspace(home, create_follow_up_models) as open_workspace:
        yield open_workspace


def submit_question(driver, text):
    driver.trigger_command(Command.ASK)
    driver.type_text(text)
    driver.press_keys("Return")


def test_resolved_follow_up_is_displayed_and_editable(window_with_proof):
    panel = window_with_proof.dock_layout.query_panel
    submit_question(window_with_proof, "Did someone buy THAT?")
    expected_text = "“Did someone buy THAT?” was understood as\nDid someone buy Glue?"
    assert expected_text in window_with_proof.get_visible_text(panel.answer_page)

    window_with_proof.click_button("Edit", panel.answer_page)
    window_with_proof.press_keys("Backspace")
    window_with_proof.type_text(" or milk?")
    window_with_proof.press_keys("Return")
    assert [entry.title for entry in panel.history.entries[:2]] == [
        "Did someone buy Glue or milk?",
        "Did someone buy Glue?",
    ]
    assert "understood" not in window_with_proof.get_visible_text(panel.answer_page)


def test_rejected_follow_up_keeps_the_displayed_explanation(window_with_clip):
    outcome = stored_results.build_glue_outcome(window_with_clip.clip_state.clip)
    window_with_clip.store_result(replace(outcome, declined=True))
    window_with_clip.store_result(outcome)
    window_with_clip.click_row(window_with_clip.dock_layout.query_panel.history, 1)
    submit_question(window_with_clip, "Did someone buy THAT?")
    assert window_with_clip.selection.outcome.declined


def test_unresolved_reference_restores_the_query_with_an_error(window_with_clip):
    query_form = window_with_clip.dock_layout.query_panel.form
    submit_question(window_with_clip, "Did someone buy THAT?")
    assert "Say what “THAT” refers to." in window_with_clip.get_visible_text(query_form)
    assert (query_form.text.toPlainText(), query_form.text.hasFocus()) == (
        "Did someone buy THAT?",
        True,
    )
    assert (window_with_clip.clip_state.explanations, window_with_clip.selection.outcome) == (
        (),
        None,
    )
