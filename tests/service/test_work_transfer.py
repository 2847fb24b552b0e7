"""Corrections and codings follow their lines into an edited file or recording."""

from dataclasses import replace

import numpy as np
import pysubs2
import pytest

from sceneproof.domain.clip import Line, Span
from sceneproof.domain.library import StepRef, Topic
from sceneproof.domain.records import Transcript
from sceneproof.domain.voices import HeardLine
from sceneproof.service.worker.transcription import format_machine_origin
from sceneproof.service.workspace import Workspace
from sceneproof.store import voices
from tests.media.videos import AUDIO_SAMPLE_RATE, write_audio
from tests.service.sample_clip import store_two_part_proof

CUES = (
    (1, "Ada: The storm broke the lighthouse lamp."),
    (4, "Bo: The fery hit the rocks."),
    (7, "Ada: The crew swam to the beach."),
    (10, "Bo: Yes."),
    (13, "Ada: Then we lit a fire and waited."),
)
NEW_CUE = (0, "Ada: Shall I begin?")


def write_cues(path, cues, offset=0):
    """Write `cues`, pairs of a start in seconds and a text, as subtitles or as plain text."""
    if path.suffix == ".txt":
        path.write_text("\n".join(text for _, text in cues))
        return path
    segments = [
        {"start": start + offset, "end": start + offset + 1, "text": text} for start, text in cues
    ]
    pysubs2.load_from_whisper(segments).save(path)
    return path


def write_recording(path, duration_seconds):
    return write_audio(path, np.zeros(duration_seconds * AUDIO_SAMPLE_RATE))


def replace_word(cues, old_word, new_word):
    return [(start, text.replace(old_word, new_word)) for start, text in cues]


def add_work(workspace, session):
    session.edit.edit_line(1, replace(session.clip.lines[1], text="The ferry hit the rocks."))
    session.edit.rename_person("Ada", "P01")
    for name, index in (("Rescue", 2), ("Assent", 3)):
        workspace.codes.apply(workspace.codes.add(name), session, range(index, index + 1))


def add_voices(session):
    """Store two alternating voices for the lines of `CUES`."""
    entries = [
        HeardLine(index, start, start + 1, index % 2 + 1) for index, (start, _) in enumerate(CUES)
    ]
    revision = session.handle.transcript
    session.handle.write_clip(
        Topic.LINES, lambda db: voices.save_voices(db, session.id, revision, entries)
    )


def list_coded_texts(workspace, session):
    codings = workspace.codes.codings(clip=session)
    return [coding.text for coding in codings if coding.lines]


def list_spoken_lines(session):
    return [line.text_with_speaker for line in session.clip.lines]


@pytest.fixture
def recording(tmp_path):
    write_cues(tmp_path / "talk.srt", CUES)
    return write_recording(tmp_path / "talk.flac", 20)


@pytest.fixture(params=["talk.flac", "talk.srt", "talk.txt"])
def files(request, tmp_path, recording):
    """Return the file to open and the file that has its dialogue."""
    source = tmp_path / request.param
    return source, write_cues(source.with_suffix(".srt") if source == recording else source, CUES)


def test_corrections_and_codings_transfer_to_edited_file(workspace, files):
    source, dialogue = files
    add_work(workspace, original_session := workspace.open(source))
    write_cues(dialogue, [NEW_CUE, *replace_word(CUES, "beach", "shore")])
    session = workspace.open(source)
    assert [entry.id for entry in workspace.clips()] == [original_session.id]
    assert list_spoken_lines(workspace.reopen(session.id))[:4] == [
        "P01: Shall I begin?",
        "P01: The storm broke the lighthouse lamp.",
        "Bo: The ferry hit the rocks.",
        "P01: The crew swam to the shore.",
    ]
    assert list_coded_texts(workspace, session) == ["P01: The crew swam to the shore.", "Bo: Yes."]
    assert session.warnings == workspace.list_unmatched_work(session.id) == ()
    assert [edit.applies for edit in session.edit.log()] == [True, True]
    session.edit.undo()
    assert "P01" not in str(list_spoken_lines(workspace.open(source)))
    session.edit.redo()
    assert "Ada" not in str(list_spoken_lines(session))


