import shutil
from dataclasses import replace

import pytest

from sceneproof.domain.errors import InputError
from sceneproof.domain.library import StepRef
from sceneproof.domain.proof import Verdict
from sceneproof.service.workspace import Workspace
from tests.media.videos import draw_frame_number, write_video
from tests.service.sample_collection import TALKS, build_filler_talks, write_talks
from tests.word_models import WordModels

TWO_CLIP_CLAIM = "Anna sold the boat and Anna moved to Oslo"


@pytest.fixture
def make_collection(workspace, tmp_path):
    def write_collection(collection=TALKS):
        return workspace.collection(write_talks(tmp_path / "talks", collection))

    return write_collection


def get_ids_by_title(collection):
    return {entry.title: entry.id for entry in collection.clips()}


def list_quotes(explanation):
    return [
        (evidence.clip_title, evidence.text) for evidence in explanation.outcome.proof.all_evidence
    ]


def test_relevant_clip_is_retrieved_and_cited(make_collection):
    collection = make_collection(TALKS | build_filler_talks(30))
    result = collection.ask("What hit the rocks?", ["The whale", "The ferry"]).result().explanation
    assert (result.outcome.answer, result.outcome.proof.verdict) == ("The ferry", "supported")
    assert list_quotes(result) == [("talk 1", "The ferry hit the rocks.")]
    assert result.provenance.clip_id == get_ids_by_title(collection)["talk 1"]
    assert result.outcome.proof.rationale.endswith("Read the likeliest of 33 clips.")
    assert [record.id for record in collection.asked()] == [result.id]


def test_cross_clip_identity_is_assumption_until_confirmed(workspace, make_collection):
    collection = make_collection()
    result = collection.check(TWO_CLIP_CLAIM).result().explanation
    proof = result.outcome.proof
    assert list_quotes(result) == [
        ("talk 2", "Anna sold the boat."),
        ("talk 10", "Anna moved to Oslo."),
    ]
    assert [record.clip for record in proof.all_evidence] == [
        "",
        get_ids_by_title(collection)["talk 10"],
    ]
    assert proof.verdict is Verdict.CONDITIONAL
    (assumption,) = proof.assumes
    assert assumption.text.startswith("Anna, ")

    session = workspace.session(result.id)
    session.edit.confirm(assumption, StepRef(result.id, 0))
    assert session.explanation(result.id).outcome.proof.verdict is Verdict.SUPPORTED


def test_accepting_child_step_retains_cross_clip_identity_assumption(workspace, make_collection):
    result = make_collection().check(TWO_CLIP_CLAIM).result().explanation
    session, part = workspace.session(result.id), StepRef(result.id, 0, (1,))
    session.edit.reject_step(part)
    session.edit.accept_step(part)
    assert session.explanation(result.id).outcome.proof.assumes == result.outcome.proof.assumes


@pytest.mark.parametrize("word", ["before", "after", "while", "because"])
def test_temporal_and_causal_relations_are_unproven_across_clips(make_collection, word):
    collection = make_collection(
        {"a": ("Cleo says hello.",), "b": ("Eve: Well.", "Eve: Fine.", "Eve says bye.")}
    )
    proof = (
        collection.check(f"Cleo says hello {word} Eve says bye").result().explanation.outcome.proof
    )
    assert [child.verdict.holds for child in proof.children] == [True, True]
    assert proof.verdict is Verdict.UNPROVEN


def test_conjunct_without_evidence_in_any_clip_is_unproven(make_collection):
    claim = "The storm broke the lighthouse lamp and the bakery opened and Anna painted Oslo"
    proof = make_collection().check(claim).result().explanation.outcome.proof
    assert [leaf.verdict.holds for leaf in proof.leaves] == [True, True, False]
    assert proof.verdict is Verdict.UNPROVEN


def test_count_aggregates_all_clips_with_completeness_assumption(make_collection, tmp_path):
    collection = make_collection({})
    write_video(tmp_path / "talks" / "yard.mp4")
    write_video(
        tmp_path / "talks" / "park.mp4", [draw_frame_number(index) for index in range(30, 60)]
    )
    outcome = collection.ask("How often is a dog seen?").result().explanation.outcome
    assert list(dict.fromkeys(element.clip_title for element in outcome.moments)) == [
        "park",
        "yard",
    ]
    assert outcome.answer == f"{len(outcome.moments)} times"
    assert [element.text for element in outcome.proof.assumes] == [
        "The search missed no other moment."
    ]


