"""Exports hold no name or wording that a correction has replaced."""

import json
import shutil
from dataclasses import replace

import pytest

from sceneproof.domain.causal import CausalGraph, Event, Link
from sceneproof.domain.clip import Span
from sceneproof.domain.collection import Row
from sceneproof.domain.export_bundle import EXPORT_FORMATS
from sceneproof.domain.proof import Assumption, Rejection, create_line_evidence
from sceneproof.service.redaction import substitution
from sceneproof.service.workspace import Workspace
from tests.export import readers
from tests.media.videos import write_video
from tests.service.sample_clip import build_leaf, store_graph, store_proof, write_subtitles

LINES = ("Maya Okafor: I live on Juniper Street.", "Tom: That is far.", "I walk to work.")
PRIVATE_WORDS = ("maya", "okafor", "juniper")


@pytest.fixture
def interview(workspace, tmp_path):
    """A clip whose title, explanation, graph and codes hold a name and an address."""
    write_subtitles(tmp_path / "maya_01.srt", LINES)
    session = workspace.open(write_video(tmp_path / "maya_01.mp4"))
    assumption = Assumption("Maya Okafor is the speaker", "Maya Okafor", (2,))
    proof = replace(
        build_leaf(session, "maya's home is on juniper street.", 0, (assumption,)),
        rationale="MAYA OKAFOR says “I live on Juniper Street.”",
        rejected=(
            Rejection(
                "Okafor left Juniper Street.", "not said", (create_line_evidence(session.clip, 0),)
            ),
        ),
    )
    store_proof(session, proof, "proof")
    events = (
        Event("home", 0, 0.5, "Maya Okafor lives on Juniper Street.", lines=(0,), proof=proof),
        Event("far", 0.6, 1.1, "Tom answers Maya."),
    )
    store_graph(session, CausalGraph(events, (Link("home", "far", 0.9, True, "Maya told him."),)))
    workspace.codes.apply("Maya’s home", session, range(1), Span(0, 0.5), memo="Maya hesitates.")
    workspace.collections.add("Maya", session.id).result()
    return session


def edit_text(session, index, text):
    session.edit.edit_line(index, replace(session.clip.lines[index], text=text))


def anonymize(session):
    session.edit.rename_person("Maya Okafor", "Participant")
    session.edit.rename_person("Participant", "P01")
    edit_text(session, 0, "I live on [address] Street.")


def find_private_words(path):
    return [word for word in PRIVATE_WORDS if word in readers.read_raw_text(path).lower()]


def export_present_state(workspace, identifier, tmp_path):
    path = workspace.export(identifier, tmp_path / "out.json", history=False).result()
    return json.loads(path.read_bytes())["dossier"]


def get_proof(bundle):
    return bundle["explanations"][0]["outcome"]["candidates"][0]["proof"]


def test_exports_omit_superseded_names_and_text(qapp, workspace, interview, tmp_path):
    def export_all(suffixes):
        return [
            workspace.export(identifier, tmp_path / f"{name}{suffix}", history=False).result()
            for name, identifier in (("clip", interview.id), ("proof", "proof"))
            for suffix in suffixes
        ]

    text_formats = sorted(EXPORT_FORMATS.keys() - {".png"})
    assert all(map(find_private_words, export_all(text_formats)))
    anonymize(interview)
    paths = export_all(text_formats)
    row = Row(interview.id, interview.clip.title, interview.explanation("proof"))
    paths.append(workspace.collection("@Maya").export_table([row], tmp_path / "table.csv"))
    assert {path.name: words for path in paths if (words := find_private_words(path))} == {}
    assert all("P01" in readers.read_raw_text(path) for path in paths)


def test_edited_quote_is_masked_and_marked_stale_without_added_words(
    workspace, interview, tmp_path
):
    anonymize(interview)
    bundle = export_present_state(workspace, "proof", tmp_path)
    proof = get_proof(bundle)
    assert proof["claim"] == "P01's home is on […] street."
    assert [(line["speaker"], line["text"]) for line in proof["evidence"]] == [
        ("P01", "I live on […] Street.")
    ]
    assert bundle["explanations"][0]["stale"]


def test_json_export_emits_full_archive_notice(workspace, interview, tmp_path):
    anonymize(interview)
    notices = []
    path = workspace.export(interview.id, tmp_path / "all.json", tell=notices.append).result()
    assert json.loads(path.read_bytes())["notice"].startswith("This is a full archive")
    assert "full archive" in notices[0]
    assert find_private_words(path) == list(PRIVATE_WORDS)