def test_corrections_transfer_across_versions_in_both_directions(workspace, files):
    source, dialogue = files
    add_work(workspace, workspace.open(source))
    write_cues(dialogue, [NEW_CUE, *CUES])
    workspace.open(source).edit.name_speaker([4], "Cleo")
    for cues in (CUES[1:], CUES):
        write_cues(dialogue, cues)
        assert list_spoken_lines(workspace.open(source))[-4:-1] == [
            "Bo: The ferry hit the rocks.",
            "P01: The crew swam to the beach.",
            "Cleo: Yes.",
        ]


def test_unmatched_corrections_and_codings_are_listed(workspace, files):
    source, dialogue = files
    add_work(workspace, workspace.open(source))
    write_cues(dialogue, replace_word([*CUES[:3], (10, CUES[4][1])], "fery", "trawler"))
    session = workspace.open(source)
    assert session.clip.lines[1].text == "The trawler hit the rocks."
    assert list_coded_texts(workspace, session) == ["P01: The crew swam to the beach."]
    conflict, deletion = workspace.list_unmatched_work(session.id)
    assert conflict.endswith(
        "ferry hit the rocks.” was changed to “Bo: The trawler hit the rocks.”."
    )
    assert deletion == "Code “Assent”: “Bo: Yes.” is no longer in the clip."
    assert session.warnings[0].splitlines()[1:] == [conflict, deletion]
    assert workspace.open(source).warnings == ()


@pytest.mark.parametrize(("offset", "unmatched_count"), [(0, 0), (2, 1)])
def test_shift_transfers_unless_the_file_was_retimed(workspace, recording, offset, unmatched_count):
    workspace.open(recording).edit.shift_lines(2)
    write_cues(recording.with_suffix(".srt"), replace_word(CUES, "beach", "shore"), offset)
    session = workspace.open(recording)
    assert [line.start for line in session.clip.lines] == [3, 6, 9, 12, 15]
    assert len(workspace.list_unmatched_work(session.id)) == unmatched_count


def test_voice_name_transfers_to_matching_lines(workspace, recording):
    cues = [(start, text.partition(": ")[2]) for start, text in (NEW_CUE, *CUES)]
    write_cues(recording.with_suffix(".srt"), cues[1:])
    session = workspace.open(recording)
    add_voices(session)
    session.edit.name_voice("Voice 2", "Bo")
    write_cues(recording.with_suffix(".srt"), cues)
    speakers = [line.speaker for line in workspace.open(recording).clip.lines]
    assert speakers == [None, None, "Bo", None, "Bo", None]


def test_transcript_selection_transfers_to_the_edited_version(workspace, recording):
    workspace.open(recording).load_subtitles(recording.with_suffix(".srt"))
    write_cues(recording.with_suffix(".srt"), CUES[1:])
    assert len(workspace.reopen(workspace.open(recording).id).clip.lines) == 4


def test_unrelated_dialogue_at_the_same_path_is_a_new_clip(workspace, tmp_path):
    first_session = workspace.open(write_cues(tmp_path / "talk.txt", CUES))
    add_work(workspace, first_session)
    similar_session = workspace.open(write_cues(tmp_path / "other.txt", CUES[:4]))
    unrelated_session = workspace.open(
        write_cues(tmp_path / "talk.txt", [NEW_CUE, (1, "Bo: Please do.")])
    )
    assert len({first_session.id, similar_session.id, unrelated_session.id}) == 3
    assert workspace.find_predecessor(similar_session.id).id == first_session.id
    assert workspace.find_predecessor(unrelated_session.id) is None


def test_work_transfers_to_trimmed_recording_on_request(workspace, recording, tmp_path):
    add_work(workspace, original_session := workspace.open(recording))
    for span in (Span(0, 2), Span(8, 12)):
        workspace.codes.apply(workspace.codes.add(f"From {span.start}"), original_session, span)
    write_cues(tmp_path / "cut.srt", CUES[2:], offset=-6)
    trimmed_session = workspace.open(write_recording(tmp_path / "cut.flac", 14))
    assert trimmed_session.clip.lines[0].speaker == "Ada"
    assert workspace.find_predecessor(trimmed_session.id).id == original_session.id
    for _ in range(2):
        messages = workspace.transfer_work(original_session.id, trimmed_session.id).result()
        assert [message.partition(":")[0] for message in messages] == ["Edit line", "Code “From 0”"]
        assert [line.speaker for line in trimmed_session.clip.lines] == ["P01", "Bo", "P01"]
        spans = [coding.span for coding in workspace.codes.codings(clip=trimmed_session)]
        assert spans == [Span(1, 2), Span(2, 6), Span(4, 5)]
    assert workspace.find_predecessor(trimmed_session.id) is None
    assert len(workspace.codes.codings(clip=original_session)) == 4
    exported = workspace.export(trimmed_session.id, tmp_path / "cut.json").result().read_text()
    assert "hit the rocks" not in exported


