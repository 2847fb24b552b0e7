"""Corrections, codes and new arguments share one undo log."""

import pytest

from sceneproof.service.corrections.undo_stack import UndoStack
from sceneproof.service.workspace import Workspace
from tests.service.sample_clip import write_subtitles
from tests.store.test_formats import FORMATS, restore_library


@pytest.fixture
def session(workspace, tmp_path):
    return workspace.open(write_subtitles(tmp_path / "ferry.srt"))


def undo_all(undo_stack):
    labels = []
    while label := undo_stack.undo_label:
        labels.append(label)
        undo_stack.undo()
    return labels


def test_all_edit_types_are_undone_in_order_and_redone_after_restart(workspace, session):
    root = session.argue("The ferry sank.")
    workspace.codes.apply("Wreck", session, range(1))
    session.edit.add_step(root, "It hit the rocks.")
    expected = session.explanations()
    assert undo_all(UndoStack(session.handle)) == ["Add step", "Code as Wreck", "Start an argument"]
    assert (session.explanations(), workspace.codes.codings()) == ((), ())
    with Workspace(workspace.home) as restarted_workspace:
        reopened_session = restarted_workspace.reopen(session.id)
        for _ in range(3):
            UndoStack(reopened_session.handle).redo()
        assert reopened_session.explanations() == expected
        assert len(restarted_workspace.codes.codings()) == 1


def test_redo_applies_most_recently_undone_edit(workspace, session):
    undo_stack = UndoStack(session.handle)
    session.edit.add_person("Cleo")
    undo_stack.undo()
    workspace.codes.add("Wreck")
    undo_stack.undo()
    assert undo_stack.redo_label == "Add the code Wreck"


def test_editor_undo_and_code_undo_are_scoped_to_their_edit_types(workspace, session):
    workspace.codes.add("Weather")
    session.edit.add_person("Cleo")
    workspace.codes.add("Wreck")
    session.argue("The ferry sank.")
    workspace.codes.undo()
    assert undo_all(session.edit) == ["Add Cleo to the cast"]
    assert [code.name for code in workspace.codes.book()] == ["Weather"]
    assert len(session.explanations()) == 1


def test_deleting_argument_removes_its_undo_entries(session):
    session.delete_explanation(session.argue("Confidential.").explanation)
    assert UndoStack(session.handle).undo_label is None
    with session.handle.library.file.begin_read() as db:
        assert db.table("corrections").count == 0


def test_migration_merges_undo_logs_in_chronological_order(home):
    restore_library(FORMATS / "add_codes_and_collections", home)
    with Workspace(home) as workspace:
        undo_stack = UndoStack(workspace.session(workspace.clips()[0].id).handle)
        assert undo_stack.redo_label == "Reject step"
        labels = undo_all(undo_stack)
        assert labels[3:7] == ["Code as Warning", "Add the code Mishap", "Pin lines", "Add step"]
        assert len(labels) == 15
