from dataclasses import replace

import pytest

from sceneproof.domain.errors import InputError
from sceneproof.domain.explanation import Outcome, Query
from sceneproof.domain.library import StepRef, Topic
from sceneproof.domain.proof import (
    Assumption,
    Candidate,
    Evidence,
    EvidenceKind,
    Relation,
    Step,
    Verdict,
)
from sceneproof.service.workspace import Workspace
from sceneproof.store import explanations
from tests.service.sample_clip import CLEO_SPEAKS, build_leaf, store_proof, write_subtitles

ROOT_REF, FERRY_REF, FIRE_REF = (StepRef("proof", 0, path) for path in [(), (0,), (1,)])


def get_proof(session, explanation_id="proof"):
    return session.explanation(explanation_id).outcome.proof


def test_rejecting_step_contradicts_proof_without_starting_worker(workspace, session):
    changes = []
    workspace.subscribe(changes.append)
    session.edit.reject_step(FERRY_REF)
    assert get_proof(session).verdict is Verdict.CONTRADICTED
    assert [step.by_user for _, step in get_proof(session).walk()] == [False, True, False]
    assert [(change.label, Topic.EXPLANATIONS in change.topics) for change in changes] == [
        ("Reject step", True)
    ]
    assert workspace.engine.worker.pid is None


def test_corrections_can_be_undone_and_redone_after_restart(workspace, session):
    original_proof = get_proof(session)
    session.edit.accept_step(FIRE_REF)
    session.edit.note(FERRY_REF, "Bo saw it himself.")
    corrected_proof = get_proof(session)
    assert (corrected_proof.verdict, corrected_proof.children[0].note) == (
        "supported",
        "Bo saw it himself.",
    )
    with Workspace(workspace.home) as restarted_workspace:
        reopened_session = restarted_workspace.reopen("proof")
        reopened_session.edit.undo()
        reopened_session.edit.undo()
        assert get_proof(reopened_session) == original_proof
        assert (reopened_session.edit.undo_label, reopened_session.edit.redo_label) == (
            None,
            "Accept step",
        )
        reopened_session.edit.redo()
        reopened_session.edit.redo()
        assert get_proof(reopened_session) == corrected_proof


def test_new_edit_clears_redo_stack_unless_it_is_no_op(session):
    session.edit.reject_step(FERRY_REF)
    session.edit.undo()
    session.edit.note(FERRY_REF, "")
    assert session.edit.redo_label == "Reject step"
    session.edit.accept_step(FIRE_REF)
    assert session.edit.redo_label is None


def test_confirming_speaker_updates_all_dependent_proofs(session):
    store_proof(session, build_leaf(session, "Cleo lit something.", 3, (CLEO_SPEAKS,)), "other")
    session.edit.confirm(CLEO_SPEAKS)
    assert [
        (explanation.outcome.proof.verdict, explanation.stale)
        for explanation in session.explanations()
    ] == [(Verdict.SUPPORTED, False)] * 2
    assert (session.clip.lines[3].speaker, session.clip.lines[3].by_user) == ("Cleo", True)
    assert session.cast()[-1].confirmed == (CLEO_SPEAKS,)

    session.edit.withdraw(CLEO_SPEAKS)
    assert get_proof(session).verdict is Verdict.CONDITIONAL
    assert [member.name for member in session.cast()] == ["Ada", "Bo"]


def test_general_assumption_is_confirmed_only_in_target_step(session):
    assumption = Assumption("Both parts are about the same person.")
    for name in ("one", "other"):
        store_proof(session, build_leaf(session, "Someone lit a fire.", 3, (assumption,)), name)
    session.edit.confirm(assumption, StepRef("one", 0))
    assert (get_proof(session, "one").verdict, get_proof(session, "one").by_user) == (
        "supported",
        True,
    )
    assert get_proof(session, "other").verdict is Verdict.CONDITIONAL


def test_reassigning_speaker_makes_proof_stale_and_conditional(session):
    session.edit.confirm(CLEO_SPEAKS)
    session.edit.name_speaker([3], "Ada")
    assert session.explanation("proof").stale
    assert get_proof(session).verdict is Verdict.CONDITIONAL


def test_explanation_is_stale_only_when_cited_evidence_changes(session):
    session.edit.edit_line(0, replace(session.clip.lines[0], text="The lamp went out."))
    assert not session.explanation("proof").stale
    session.edit.edit_line(1, replace(session.clip.lines[1], text="The ferry missed the rocks."))
    assert session.explanation("proof").stale
    assert get_proof(session).all_evidence[0].text == "The ferry hit the rocks."
    session.edit.undo()
    assert not session.explanation("proof").stale