@pytest.mark.parametrize(("name", "is_offered"), [("talk-short.flac", True), ("talk2.flac", False)])
def test_untranscribed_recording_predecessor_is_matched_by_file_name(
    workspace, recording, name, is_offered
):
    add_work(workspace, workspace.open(recording))
    session = workspace.open(write_recording(recording.with_name(name), 14))
    assert bool(workspace.find_predecessor(session.id)) == is_offered


def test_coding_covers_both_parts_of_split_line(workspace, files):
    source, dialogue = files
    add_work(workspace, workspace.open(source))
    split_cues = (7, "Bo: The crew swam"), (8, "Cleo: to the beach.")
    write_cues(dialogue, [NEW_CUE, *CUES[:2], *split_cues, *CUES[3:]])
    coded_texts = list_coded_texts(workspace, workspace.open(source))
    assert coded_texts == ["Bo: The crew swam\nCleo: to the beach.", "Bo: Yes."]


@pytest.mark.parametrize(
    ("in_file", "expected", "unmatched_count"),
    [
        ("The fery hit some rocks.", "The old ferry hit some rocks.", 0),
        ("The old ferry hit some rocks.", "The old ferry hit some rocks.", 0),
        ("The barge hit the rocks.", "The barge hit the rocks.", 1),
    ],
)
def test_non_overlapping_word_edits_in_line_are_merged(
    workspace, recording, in_file, expected, unmatched_count
):
    session = workspace.open(recording)
    session.edit.edit_line(1, replace(session.clip.lines[1], text="The old ferry hit the rocks."))
    write_cues(recording.with_suffix(".srt"), [CUES[0], (4, f"Bo: {in_file}"), *CUES[2:]])
    assert workspace.open(recording).clip.lines[1].text == expected
    assert len(workspace.list_unmatched_work(session.id)) == unmatched_count


def test_in_text_name_replacement_persists_after_transfer(workspace, files):
    source, dialogue = files
    write_cues(dialogue, [*CUES, (15, "Bo: Thank you, Ada Lovelace, for the storry.")])
    workspace.open(source).edit.rename_person("Ada", "P01", True, ["Ada Lovelace"])
    appended_cues = (
        (15, "Bo: Thank you, Ada Lovelace, for the story."),
        (17, "Bo: Bye, Ada Lovelace."),
    )
    write_cues(dialogue, [*CUES, *appended_cues])
    session = workspace.open(source)
    assert list_spoken_lines(session)[-2:] == [
        "Bo: Thank you, P01, for the story.",
        "Bo: Bye, P01.",
    ]
    assert session.warnings == ()


def test_recording_without_dialogue_is_transcribed_before_transfer(
    workspace, recording, monkeypatch
):
    cues = [(start, text.partition(": ")[2]) for start, text in CUES]
    write_cues(recording.with_suffix(".srt"), cues)
    original_session = workspace.open(recording)
    add_voices(original_session)
    original_session.edit.name_voice("Voice 2", "Bo")
    original_session.edit.edit_line(
        1, replace(original_session.clip.lines[1], text="The ferry hit the rocks.")
    )
    workspace.codes.apply("Rescue", original_session, range(2, 3))
    transcribed_lines = tuple(
        Line(text.replace("the rocks", "the docks"), start - 3, start - 2, machine=True)
        for start, text in cues[1:]
    )
    transcript = Transcript("transcribed", format_machine_origin(False), "en", transcribed_lines)
    monkeypatch.setattr(workspace.engine, "ensure_speech_model", lambda *_: None)
    monkeypatch.setattr(workspace.engine, "run_job", lambda *_: transcript)
    trimmed_path = write_recording(recording.with_name("talk-cut.flac"), 17)
    assert (
        workspace.transfer_work(original_session.id, workspace.open(trimmed_path).id).result() == ()
    )
    trimmed_session = workspace.open(trimmed_path)
    assert list_spoken_lines(trimmed_session)[:3] == [
        "Bo: The ferry hit the docks.",
        "The crew swam to the beach.",
        "Bo: Yes.",
    ]
    assert [coding.span for coding in workspace.codes.codings(clip=trimmed_session)] == [Span(4, 5)]


