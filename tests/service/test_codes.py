import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from sceneproof.domain.clip import Span
from sceneproof.domain.errors import InputError
from sceneproof.domain.library import Topic
from sceneproof.domain.moments import Moment
from sceneproof.domain.proof import EvidenceKind, Verdict
from sceneproof.service.corrections.undo_stack import UndoStack
from sceneproof.service.workspace import Workspace
from tests.service.sample_clip import GRAPH, LINES, write_subtitles


@pytest.fixture
def codes(workspace):
    return workspace.codes


@pytest.fixture
def untimed_session(workspace, tmp_path):
    path = tmp_path / "interview.txt"
    path.write_text("Ann: We lost the boat.\nBob: I was very afraid.\nAnn: So was I, all night.\n")
    return workspace.open(path)


def list_code_paths(codes):
    codebook = codes.book()
    return [codebook.path(code.id) for code in codebook]


def list_coding_ranges(codes, *arguments, **keywords):
    return [
        (coding.start, coding.end, [*coding.lines])
        for coding in codes.codings(*arguments, **keywords)
    ]


def get_code_state(codes):
    return list(codes.book()), codes.codings(), codes.suggestions()


def test_adding_path_creates_ancestor_codes_with_distinct_colours(codes):
    fear_code_id = codes.add(" Feeling>  Fear ", memo="Said or shown")
    codes.add("feeling > Anger", "#AA0000")
    assert list_code_paths(codes) == ["Feeling", "Feeling > Anger", "Feeling > Fear"]
    assert len({code.colour for code in codes.book()}) == 3
    assert codes.get("fear") == fear_code_id
    assert fear_code_id.memo == "Said or shown"
    assert codes.add("caf\udce9").name == "caf?"


def test_ambiguous_code_name_requires_path(codes, session):
    codes.add("Ada > Fear"), codes.add("Bo > Fear")
    with pytest.raises(InputError, match="Say which"):
        codes.apply("Fear", session, range(1))
    assert codes.apply("Bo > Fear", session, range(1))[0].code == codes.get("Bo > Fear").id


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda codes, code: codes.add("A > B"), "already"),
        (lambda codes, code: codes.add("A > "), "empty"),
        (lambda codes, code: codes.add("x" * 121), "120 characters"),
        (lambda codes, code: codes.add(">".join("abcdefghijklm")), "12 deep"),
        (lambda codes, code: codes.add("D", "red"), "colour"),
        (lambda codes, code: codes.edit(replace(code, name="c")), "already"),
        (lambda codes, code: codes.edit(replace(code, name="a>b")), "cannot have"),
        (lambda codes, code: codes.edit(replace(code, parent=codes.get("B").id)), "not under it"),
        (lambda codes, code: codes.edit(replace(code, parent="gone")), "that exists"),
        (lambda codes, code: codes.merge("A", "B"), "under it"),
        (lambda codes, code: codes.delete("Z"), "no code"),
    ],
)
def test_edit_that_would_invalidate_codebook_is_rejected(codes, change, message):
    codes.add("A > B"), codes.add("C")
    original_state = get_code_state(codes)
    with pytest.raises(InputError, match=message):
        change(codes, codes.get("A"))
    assert get_code_state(codes) == original_state


def test_span_lines_and_event_are_coded_in_single_edit(codes, session):
    codes.apply("Wreck", session, Span(0.55, 1.25), range(2, 4), GRAPH.events[0], memo="Why?")
    assert list_coding_ranges(codes) == [(0, 0.5, [0]), (0.55, 1.25, [1]), (1.2, 2.3, [2, 3])]
    assert [coding.text for coding in codes.codings()] == [
        "The lamp breaks.",
        LINES[1],
        f"{LINES[2]}\n{LINES[3]}",
    ]
    assert {coding.memo for coding in codes.codings()} == {"Why?"}
    codes.undo()
    assert get_code_state(codes) == ([], (), ())
    codes.redo()
    assert len(codes.codings("Wreck")) == 3


@pytest.mark.parametrize(
    "target",
    [range(3, 9), range(-1, 1), range(0), Span(2, 1), Span(900, 901), Span(0, float("nan"))],
)
def test_invalid_target_rejects_entire_coding_edit(codes, session, target):
    with pytest.raises(InputError):
        codes.apply("Wreck", session, range(1), target)
    assert get_code_state(codes) == ([], (), ())


def test_duplicate_coding_only_appends_memo(codes, session):
    codes.apply("Wreck", session, range(1), memo="One")
    codes.apply("Wreck", session, range(1), range(1), memo="Two")
    assert [coding.memo for coding in codes.codings()] == ["One\n\nTwo"]


