from dataclasses import replace

import pytest

from sceneproof.domain.errors import InputError
from sceneproof.domain.proof import Verdict
from sceneproof.domain.verdict_reasons import describe_step
from sceneproof.service.workspace import Workspace
from tests.export import readers
from tests.service.sample_clip import CLEO_SPEAKS
from tests.tone_voices import (
    HIGH_HZ,
    LOW_HZ,
    MIDDLE_HZ,
    ModelsWithSpeakerEncoder,
    write_tone_dialogue,
)
from tests.word_models import WordModels

VOICE_1, VOICE_2 = "Person 1", "Person 2"
CLAIM = "Ada lit a fire."


@pytest.fixture
def encoder_workspace(home):
    with Workspace(home, ModelsWithSpeakerEncoder) as workspace:
        yield workspace


@pytest.fixture
def diarized_session(encoder_workspace, tmp_path):
    session = encoder_workspace.open(write_tone_dialogue(tmp_path / "talk.flac"))
    session.voices.find().result()
    return session


def get_voices(session):
    return [line.voice for line in session.clip.lines]


def get_speakers(session):
    return [line.speaker for line in session.clip.lines]


def test_diarization_assigns_voices_without_changing_speakers_or_revision(
    encoder_workspace, tmp_path
):
    session = encoder_workspace.open(write_tone_dialogue(tmp_path / "talk.flac"))
    revision = session.clip.revision
    assert [voice.lines for voice in session.voices.find().result()] == [(0, 2, 4), (1, 3)]
    assert get_voices(session) == [VOICE_1, VOICE_2, VOICE_1, VOICE_2, VOICE_1]
    assert (get_speakers(session), session.clip.revision) == ([None] * 5, revision)
    assert session.people.refresh() is None


def test_labelled_line_yields_speaker_assumption_for_same_voice(encoder_workspace, tmp_path):
    session = encoder_workspace.open(write_tone_dialogue(tmp_path / "talk.flac"))
    session.edit.name_speaker([0], "Ada")
    proof = session.check(CLAIM).result().outcome.proof
    assert proof.verdict is Verdict.CONDITIONAL
    assert [assumption.text for assumption in proof.assumes] == [
        "Ada speaks the line at 0:04, going by its voice."
    ]
    assert session.voices.all()[0].suggested == "Ada"


def test_addressee_is_not_inferred_as_speaker_of_same_voice(encoder_workspace, tmp_path):
    def get_verdict(pitch):
        lines = [(LOW_HZ, "Come here, Ada."), (pitch, "I lit a fire."), (HIGH_HZ, "It is warm.")]
        session = encoder_workspace.open(write_tone_dialogue(tmp_path / f"{pitch}.flac", lines))
        return session.check(CLAIM).result().outcome.proof.verdict

    assert get_verdict(HIGH_HZ) is Verdict.CONDITIONAL
    assert get_verdict(LOW_HZ) is Verdict.UNPROVEN


def test_named_voice_is_assumption_until_line_is_confirmed(diarized_session):
    diarized_session.edit.name_voice(VOICE_1, "Ada")
    assert get_speakers(diarized_session) == ["Ada", None, "Ada", None, "Ada"]
    diarized_session.edit.edit_line(
        2, replace(diarized_session.clip.lines[2], text="I lit a big fire.")
    )
    result = diarized_session.check(CLAIM).result()
    assert result.outcome.proof.verdict is Verdict.CONDITIONAL
    assert "by a voice that the user named" in describe_step(result.outcome.proof)

    diarized_session.edit.confirm(result.outcome.proof.assumes[0])
    result = diarized_session.explanation(result.id)
    assert (result.outcome.proof.verdict, result.stale) == (Verdict.SUPPORTED, False)
    assert "Ada (named by the user)" in describe_step(result.outcome.proof)


def test_proof_is_stale_after_cited_line_is_split_from_named_voice(diarized_session):
    diarized_session.edit.name_voice(VOICE_1, "Ada")
    result = diarized_session.check(CLAIM).result()
    assert diarized_session.edit.split_voice([2]) == "Person 3"
    assert (get_speakers(diarized_session)[2], diarized_session.explanation(result.id).stale) == (
        None,
        True,
    )
    diarized_session.edit.undo()
    assert (get_voices(diarized_session)[2], diarized_session.explanation(result.id).stale) == (
        VOICE_1,
        False,
    )


def test_merged_voices_share_name_and_conflicting_names_are_rejected(diarized_session):
    diarized_session.edit.name_voice(VOICE_2, "Bo")
    diarized_session.edit.merge_voices(VOICE_2, VOICE_1)
    assert (get_voices(diarized_session), get_speakers(diarized_session)) == (
        [VOICE_1] * 5,
        ["Bo"] * 5,
    )
    diarized_session.edit.undo()
    diarized_session.edit.name_voice(VOICE_1, "Ada")
    with pytest.raises(InputError, match="Clear one name"):
        diarized_session.edit.merge_voices(VOICE_2, VOICE_1)
    with pytest.raises(InputError, match="has no person 'Person 9'"):
        diarized_session.edit.merge_voices("Person 9", VOICE_1)


