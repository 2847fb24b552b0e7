"""A corrected explanation reads alike under a later release's rules for joining verdicts."""

import json
from dataclasses import replace

import pytest

from sceneproof.domain.library import StepRef
from sceneproof.domain.proof import Verdict
from sceneproof.proving import propagation
from sceneproof.service.corrections import outcomes
from sceneproof.service.workspace import Workspace
from tests.service.sample_clip import CLEO_SPEAKS, write_subtitles
from tests.store.test_formats import FORMATS, restore_library

FERRY_STEP, FIRE_STEP = StepRef("proof", 0, (0,)), StepRef("proof", 0, (1,))


@pytest.fixture
def change_rules(monkeypatch):
    """Return a function after whose call every joined step is unproven."""

    def join_as_unproven(step):
        return replace(step, verdict=Verdict.UNPROVEN, probability=0.1, assumes=())

    return lambda: monkeypatch.setattr(
        propagation, propagation.join_children.__name__, join_as_unproven
    )


def read_outcome(home):
    with Workspace(home) as workspace:
        return workspace.reopen("proof").explanation("proof").outcome


def test_corrected_verdict_retains_assumptions_after_rule_change(workspace, session, change_rules):
    session.edit.accept_step(FERRY_STEP)
    expected = session.explanation("proof").outcome
    assert (expected.proof.verdict, expected.proof.assumes) == (Verdict.CONDITIONAL, (CLEO_SPEAKS,))
    change_rules()
    assert read_outcome(workspace.home) == expected


def test_verdict_updated_by_line_correction_is_stored(workspace, session, change_rules):
    session.edit.name_speaker([3], "Cleo")
    change_rules()
    assert read_outcome(workspace.home).proof.verdict is Verdict.SUPPORTED


def test_undo_and_note_retain_stored_verdicts_and_new_verdict_uses_current_rules(
    workspace, session, change_rules
):
    session.edit.accept_step(FERRY_STEP)
    session.edit.reject_step(FIRE_STEP)
    change_rules()
    session.edit.undo()
    session.edit.note(FIRE_STEP, "Check the speaker.")
    assert read_outcome(workspace.home).proof.verdict is Verdict.CONDITIONAL
    session.edit.accept_step(FIRE_STEP)
    assert read_outcome(workspace.home).proof.verdict is Verdict.UNPROVEN


@pytest.mark.parametrize("has_stored_outcomes", [True, False])
def test_import_preserves_verdicts(workspace, session, change_rules, tmp_path, has_stored_outcomes):
    session.edit.accept_step(FERRY_STEP)
    expected = session.explanation("proof").outcome
    export_path = workspace.export(session.id, tmp_path / "ferry.json").result()
    document = json.loads(export_path.read_bytes())
    assert document["dossier"]["stored"]["outcomes"]
    if not has_stored_outcomes:
        del document["dossier"]["stored"]["outcomes"]
        export_path.write_text(json.dumps(document | {"version": 2}))
    change_rules()
    with Workspace(tmp_path / "other") as other_workspace:
        other_workspace.import_file(export_path)
    assert read_outcome(tmp_path / "other") == expected


def test_export_excludes_outcomes_of_undone_edits(workspace, session, tmp_path):
    session.edit.note(FERRY_STEP, "Confidential")
    session.edit.undo()
    export_path = workspace.export(session.id, tmp_path / "ferry.json").result()
    assert b"Confidential" not in export_path.read_bytes()


def test_deleting_explanation_deletes_its_outcomes(session):
    def count_outcomes():
        with session.handle.library.file.begin_read() as db:
            return db.table("corrected_outcomes").count

    session.edit.accept_step(FERRY_STEP)
    assert count_outcomes() == 1
    session.delete_explanation("proof")
    assert count_outcomes() == 0


@pytest.mark.parametrize("format_name", ["create_library", "add_codes_and_collections"])
def test_migration_stores_every_corrected_outcome(format_name, home):
    restore_library(FORMATS / format_name, home)
    Workspace(home).close()
    with Workspace(home) as workspace:
        view = workspace.session(workspace.clips()[0].id).handle.get_view()
        assert view.outcomes
        assert view.outcomes.items() <= view.records.outcomes.items()


def test_stored_outcome_keys_are_stable(home):
    restore_library(FORMATS / "create_library", home)
    with Workspace(home) as workspace:
        view = workspace.session(workspace.clips()[0].id).handle.get_view()
        assert sorted(view.outcomes) == ["14eec9bb1ceec673"]


def test_editing_argument_does_not_replay_other_explanations(workspace, tmp_path, monkeypatch):
    session = workspace.open(write_subtitles(tmp_path / "ferry.srt"))
    for number in range(3):
        session.edit.add_step(session.argue(f"Claim {number}."), "A reason.")
    replayed_ids = set()
    initialize = outcomes.OutcomeReplay.__init__

    def record_replay(replay, explanation, *arguments):
        replayed_ids.add(explanation.id)
        initialize(replay, explanation, *arguments)

    monkeypatch.setattr(outcomes.OutcomeReplay, "__init__", record_replay)
    root = session.argue("The last claim.")
    session.edit.add_step(root, "A reason.")
    assert len(session.explanation(root.explanation).outcome.proof.children) == 1
    assert replayed_ids == {root.explanation}