def test_dialogue_context_does_not_cross_clip_boundary(make_collection):
    lines = "Ada: Who broke the lamp?", "Bo: Cleo did."
    collection = make_collection({"a": lines[:1], "b": lines[1:]})
    assert (
        not collection.check("Cleo broke the lamp").result().explanation.outcome.proof.verdict.holds
    )
    collection = make_collection({"c": lines})
    assert collection.check("Cleo broke the lamp").result().explanation.outcome.proof.verdict.holds


def test_contradicting_clip_makes_verdict_conditional(make_collection):
    collection = make_collection(
        {"a": ("Ada: Anna sold the boat.",), "b": ("Bo: Anna has not sold the boat.",)}
    )
    proof = collection.check("Anna sold the boat").result().explanation.outcome.proof
    assert proof.verdict is Verdict.CONDITIONAL
    assert "“b”, which says otherwise" in proof.assumes[0].text
    assert proof.rejected[-1].evidence[0].clip == get_ids_by_title(collection)["b"]


def test_conflicting_answers_across_clips_are_conditional(make_collection):
    collection = make_collection(
        {"a": ("Ada: Helen leads audits.",), "b": ("Bo: Peter leads audits now.",)}
    )
    outcome = collection.ask("Who leads audits?", ["Helen", "Peter"]).result().explanation.outcome
    assert [record.proof.verdict for record in outcome.candidates] == [Verdict.CONDITIONAL] * 2
    assert "gives another answer" in outcome.proof.assumes[0].text


def test_negation_is_conditional_when_clips_are_unsearched(make_collection):
    collection = make_collection(
        {"b": ("Bo: Anna has not sold the boat.",)} | build_filler_talks(10)
    )
    proof = collection.check("Anna has not sold the boat").result().explanation.outcome.proof
    assert proof.verdict is Verdict.CONDITIONAL
    assert "not read" in proof.assumes[0].text


def test_speaker_assumption_from_other_clip_has_no_local_name_or_lines(workspace, make_collection):
    collection = make_collection(
        {"a": ("Ada: The storm came.",), "b": ("Dev: Go on, Cleo.", "I lit a fire.")}
    )
    result = collection.check("The storm came and Cleo lit a fire").result().explanation
    assumption = result.outcome.proof.children[1].assumes[0]
    assert assumption.text.startswith("In “b”: Cleo speaks")
    assert (assumption.name, assumption.lines) == (None, ())


def test_search_lists_all_clips_with_lexical_match_in_order(make_collection):
    ferry_talks = {
        f"ferry {index}": ("Gus: Hello.", f"Gus: Ferry {index} left.") for index in range(12)
    }
    result = (
        make_collection(ferry_talks | TALKS | build_filler_talks(20))
        .find("ferry")
        .result()
        .explanation
    )
    assert [element.clip_title for element in result.outcome.moments] == [
        *ferry_talks,
        "talk 1",
        "talk 2",
    ]
    assert "17 likeliest of 35 clips" in result.outcome.proof.rationale


def test_visual_claim_selects_video_in_mixed_collection(make_collection, tmp_path):
    collection = make_collection()
    write_video(tmp_path / "talks" / "yard.mp4")
    proof = collection.check("A dog is in the room").result().explanation.outcome.proof
    assert [(record.clip_title, record.kind) for record in proof.all_evidence] == [
        ("yard", "frame")
    ]


def test_failed_clip_is_reported_and_remaining_clips_are_searched(
    workspace, make_collection, tmp_path
):
    make_collection({"film": ("Ada: Anna sold the boat cheaply.",)} | TALKS)
    write_video(video := tmp_path / "talks" / "film.mp4")
    workspace.collections.add("Talks", video.parent).result()
    video.unlink()
    result = workspace.collection("@Talks").check("Anna sold the boat").result()
    assert [
        (element.title, "moved or deleted" in element.error) for element in result.failures
    ] == [("film", True)]
    assert list_quotes(result.explanation) == [("talk 2", "Anna sold the boat.")]