def test_cast_rename_and_removal_update_voice_name(diarized_session):
    diarized_session.edit.name_voice(VOICE_1, "Ada")
    diarized_session.edit.name_speaker([4], None)
    diarized_session.edit.rename_person("Ada", "Ida")
    assert get_speakers(diarized_session) == ["Ida", None, "Ida", None, None]
    assert diarized_session.clip.lines[0].named == "voice"
    diarized_session.edit.remove_person("Ida")
    assert get_speakers(diarized_session) == [None] * 5


def test_retimed_lines_are_diarized_again_and_retain_names(diarized_session):
    diarized_session.edit.name_voice(VOICE_2, "Bo")
    diarized_session.edit.shift_lines(0.1)
    assert get_voices(diarized_session) == [None] * 5
    diarized_session.people.refresh().result()
    assert get_speakers(diarized_session) == [None, "Bo", None, "Bo", None]


def test_named_voice_is_suggested_in_other_clips_until_source_is_deleted(
    encoder_workspace, diarized_session, tmp_path
):
    diarized_session.edit.name_voice(VOICE_1, "Ada")
    diarized_session.edit.name_speaker([1], "Bo")
    lines = [(frequency, "More words.") for frequency in (MIDDLE_HZ, LOW_HZ, HIGH_HZ) * 2]
    other_session = encoder_workspace.open(write_tone_dialogue(tmp_path / "other.flac", lines))
    assert [voice.suggested for voice in other_session.voices.find().result()] == [
        None,
        "Ada",
        "Bo",
    ]
    assert get_speakers(other_session) == [None] * 6
    diarized_session.edit.remove_person("Bo")
    assert [voice.suggested for voice in other_session.voices.all()] == [None, "Ada", None]
    encoder_workspace.delete(diarized_session.id)
    assert [voice.suggested for voice in other_session.voices.all()] == [None] * 3
    with other_session.handle.library.file.begin_read() as db:
        assert db.table("voices").count == 6


def test_export_includes_voices_without_embeddings(encoder_workspace, diarized_session, tmp_path):
    diarized_session.edit.name_voice(VOICE_1, "Ada")
    file = encoder_workspace.export(diarized_session.id, tmp_path / "out.json").result()
    with Workspace(tmp_path / "elsewhere", WordModels) as workspace:
        imported_session = workspace.import_file(file)
        assert imported_session.clip.lines == diarized_session.clip.lines
        with imported_session.handle.library.file.begin_read() as db:
            assert [row["print"] for row in db.table("voices").rows] == [None] * 5


def test_missing_speaker_model_allows_queries_and_raises_on_diarization(
    workspace, tmp_path, monkeypatch
):
    monkeypatch.setenv("SCENEPROOF_MODELS", str(tmp_path / "models"))
    session = workspace.open(write_tone_dialogue(tmp_path / "talk.flac"))
    assert session.check("The ferry hit the rocks.").result().outcome.proof.verdict.holds
    assert (get_voices(session), session.people.refresh()) == ([None] * 5, None)
    with pytest.raises(InputError, match=r"lacks resemblyzer/pretrained\.pt"):
        session.voices.find(tmp_path).result()
    with pytest.raises(InputError, match="single model"):
        workspace.packs.use("whisper-small")
    with pytest.raises(InputError, match="no speech model named 'huge'"):
        session.transcribe(model="huge").result()


@pytest.mark.parametrize(
    ("suffix", "expected_text"),
    [
        *(
            (suffix, "✎ The user named the speaker: Cleo.")
            for suffix in (".html", ".pdf", ".md", ".svg")
        ),
        *((suffix, "according to Cleo (named by the user)") for suffix in (".dot", ".vtt", ".eaf")),
    ],
)
def test_report_marks_user_named_speaker(qapp, workspace, session, tmp_path, suffix, expected_text):
    def read_export():
        path = workspace.export("proof", tmp_path / f"out{suffix}").result()
        return readers.strip_whitespace(readers.read_text(path))

    expected_attribution = readers.strip_whitespace(expected_text)
    assert expected_attribution not in read_export()
    session.edit.name_speaker(CLEO_SPEAKS.lines, "Cleo")
    assert expected_attribution in read_export()


def test_csv_and_graphml_mark_user_named_speakers(workspace, session, tmp_path):
    session.edit.confirm(CLEO_SPEAKS)
    table, graph = (
        workspace.export("proof", tmp_path / f"out.{kind}").result() for kind in ("csv", "graphml")
    )
    evidence_rows = [row for row in readers.read_rows(table) if row["kind"] == "evidence"]
    assert [(row["speaker"], row["speaker_named"]) for row in evidence_rows] == [
        ("Bo", ""),
        ("Cleo", "line"),
    ]
    assert graph.read_text().count('<data key="node_speaker_named">line<') == 1


def test_voices_follow_split_and_deleted_lines(diarized_session):
    first_voice, second_voice, *later_voices = get_voices(diarized_session)
    diarized_session.edit.name_voice(second_voice, "Bo")
    diarized_session.edit.delete_lines([0])
    diarized_session.edit.split_line(0, 4)
    assert get_voices(diarized_session) == [second_voice, second_voice, *later_voices]
    assert not any(line.is_edited for line in diarized_session.clip.lines)
    diarized_session.people.refresh().result()
    assert get_voices(diarized_session)[2:] == later_voices
    assert diarized_session.people.refresh() is None
    diarized_session.edit.undo()
    assert get_voices(diarized_session)[1] == first_voice