def test_importing_json_without_history_does_not_reapply_corrections(
    workspace, interview, tmp_path
):
    anonymize(interview)
    interview.edit.shift_lines(0.25)
    current_state_path = workspace.export(
        interview.id, tmp_path / "present.json", history=False
    ).result()
    archive = workspace.export(interview.id, tmp_path / "all.json").result()
    with Workspace(tmp_path / "colleague") as colleague:
        imported_session = colleague.import_file(current_state_path)
        assert imported_session.clip.lines == interview.clip.lines
        assert imported_session.explanation("proof").stale
        assert [coding.memo for coding in colleague.codes.codings()] == ["P01 hesitates."] * 2
        assert colleague.import_file(archive).clip.lines == imported_session.clip.lines


def test_edited_transcript_file_supersedes_previous_version(workspace, interview, tmp_path):
    write_subtitles(tmp_path / "maya_01.srt", ("P01: I live on a street.", *LINES[1:]))
    workspace.open(tmp_path / "maya_01.mp4")
    for identifier in (interview.id, "proof"):
        for suffix in (".md", ".txt", ".json"):
            task = workspace.export(identifier, tmp_path / f"out{suffix}", history=False)
            assert find_private_words(task.result()) == []


def test_rename_after_file_edit_applies_to_previous_version_results(workspace, tmp_path):
    session = workspace.open(transcript := write_subtitles(tmp_path / "talk.srt", LINES))
    store_proof(session, build_leaf(session, "Maya lives on Juniper Street.", 0))
    workspace.codes.apply("Home", session, range(1))
    workspace.codes.apply("Work", session, range(2, 3))
    write_subtitles(transcript, (*LINES[1:], "Maya Okafor: Goodbye."))
    workspace.open(transcript).edit.rename_person("Maya Okafor", "P01")
    for identifier in (session.id, "proof"):
        for suffix in (".csv", ".qdpx", ".json"):
            task = workspace.export(identifier, tmp_path / f"out{suffix}", history=False)
            assert find_private_words(task.result()) == []


def test_reassigned_name_resolves_to_its_original_person(workspace, session, tmp_path):
    store_proof(session, build_leaf(session, "Ada warns Bo.", 0), "warning")
    session.edit.rename_person("Ada", "P01")
    session.edit.rename_person("Bo", "Ada")
    assert get_proof(export_present_state(workspace, "warning", tmp_path))["claim"] == (
        "P01 warns Ada."
    )


def test_reassigning_single_line_is_not_treated_as_rename(workspace, session, tmp_path):
    store_proof(session, build_leaf(session, "Ada reports a storm.", 0), "storm")
    session.edit.name_speaker([2], "Bo")
    proof = get_proof(export_present_state(workspace, "storm", tmp_path))
    assert (proof["claim"], proof["evidence"][0]["speaker"]) == ("Ada reports a storm.", "Ada")


def test_cross_clip_proof_applies_rename_from_other_clip(workspace, interview, tmp_path):
    session = workspace.open(write_subtitles(tmp_path / "other.srt"))
    evidence = replace(
        create_line_evidence(interview.clip, 0), clip=interview.id, clip_title="maya_01"
    )
    proof = build_leaf(session, "Maya lives on Juniper Street.", 0)
    store_proof(session, replace(proof, evidence=(*proof.evidence, evidence)), "across")
    anonymize(interview)
    for suffix in (".md", ".qdpx"):
        path = workspace.export("across", tmp_path / f"out{suffix}").result()
        assert find_private_words(path) == []


@pytest.mark.parametrize(
    ("old_name", "text", "expected"),
    [
        ("Will", "Will will come, says WILL.", "P01 will come, says P01."),
        ("Mark", "Mark left a mark on the market.", "P01 left a mark on the market."),
        ("Ann", "Ann met Ann Lee and Anna.", "P01 met Ann Lee and Anna."),
        ("Speaker 1", "Speaker 1, Speaker 12, the speaker", "P01, Speaker 12, the speaker"),
        ("A", "A storm came.", "A storm came."),
        ("王芳", "王芳说她见过王芳。", "P01说她见过P01。"),
        ("សុខ", "សុខបានមក", "P01បានមក"),
        ("ထက", "ထကလာ", "P01လာ"),
        ("Dr. Chen", "Chen met Dr. Ito.", "P01 met Dr. Ito."),
        ("राम", "राम और रामू", "P01 और रामू"),
    ],
)
def test_name_replacement_preserves_other_text(old_name, text, expected):
    replace_names = substitution.build_name_replacer({old_name: "P01"}, {"Ann Lee"}, {"mark"})
    assert replace_names(text) == expected


def list_leaks(workspace, identifiers, tmp_path, suffixes=(".md", ".qdpx", ".json")):
    """Return the private words in each export of `identifiers`, by identifier and suffix."""
    return {
        (identifier, suffix): words
        for identifier in identifiers
        for suffix in suffixes
        for task in [workspace.export(identifier, tmp_path / f"out{suffix}", history=False)]
        if (words := find_private_words(task.result()))
    }