def test_search_results_can_be_coded_in_untimed_transcript(codes, untimed_session):
    moments = untimed_session.find("afraid").result().outcome.moments
    codes.apply("Fear", untimed_session, *moments)
    assert list_coding_ranges(codes) == [(None, None, [1])]


def test_moment_coding_covers_all_lines_in_source_clip(codes, session, untimed_session):
    quotation = "I was very afraid. So was I, all night."
    moment = Moment(
        None, None, EvidenceKind.LINE, quotation, Verdict.SUPPORTED, 0.9, 1, untimed_session.id
    )
    codes.apply("Fear", session, moment)
    assert list_coding_ranges(codes, clip=untimed_session) == [(None, None, [1, 2])]
    with pytest.raises(InputError, match="Search again"):
        codes.apply("Fear", session, replace(moment, text="Of another transcript"))


def test_line_coding_tracks_corrections_and_span_coding_is_fixed(codes, session):
    codes.apply("Lines", session, range(1, 2))
    codes.apply("Span", session, Span(0.6, 1.1))
    session.edit.edit_line(1, replace(session.clip.lines[1], text="The ferry sank."))
    session.edit.shift_lines(0.6)
    assert list_coding_ranges(codes, "Lines") == [(1.2, 1.7, [1])]
    assert codes.codings("Lines")[0].text == "Bo: The ferry sank."
    assert list_coding_ranges(codes, "Span") == [(0.6, 1.1, [0])]


def test_coded_lines_are_matched_by_text_in_other_transcript(codes, session, tmp_path):
    first_key = session.transcripts()[0].key
    codes.apply("Wreck", session, range(1, 2))
    other_lines = ["Good evening.", LINES[0], "the ferry hit", "the rocks", LINES[2]]
    session.load_subtitles(write_subtitles(tmp_path / "other.srt", other_lines))
    assert list_coding_ranges(codes, clip=session) == [(1.2, 2.3, [2, 3])]
    codes.apply("Wreck", session, range(2, 4))
    session.use_transcript(first_key)
    assert list_coding_ranges(codes, clip=session) == [(0.6, 1.1, [1])]


def test_coded_lines_retain_times_in_translated_transcript(codes, session, tmp_path):
    codes.apply("Wreck", session, range(1, 2))
    session.load_subtitles(write_subtitles(tmp_path / "de.srt", ["Der Sturm.", "Die Fähre."]))
    assert list_coding_ranges(codes, clip=session) == [(0.6, 1.1, [1])]


def test_untimed_codings_gain_times_and_unmatched_coding_retains_text(codes, session, tmp_path):
    timed_key = session.transcripts()[0].key
    (tmp_path / "typed.txt").write_text(f"{LINES[0]}\n{LINES[1]}\nAda: Nobody else heard this.\n")
    session.load_subtitles(tmp_path / "typed.txt")
    codes.apply("Wreck", session, range(1, 2), range(2, 3))
    session.use_transcript(timed_key)
    assert list_coding_ranges(codes, clip=session) == [(0.6, 1.1, [1]), (None, None, [])]
    assert codes.codings(clip=session)[1].text == "Ada: Nobody else heard this."


def test_code_table_counts_include_descendant_codes(codes, session, untimed_session):
    codes.apply("Feeling > Fear", session, range(1), range(2, 3))
    codes.apply("Feeling", untimed_session, range(1))
    feeling_code_id, fear_code_id = (code.id for code in codes.book())
    table = codes.table()
    assert list(table.clips.values()) == ["ferry", "interview"]
    assert table.counts == {
        (feeling_code_id, session.id): 2,
        (fear_code_id, session.id): 2,
        (feeling_code_id, untimed_session.id): 1,
    }
    assert table.totals == {feeling_code_id: 3, fear_code_id: 2}
    assert codes.table([untimed_session]).totals == {feeling_code_id: 1}
    assert len(codes.codings("Feeling", session)) == 2


def test_merge_preserves_codings_memos_and_descendants_and_is_undoable(codes, session):
    codes.add("Old", memo="Old's"), codes.add("New", memo="New's"), codes.add("Old > Own")
    codes.apply("Old", session, range(1), range(1, 2), memo="a")
    codes.apply("New", session, range(1), memo="b")
    codes.apply("Old > Both", session, range(2, 3))
    codes.apply("New > both", session, range(3, 4))
    original_state = get_code_state(codes)
    codes.merge("Old", "New")
    assert list_code_paths(codes) == ["New", "New > both", "New > Own"]
    assert codes.get("New").memo == "New's\n\nOld's"
    assert [coding.memo for coding in codes.codings("New")] == ["b\n\na", "a", "", ""]
    assert len(codes.codings("both")) == 2
    codes.undo()
    assert get_code_state(codes) == original_state