def test_transferred_renames_apply_to_subsequently_added_lines(workspace, recording, tmp_path):
    add_work(workspace, original_session := workspace.open(recording))
    path = write_cues(tmp_path / "cut.txt", CUES[1:])
    workspace.transfer_work(original_session.id, workspace.open(path).id).result()
    session = workspace.open(write_cues(path, [NEW_CUE, *CUES[1:]]))
    assert session.clip.lines[0].speaker == "P01"


@pytest.mark.parametrize("is_edited_by_importer", [True, False])
def test_import_merges_corrections_across_versions(
    workspace, files, tmp_path, is_edited_by_importer
):
    source, dialogue = files
    session = workspace.open(source)
    exported = workspace.export(session.id, tmp_path / "first.json").result()
    with Workspace(tmp_path / "colleague") as colleague:
        colleague.import_file(exported).edit.edit_line(
            2, replace(session.clip.lines[2], text="The crew rowed to the beach.")
        )
        write_cues(dialogue, [NEW_CUE, *CUES])
        workspace.open(source).edit.rename_person("Ada", "P01")
        sender, importer = (colleague, workspace)[:: 1 if is_edited_by_importer else -1]
        exported = sender.export(session.id, tmp_path / "second.json").result()
        for merged_session in (importer.import_file(exported), importer.reopen(session.id)):
            assert list_spoken_lines(merged_session)[::3] == [
                "P01: Shall I begin?",
                "P01: The crew rowed to the beach.",
            ]


def test_import_merges_into_dialogue_clip_with_shared_version(workspace, tmp_path):
    path = write_cues(tmp_path / "talk.txt", CUES)
    add_work(workspace, workspace.open(path))
    session = workspace.open(write_cues(path, [NEW_CUE, *CUES]))
    with Workspace(tmp_path / "colleague") as colleague:
        colleague_session = colleague.open(path)
        colleague.codes.apply("Opening", colleague_session, range(1))
        colleague.import_file(workspace.export(session.id, tmp_path / "first.json").result())
        workspace.import_file(
            colleague.export(colleague_session.id, tmp_path / "second.json").result()
        )
        for library, clip in ((workspace, session), (colleague, colleague_session)):
            assert [entry.id for entry in library.clips()] == [clip.id]
            assert list_coded_texts(library, clip) == [
                "P01: Shall I begin?",
                "P01: The crew swam to the beach.",
                "Bo: Yes.",
            ]


def test_multi_version_archive_round_trips(workspace, recording, tmp_path):
    def get_state(library):
        session = library.reopen(original_session.id)
        labels = [edit.label for edit in session.edit.log()]
        codings = library.codes.codings(clip=session)
        unmatched_work = library.list_unmatched_work(session.id)
        return session.clip.lines, session.explanations(), labels, codings, unmatched_work

    add_work(workspace, original_session := workspace.open(recording))
    store_two_part_proof(original_session)
    original_session.edit.reject_step(StepRef("proof", 0, (0,)))
    for cues in ([NEW_CUE, *CUES], [NEW_CUE, *CUES[:3], CUES[4]]):
        write_cues(recording.with_suffix(".srt"), cues)
        workspace.open(recording).edit.name_speaker([0], f"Speaker {len(cues)}")
    expected, conflicts = get_state(workspace), []
    with Workspace(tmp_path / "colleague") as colleague:
        for sender, importer in ((workspace, colleague), (colleague, workspace)):
            exported = sender.export(original_session.id, sender.home / "all.json").result()
            importer.import_file(exported, conflicts.append)
            assert get_state(importer) == expected
    assert conflicts == []


def test_import_retains_local_version_on_conflicting_file_edits(workspace, tmp_path):
    path, conflicts = write_cues(tmp_path / "talk.txt", CUES), []
    with Workspace(tmp_path / "colleague") as colleague:
        for library in (workspace, colleague):
            library.open(path)
        colleague.open(write_cues(path, [NEW_CUE, *CUES]))
        session = workspace.open(write_cues(path, replace_word(CUES, "Ada", "P01")))
        exported = colleague.export(session.id, tmp_path / "all.json").result()
    workspace.import_file(exported, conflicts.append)
    assert workspace.reopen(session.id).clip.lines == session.clip.lines
    assert [conflict.subject for conflict in conflicts] == ["The transcript’s version"]