def test_proof_reflects_user_decision_on_assumed_link(session):
    pair = ("rocks", "swim")
    link = Evidence(EvidenceKind.LINK, 0.6, 1.7, "The ferry sank.", revision="first", link=pair)
    child_steps = (
        build_leaf(session, "The crew swam.", 2),
        build_leaf(session, "The ferry hit the rocks.", 1),
    )
    assumptions = (Assumption("The link is real", link=pair),)
    claim = "The crew swam because the ferry hit the rocks."
    causal_step = Step(
        claim, Verdict.CONDITIONAL, 0.7, "", assumptions, Relation.BECAUSE, child_steps, (link,)
    )
    store_proof(session, causal_step, "why")
    session.edit.confirm(assumptions[0])
    assert (get_proof(session, "why").verdict, session.explanation("why").stale) == (
        "supported",
        False,
    )
    session.edit.reject_link(*pair)
    assert (get_proof(session, "why").verdict, session.explanation("why").stale) == (
        "conditional",
        True,
    )
    session.edit.reject_evidence(StepRef("why", 0), link).result()
    session.edit.accept_step(StepRef("why", 0, (0,)))
    assert get_proof(session, "why").verdict is Verdict.UNPROVEN


def test_evidence_can_be_rejected_and_pinned_again(session):
    citation = get_proof(session).all_evidence[0]
    session.edit.reject_evidence(FERRY_REF, citation).result()
    assert get_proof(session).verdict is Verdict.UNPROVEN
    assert get_proof(session).children[0].rejected[-1].evidence == (citation,)

    session.edit.pin_lines(FERRY_REF, [2]).result()
    assert get_proof(session).verdict is Verdict.UNPROVEN
    session.edit.pin_lines(FERRY_REF, [1]).result()
    ferry_step = get_proof(session).children[0]
    assert (ferry_step.verdict, ferry_step.by_user) == (Verdict.SUPPORTED, True)
    assert replace(citation, by_user=True, pinned=True) in ferry_step.evidence


def test_pinned_frame_snaps_to_presentation_time(session):
    store_proof(session, Step("A dog is in the room."), "dog")
    pinned_step = session.edit.pin_frame(StepRef("dog", 0), 1.01).result().outcome.proof
    assert [
        (evidence.kind, evidence.start, evidence.by_user) for evidence in pinned_step.evidence
    ] == [("frame", 1, True)]
    assert pinned_step.verdict.holds


def test_reworded_step_is_verified_again(session):
    store_proof(session, Step("The crew swam."), "swim")
    session.edit.reword(StepRef("swim", 0), "The crew swam to the beach.").result()
    reworded_step = get_proof(session, "swim")
    assert (reworded_step.claim, reworded_step.verdict) == (
        "The crew swam to the beach.",
        "supported",
    )


def test_step_reworded_to_different_claim_does_not_support_parent(session):
    original_step = get_proof(session).children[0]
    session.edit.reword(FIRE_REF, "The crew swam to the beach.").result()
    ferry_step, fire_step = get_proof(session).children
    assert (ferry_step, fire_step.relation, fire_step.verdict) == (
        original_step,
        "follows",
        "unproven",
    )
    assert (fire_step.children[0].verdict, fire_step.all_evidence[0].line) == ("supported", 2)
    assert get_proof(session).verdict is Verdict.UNPROVEN
    session.edit.accept_step(StepRef("proof", 0, (1, 0)))
    assert get_proof(session).verdict is Verdict.UNPROVEN


def test_split_step_derives_verdict_from_children(session):
    claim = "The ferry hit the rocks and the crew swam to the beach."
    store_proof(session, Step(claim), "order")
    session.edit.split(StepRef("order", 0)).result()
    assert (get_proof(session, "order").verdict, get_proof(session, "order").by_user) == (
        "supported",
        True,
    )
    session.edit.reject_step(StepRef("order", 0, (0,)))
    assert get_proof(session, "order").verdict is Verdict.CONTRADICTED


def test_confirming_assumption_from_other_transcript_is_rejected(session, tmp_path):
    session.load_subtitles(write_subtitles(tmp_path / "b.srt", ["One.", "Two.", "Three.", "Four."]))
    assert session.explanation("proof").stale
    with pytest.raises(InputError, match="other subtitles"):
        session.edit.confirm(CLEO_SPEAKS)


def test_deleting_explanation_removes_only_its_corrections(session):
    session.edit.add_person("Dov")
    session.edit.reject_step(ROOT_REF)
    session.delete_explanation("proof")
    assert session.explanations() == ()
    assert [edit.label for edit in session.edit.log()] == ["Add Dov to the cast"]


def test_accepting_missing_answer_is_rejected(session):
    outcome = Outcome(Query("Who rang the bell?"), (Candidate("", 0, Step("Not found")),), 0)
    explanation = replace(session.explanation("proof"), id="unanswered", outcome=outcome)
    session.handle.write_clip(
        Topic.EXPLANATIONS, lambda db: explanations.save_explanation(db, explanation)
    )
    with pytest.raises(InputError, match="none to accept"):
        session.edit.accept_step(StepRef("unanswered", 0))