def test_deleting_used_code_requires_flag_and_reparents_children(codes, session):
    codes.apply("Top > Middle", session, range(1))
    codes.apply("Top > Middle > Low", session, range(1, 2))
    original_state = get_code_state(codes)
    with pytest.raises(InputError, match="in use"):
        codes.delete("Middle")
    codes.delete("Middle", with_codings=True)
    assert (list_code_paths(codes), list_coding_ranges(codes)) == (
        ["Top", "Top > Low"],
        [(0.6, 1.1, [1])],
    )
    codes.undo()
    assert get_code_state(codes) == original_state


def test_corrections_and_codings_are_undone_in_reverse_order(codes, session):
    undo_stack, labels = UndoStack(session.handle), []
    session.edit.add_person("Cleo")
    codes.apply("Wreck", session, range(1))
    session.edit.add_person("Dan")
    for step in [undo_stack.undo] * 3 + [undo_stack.redo] * 3:
        labels.append(undo_stack.undo_label if step == undo_stack.undo else undo_stack.redo_label)
        step()
    expected_labels = ["Add Cleo to the cast", "Code as Wreck", "Add Dan to the cast"]
    assert labels == expected_labels[::-1] + expected_labels
    assert len(codes.codings()) == 1


def test_undo_does_not_revert_edits_in_other_clips(codes, session, untimed_session):
    codes.add("Wreck")
    codes.apply("Wreck", session, range(1))
    codes.apply("Wreck", untimed_session, range(1))
    undo_stack = UndoStack(session.handle)
    undo_stack.undo()
    assert undo_stack.undo_label is None  # The other clip still references the code.
    assert [coding.clip_id for coding in codes.codings()] == [untimed_session.id]


def test_deleted_clip_leaves_no_text_in_database(workspace, codes, session, untimed_session):
    codes.apply("Old", untimed_session, range(1, 2), memo="Private")
    codes.apply("New", session, range(1))
    codes.merge("Old", "New")
    workspace.delete(untimed_session.id)
    with closing(sqlite3.connect(workspace.home / "library.sqlite")) as db:
        assert not [
            statement
            for statement in db.iterdump()
            if "afraid" in statement or "Private" in statement
        ]
    codes.undo()
    assert (list_code_paths(codes), len(codes.codings())) == (["New", "Old"], 1)


def test_new_codes_notify_other_process(workspace, codes):
    changes = []
    workspace.subscribe(changes.append)
    with Workspace(workspace.home) as other_workspace:
        other_workspace.codes.add("Wreck")
    workspace.refresh()
    assert [change.topics for change in changes] == [Topic.CODES]


def test_imported_codings_reuse_existing_codes(workspace, codes, session, tmp_path):
    codes.add("Feeling > Fear", "#123456", "A memo"), codes.add("Unused")
    codes.apply("Fear", session, range(1, 3), Span(0, 0.3), memo="Mine")
    export_path = workspace.export(session.id, tmp_path / "ferry.json").result()
    with Workspace(tmp_path / "other") as other_workspace:
        local_code = other_workspace.codes.add("feeling")
        other_workspace.import_file(export_path), other_workspace.import_file(export_path)
        fear_code_id = replace(codes.get("Fear"), parent=local_code.id)
        assert list(other_workspace.codes.book()) == [local_code, fear_code_id, codes.get("Unused")]
        assert other_workspace.codes.codings() == codes.codings()


@pytest.mark.parametrize(
    "corrupt_records",
    [
        lambda records: records["codes"][0].update(parent=records["codes"][1]["id"]),
        lambda records: records["codes"][0].update(colour="red;"),
        lambda records: records["codes"].append(records["codes"][0] | {"id": "twin"}),
        lambda records: records["codings"][0].update(code="none"),
        lambda records: records["codings"][0].update(first_line=-3),
    ],
)
def test_import_with_corrupt_codes_is_rejected_atomically(
    workspace, codes, session, tmp_path, corrupt_records
):
    codes.apply("Feeling > Fear", session, range(1))
    export_path = workspace.export(session.id, tmp_path / "ferry.json").result()
    document = json.loads(export_path.read_bytes())
    corrupt_records(document["dossier"]["stored"])
    export_path.write_text(json.dumps(document))
    with Workspace(tmp_path / "other") as other_workspace:
        with pytest.raises(InputError):
            other_workspace.import_file(export_path)
        assert (other_workspace.clips(), len(other_workspace.codes.book())) == ((), 0)