def test_directory_without_clips_is_rejected(make_collection):
    with pytest.raises(InputError, match="has no clip"):
        make_collection({}).ask("Who left?").result()


def test_corrected_line_is_searchable_and_marks_citing_explanation_stale(
    workspace, make_collection
):
    collection = make_collection(TALKS | build_filler_talks(10))
    result = collection.check(TWO_CLIP_CLAIM).result().explanation
    other_session = workspace.session(get_ids_by_title(collection)["talk 10"])
    other_session.edit.edit_line(
        2, replace(other_session.clip.lines[2], text="Zed painted the fence.")
    )
    assert workspace.session(result.id).explanation(result.id).stale
    assert (
        list_quotes(collection.check("Zed painted the fence").result().explanation)[0][0]
        == "talk 10"
    )
    other_session.edit.undo()
    assert not workspace.session(result.id).explanation(result.id).stale


def test_missing_or_corrupt_cache_is_rebuilt(workspace, make_collection):
    collection = make_collection()
    collection.check("Anna sold the boat").result()
    corrupt_path, deleted_path, _ = workspace.engine.cache_dir.rglob("sketch.sqlite")
    corrupt_path.write_bytes(b"damaged")
    shutil.rmtree(deleted_path.parent)
    assert len(list_quotes(collection.check(TWO_CLIP_CLAIM).result().explanation)) == 2


@pytest.mark.parametrize(
    ("deleted_title", "kept_title"), [("talk 2", "talk 10"), ("talk 10", "talk 2")]
)
def test_deleting_clip_removes_only_its_evidence(
    workspace, make_collection, deleted_title, kept_title
):
    collection = make_collection()
    result, clips = (
        collection.check(TWO_CLIP_CLAIM).result().explanation,
        get_ids_by_title(collection),
    )
    session = workspace.session(result.id)
    session.edit.note(StepRef(result.id, 0), "Ask her.")
    workspace.delete(clips[deleted_title])

    (remaining_explanation,) = workspace.session(clips[kept_title]).explanations()
    proof = remaining_explanation.outcome.proof
    assert (remaining_explanation.id, proof.verdict, proof.note) == (
        result.id,
        Verdict.UNPROVEN,
        "Ask her.",
    )
    assert [(record.clip, record.clip_title) for record in proof.all_evidence] == [("", kept_title)]
    assert any("deleted" in child.rationale for child in proof.children)
    assert not remaining_explanation.stale


def test_deleting_clips_removes_their_moments_and_then_empty_listing(workspace, make_collection):
    collection = make_collection()
    result, clips = collection.find("ferry").result().explanation, get_ids_by_title(collection)
    workspace.delete(clips["talk 1"])
    assert workspace.session(result.id).explanation(result.id).outcome.answer == "1 moment"
    assert b"hit the rocks" not in (workspace.home / "library.sqlite").read_bytes()
    workspace.delete(clips["talk 2"])
    assert collection.asked() == ()


def test_argument_retains_verdict_when_pinned_clip_is_deleted(workspace, make_collection):
    result = make_collection().find("ferry").result().explanation
    session, moment = workspace.session(result.id), result.outcome.moments[1]
    root = session.argue("How was the ferry?", "Unlucky")
    step = session.edit.add_step(root, "It was not on time.")
    session.edit.pin_moment(step, moment).result()
    workspace.delete(moment.clip)

    remaining_outcome = session.explanation(root.explanation).outcome
    assert (
        remaining_outcome.answer,
        remaining_outcome.proof.verdict.holds,
        remaining_outcome.proof.all_evidence,
    ) == (
        "Unlucky",
        True,
        (),
    )
    assert b"was late" not in (workspace.home / "library.sqlite").read_bytes()


def test_cross_clip_export_imports_without_other_clip(workspace, make_collection, tmp_path):
    result = make_collection().check(TWO_CLIP_CLAIM).result().explanation
    report = workspace.export(result.id, tmp_path / "proof.md").result().read_text()
    assert "talk 10, according to Eve" in report
    with Workspace(tmp_path / "other", WordModels) as other_workspace:
        session = other_workspace.import_file(
            workspace.export(result.id, tmp_path / "proof.json").result()
        )
        assert session.explanation(result.id).outcome.candidates == result.outcome.candidates