def test_exports_omit_private_words_after_rename_and_file_edit(
    qapp, workspace, interview, tmp_path
):
    anonymize(interview)
    edited_line = "Maya Okafor: I now live on Juniper Street."
    write_subtitles(tmp_path / "maya_01.srt", ("Tom: Where?", edited_line, LINES[2]))
    assert workspace.open(interview.clip.video).clip.lines[1].text_with_speaker == (
        "P01: I now live on [address] Street."
    )
    suffixes = sorted(EXPORT_FORMATS.keys() - {".png", ".dot", ".graphml"})
    assert list_leaks(workspace, (interview.id, "proof"), tmp_path, suffixes) == {}
    assert list_leaks(workspace, ["@Maya"], tmp_path, [".qdpx"]) == {}


def test_loading_old_explanation_does_not_restore_superseded_transcript(
    workspace, interview, tmp_path
):
    write_subtitles(tmp_path / "maya_01.srt", ("P01: I live on a street.", *LINES[1:]))
    workspace.open(interview.clip.video)
    workspace.reopen("proof")
    assert list_leaks(workspace, [interview.id], tmp_path) == {}


def test_correction_of_previous_version_propagates_to_current_version(
    workspace, interview, tmp_path
):
    write_subtitles(tmp_path / "maya_01.srt", (*LINES, "Tom: Goodbye."))
    workspace.open(interview.clip.video)
    anonymize(workspace.session("proof"))
    assert list_leaks(workspace, [interview.id], tmp_path) == {}


def test_renamed_and_edited_file_supersedes_previous_version(workspace, interview, tmp_path):
    write_subtitles(tmp_path / "p01.srt", ("P01: I live on a street.", *LINES[1:]))
    workspace.open(interview.clip.video.rename(tmp_path / "p01.mp4"))
    assert list_leaks(workspace, (interview.id, "proof"), tmp_path) == {}


@pytest.mark.parametrize("suffix", [".mp4", ".srt"])
def test_title_updates_on_file_rename_but_not_on_copy(workspace, tmp_path, suffix):
    path = tmp_path / f"MayaOkafor{suffix}"
    session = workspace.open(write_video(path) if suffix == ".mp4" else write_subtitles(path))
    assert workspace.open(shutil.copy(path, tmp_path / f"copy{suffix}")).clip.title == "MayaOkafor"
    workspace.open(path)
    workspace.open(path.rename(tmp_path / f"p01{suffix}"))
    assert session.clip.title == "p01"


@pytest.mark.parametrize("last_line", ["Tom: Thank you all for coming.", "Tom: Bye."])
def test_speaker_rename_in_file_is_detected_by_line_majority(workspace, tmp_path, last_line):
    lines = (LINES[0], "Maya Okafor: It is quiet there.", "Tom: Is it?")
    path = write_subtitles(
        tmp_path / "talk.srt", (*lines, "Maya Okafor: Thank you all for coming.")
    )
    session = workspace.open(path)
    store_proof(session, build_leaf(session, "Maya lives on Juniper Street.", 0))
    write_subtitles(path, (*(line.replace("Maya Okafor", "P01") for line in lines), last_line))
    workspace.open(path)
    proof = get_proof(export_present_state(workspace, "proof", tmp_path))
    assert proof["claim"] == "P01 lives on Juniper Street."


def test_rename_applies_to_non_speaking_person(workspace, session, tmp_path):
    identity = Assumption("The woman in red is Maya", "Maya")
    store_proof(session, build_leaf(session, "Maya waves.", 0, (identity,)), "wave")
    session.edit.confirm(identity)
    session.edit.rename_person("Maya", "P01")
    assert list_leaks(workspace, [session.id], tmp_path) == {}


def test_code_name_applies_renames_from_other_coded_clips(workspace, interview, tmp_path):
    workspace.codes.apply("Okafor > Commute", interview, range(2, 3))
    anonymize(interview)
    session = workspace.open(write_subtitles(tmp_path / "other.srt"))
    workspace.codes.apply("Okafor > Commute", session, range(1))
    assert list_leaks(workspace, [session.id], tmp_path, (".csv", ".qdpx", ".json")) == {}


def test_transferred_memos_contain_replacement_name(workspace, interview, tmp_path):
    anonymize(interview)
    lines = ("I live on [address] Street.", *LINES[1:])
    session = workspace.open(write_subtitles(tmp_path / "cut.srt", lines))
    workspace.transfer_work(interview.id, session.id).result()
    assert workspace.codes.codings(clip=session)
    assert list_leaks(workspace, [session.id], tmp_path) == {}
