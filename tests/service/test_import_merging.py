"""Importing a colleague's export keeps the work of both sides."""

import time
from dataclasses import replace
from itertools import count

import pytest

from sceneproof.domain.library import StepRef
from sceneproof.domain.proof import Verdict
from sceneproof.service.workspace import Workspace
from tests.service.sample_clip import LINES, write_subtitles


@pytest.fixture
def transfer(session, tmp_path):
    """A function that exports the clip from one workspace into another, and returns conflicts."""
    numbers = count()

    def transfer(source, destination):
        conflicts = []
        path = source.export(session.id, tmp_path / f"{next(numbers)}.json").result()
        destination.import_file(path, conflicts.append)
        return conflicts

    return transfer


@pytest.fixture
def colleague(workspace, session, transfer, tmp_path):
    workspace.codes.add("Sea", memo="Water.")
    workspace.codes.apply("Sea", session, range(1), memo="First reading.")
    with Workspace(tmp_path / "colleague") as colleague_workspace:
        transfer(workspace, colleague_workspace)
        yield colleague_workspace


def edit_text(session, text):
    time.sleep(0.002)  # The log's times have millisecond resolution.
    session.edit.edit_line(0, replace(session.clip.lines[0], text=text))


def test_newer_correction_takes_precedence_in_both_libraries(
    workspace, session, colleague, transfer
):
    colleague_session = colleague.session(session.id)
    edit_text(colleague_session, "Older text.")
    edit_text(session, "Newer text.")
    (conflict,) = transfer(colleague, workspace)
    assert (conflict.subject, conflict.local, conflict.imported) == (
        "The text of line 1",
        "Newer text.",
        "Older text.",
    )
    assert conflict.resolution.startswith("The library’s is newer")
    assert transfer(colleague, workspace) == transfer(workspace, colleague) == []
    assert session.clip.lines[0].text == colleague_session.clip.lines[0].text == "Newer text."
    session.edit.undo()
    assert session.clip.lines[0].text == "Older text."


def test_newer_text_correction_does_not_revert_rename(workspace, session, colleague, transfer):
    session.edit.rename_person("Ada", "P01")
    edit_text(colleague.session(session.id), "The gale broke it.")
    assert transfer(colleague, workspace) == []
    assert session.clip.lines[0].text_with_speaker == "P01: The gale broke it."


def test_newer_text_correction_does_not_revert_sound_flag(workspace, session, colleague, transfer):
    session.edit.edit_line(0, replace(session.clip.lines[0], sound=True))
    edit_text(colleague.session(session.id), "The gale broke it.")
    assert transfer(colleague, workspace) == []
    assert (session.clip.lines[0].text, session.clip.lines[0].sound) == ("The gale broke it.", True)


def test_older_verdict_does_not_override_newer_verdict(workspace, session, colleague, transfer):
    colleague.session(session.id).edit.reject_step(StepRef("proof", 0, (0,)))
    time.sleep(0.002)
    session.edit.accept_step(StepRef("proof", 0, (0,)))
    (conflict,) = transfer(colleague, workspace)
    assert (conflict.local, conflict.imported) == ("Accept step", "Reject step")
    assert session.explanation("proof").outcome.proof.children[0].verdict is Verdict.SUPPORTED


def test_undone_correction_is_not_reapplied(workspace, session, colleague, transfer):
    edit_text(session, "A mistake.")
    transfer(workspace, colleague)
    session.edit.undo()
    transfer(colleague, workspace)
    assert session.clip.lines[0].text == "The storm broke the lighthouse lamp."


def test_conflicting_memos_are_merged_without_duplicates(workspace, colleague, transfer):
    for target_workspace, memo in ((workspace, "Mine."), (colleague, "Theirs.")):
        target_workspace.codes.edit(replace(target_workspace.codes.get("Sea"), memo=memo))
        target_workspace.codes.note(target_workspace.codes.codings()[0], memo)
    conflicts = transfer(colleague, workspace)
    assert [(conflict.local, conflict.imported) for conflict in conflicts] == [
        ("Mine.", "Theirs.")
    ] * 2
    assert transfer(colleague, workspace) == transfer(workspace, colleague) == []
    for target_workspace in (workspace, colleague):
        assert (
            target_workspace.codes.get("Sea").memo
            == target_workspace.codes.codings()[0].memo
            == "Mine.\n\nTheirs."
        )


def test_import_preserves_locally_changed_values(workspace, colleague, transfer):
    workspace.codes.edit(replace(workspace.codes.get("Sea"), name="Ocean", memo="Rewritten."))
    assert transfer(colleague, workspace) == []
    assert [(code.name, code.memo) for code in workspace.codes.book()] == [("Ocean", "Rewritten.")]


def test_code_rename_conflict_retains_both_codes(workspace, session, colleague, transfer):
    colleague.codes.edit(replace(colleague.codes.get("Sea"), name="Ocean"))
    colleague.codes.apply("Ocean", session.id, range(2, 3))
    (conflict,) = transfer(colleague, workspace)
    assert (conflict.local, conflict.imported) == ("Sea", "Ocean")
    assert transfer(colleague, workspace) == []
    first_lines = {
        code.name: [coding.first_line for coding in workspace.codes.codings(code)]
        for code in workspace.codes.book()
    }
    assert first_lines == {"Ocean": [2], "Sea": [0]}


def test_unused_codes_and_collections_are_imported(workspace, session, colleague, transfer):
    workspace.codes.add("Sea > Unused", memo="For later.")
    workspace.collections.add("Pilot", session.id).result()
    transfer(workspace, colleague)
    assert list(colleague.codes.book()) == list(workspace.codes.book())
    assert colleague.collections.sizes() == {"Pilot": 1}


def test_edited_transcript_and_corrections_remain_current_after_import(
    workspace, session, video, colleague, transfer
):
    session.edit.rename_person("Ada", "P01")
    transfer(workspace, colleague)
    write_subtitles(video.with_suffix(".srt"), (*LINES[:3], "I lit a lamp."))
    expected = workspace.open(video).clip.lines
    assert (expected[0].speaker, expected[3].text) == ("P01", "I lit a lamp.")
    transfer(colleague, workspace)
    assert workspace.session(session.id).clip.lines == expected
    path = workspace.export(session.id, video.with_name("edited.json")).result()
    assert colleague.import_file(path).clip.lines == expected
