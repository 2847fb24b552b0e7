from dataclasses import replace

import pytest

from sceneproof.domain.clip import Span
from sceneproof.domain.errors import InputError
from sceneproof.domain.formatting import describe_comment, describe_evidence, format_user_tag
from sceneproof.domain.library import StepRef
from sceneproof.domain.proof import Relation, Step, Verdict
from sceneproof.proving.tree_editing import MAX_DEPTH
from sceneproof.service.workspace import Workspace
from tests.service.sample_clip import CLEO_SPEAKS, build_leaf, store_proof

ROOT_REF, FERRY_REF, FIRE_REF = (StepRef("proof", 0, path) for path in [(), (0,), (1,)])


def get_step(session, ref):
    return (
        session.explanation(ref.explanation)
        .outcome.candidates[ref.candidate]
        .proof.get_step(ref.path)
    )


def list_claims(session, ref):
    return [(path, step.claim) for path, step in get_step(session, ref).walk() if path]


def fetch_comment(session, ref):
    session.edit.comment(ref.explanation).result()
    return get_step(session, ref).comment


@pytest.fixture
def model_explanation(session):
    return session.ask("What hit the rocks?", ["The ferry", "The lamp"]).result()


@pytest.fixture
def temporal_ref(session):
    child_steps = (
        build_leaf(session, "The lamp broke.", 0),
        build_leaf(session, "The ferry hit the rocks.", 1),
    )
    claim = "The lamp broke before the ferry hit the rocks."
    store_proof(
        session, Step(claim, Verdict.SUPPORTED, 0.8, "", (), Relation.BEFORE, child_steps), "order"
    )
    return StepRef("order", 0)


def test_argument_is_built_without_starting_worker(workspace, session):
    root = session.argue("Why did the ferry sink?", "It was dark.")
    lamp_ref = session.edit.add_step(root, "The lamp broke.")
    storm_ref = session.edit.add_step(root, "There was a storm.", 0)
    assert (lamp_ref.path, storm_ref.path) == ((0,), (0,))
    moved_ref = session.edit.move_step(storm_ref, replace(root, path=(1,)))
    assert list_claims(session, root) == [((0,), "The lamp broke."), ((0, 0), "There was a storm.")]
    explanation = session.explanation(root.explanation)
    assert (explanation.outcome.answer, explanation.outcome.by_user) == ("It was dark.", True)
    assert (format_user_tag(get_step(session, moved_ref)), explanation.provenance.models) == (
        "written by the user",
        (),
    )
    assert "Nothing in this clip is pinned" in describe_comment(get_step(session, moved_ref))
    assert workspace.engine.worker.pid is None


def test_user_answer_does_not_change_model_probabilities(session, model_explanation):
    root = session.edit.write_answer(model_explanation.id, "  A fishing\nboat ")
    outcome = session.explanation(model_explanation.id).outcome
    assert (outcome.answer, outcome.choice, outcome.by_user) == ("A fishing boat", None, True)
    assert outcome.candidates[:2] == model_explanation.outcome.candidates

    assert session.edit.write_answer(model_explanation.id, "the lamp") == root
    assert session.explanation(model_explanation.id).outcome.choice == 1
    session.edit.reject_step(root)
    assert session.explanation(model_explanation.id).outcome.answer == "The ferry"
    session.edit.withdraw_answer(model_explanation.id)
    assert session.explanation(model_explanation.id) == model_explanation


def test_editing_copied_proof_does_not_modify_model_proof(session, model_explanation):
    root = session.edit.write_answer(model_explanation.id, "The night ferry", keep_proof=True)
    assert get_step(session, root).children == (model_explanation.outcome.proof,)
    session.edit.reject_step(replace(root, path=(0,)))
    outcome = session.explanation(model_explanation.id).outcome
    assert (outcome.candidates[:2], outcome.proof.verdict) == (
        model_explanation.outcome.candidates,
        "supported",
    )
    assert fetch_comment(session, root).text.endswith("None of the steps below it holds.")


def test_each_edit_is_single_undo_step_after_comments_and_restart(
    workspace, session, model_explanation
):
    edit, states = session.edit, [model_explanation]

    def record_state(result):
        states.append(edit.comment(model_explanation.id).result())
        return result

    root = record_state(edit.write_answer(model_explanation.id, "A boat"))
    first_ref = record_state(edit.add_step(root, "The ferry hit the rocks."))
    second_ref = record_state(edit.add_step(root, "The crew swam."))
    record_state(edit.pin_lines(first_ref, [1]))
    record_state(edit.pin_link(second_ref, "rocks", "swim"))
    record_state(edit.unpin(first_ref, get_step(session, first_ref).evidence[0]))
    record_state(edit.reword(second_ref, "The crew swam to the beach."))
    record_state(edit.remove_step(record_state(edit.move_step(second_ref, first_ref))))
    with Workspace(workspace.home) as restarted_workspace:
        reopened_session = restarted_workspace.reopen(model_explanation.id)
        for state in reversed(states):
            assert reopened_session.explanation(model_explanation.id) == state
            reopened_session.edit.undo()
        for state in states[1:]:
            reopened_session.edit.redo()
            assert reopened_session.explanation(model_explanation.id) == state


def test_nli_comment_does_not_change_user_verdict(session):
    root = session.argue("The crew swam to the beach.")
    disputed_step = session.edit.pin_lines(root, [0]).result().outcome.proof
    assert (disputed_step.verdict, disputed_step.comment.verdict) == ("supported", "unproven")
    assert describe_comment(disputed_step).startswith("The verifier finds it unproven.")
    assert describe_evidence(disputed_step.evidence[0]).endswith("(pinned by the user)")
    confirmed_step = session.edit.pin_lines(root, [2]).result().outcome.proof
    assert describe_comment(confirmed_step).startswith("The verifier agrees.")

    session.edit.reject_step(root)
    assert (get_step(session, root).verdict, fetch_comment(session, root).verdict) == (
        "contradicted",
        "supported",
    )


def test_comment_is_invalidated_when_evidence_changes(session):
    root = session.argue("The crew swam to the beach.")
    session.edit.pin_lines(root, [2]).result()
    session.edit.edit_line(2, replace(session.clip.lines[2], text="The lamp is new."))
    assert (get_step(session, root).comment, session.edit.lacks_comments(root.explanation)) == (
        None,
        True,
    )
    assert fetch_comment(session, root).verdict is Verdict.UNPROVEN


def test_nli_comment_reports_whether_children_entail_step(session):
    root = session.argue("The crew swam.")
    session.edit.add_step(root, "The lamp broke.")
    assert fetch_comment(session, root).text == "It does not follow from the steps below it."
    session.edit.add_step(root, "The crew swam to the beach.")
    assert fetch_comment(session, root).verdict is Verdict.SUPPORTED


@pytest.mark.parametrize(
    ("connective", "verdict"),
    [("before", "supported"), ("after", "contradicted"), ("because", "unproven")],
)
def test_supported_children_do_not_prove_their_relation(session, connective, verdict):
    root = session.argue(f"The ferry hit the rocks {connective} the crew swam to the beach.")
    for line, claim in ((1, "The ferry hit the rocks."), (2, "The crew swam to the beach.")):
        session.edit.pin_lines(session.edit.add_step(root, claim), [line])
    assert fetch_comment(session, root).verdict == verdict


def test_pinned_link_is_directional_and_conditional_until_confirmed(session):
    forward_ref = session.argue("The crew swims because the ferry hits the rocks.")
    reversed_ref = session.argue("The ferry hits the rocks because the crew swims.")
    for root in (forward_ref, reversed_ref):
        session.edit.pin_link(root, "rocks", "swim").result()
    assert [fetch_comment(session, ref).verdict for ref in (forward_ref, reversed_ref)] == [
        "conditional",
        "unproven",
    ]
    assert describe_evidence(get_step(session, forward_ref).evidence[0]).startswith(
        "an estimated causal link"
    )
    session.edit.confirm_link("rocks", "swim")
    assert fetch_comment(session, forward_ref).verdict is Verdict.SUPPORTED


@pytest.mark.parametrize("path", [(), (0,), (1,)])
@pytest.mark.parametrize("name", ["proof", "order"])
def test_irrelevant_pin_preserves_verdicts_and_adds_unproven_comment(
    session, temporal_ref, name, path
):
    def list_verdicts():
        return [
            (step.verdict, step.probability > 0.7, step.assumes)
            for _, step in get_step(session, root).walk()
        ]

    root, ref = StepRef(name, 0), StepRef(name, 0, path)
    original_verdicts, model_evidence = list_verdicts(), get_step(session, ref).evidence
    session.edit.pin_lines(ref, [2]).result()
    *remaining_evidence, pin = get_step(session, ref).evidence
    assert (list_verdicts(), tuple(remaining_evidence), pin.line) == (
        original_verdicts,
        model_evidence,
        2,
    )
    assert get_step(session, ref).comment.verdict is Verdict.UNPROVEN
    session.edit.unpin(ref, pin).result()
    assert (list_verdicts(), get_step(session, ref).evidence, get_step(session, ref).comment) == (
        original_verdicts,
        model_evidence,
        None,
    )


def test_step_proved_by_pin_is_unproven_after_unpinning(session):
    store_proof(session, Step("The crew swam to the beach."), "swim")
    ref = StepRef("swim", 0)
    session.edit.pin_lines(ref, [2]).result()
    assert session.edit.pin_lines(ref, [0]).result().outcome.proof.verdict is Verdict.SUPPORTED
    remaining_step = (
        session.edit.unpin(ref, get_step(session, ref).evidence[1]).result().outcome.proof
    )
    assert (remaining_step.verdict, [evidence.line for evidence in remaining_step.evidence]) == (
        "unproven",
        [0],
    )


def test_line_pinned_to_relation_does_not_prove_relation(session):
    child_steps = (
        build_leaf(session, "The crew swam.", 2),
        build_leaf(session, "The lamp broke.", 0),
    )
    claim = "The crew swam because the lamp broke."
    store_proof(session, Step(claim, relation=Relation.BECAUSE, children=child_steps), "why")
    session.edit.pin_lines(StepRef("why", 0), [3]).result()
    session.edit.accept_step(StepRef("why", 0, (0,)))
    assert get_step(session, StepRef("why", 0)).verdict is Verdict.UNPROVEN


def test_search_result_and_span_can_be_pinned(session):
    (moment,) = session.find("The crew swam to the beach").result().outcome.moments
    root = session.argue("The crew swam.")
    session.edit.pin_moment(root, moment).result()
    session.edit.pin_span(root, Span(0.0, 1.0)).result()
    citations = [
        (evidence.kind, evidence.line, evidence.start, evidence.end)
        for evidence in get_step(session, root).evidence
    ]
    assert citations == [
        ("line", 0, 0.0, 0.5),
        ("frame", None, 0.0, 1.0),
        ("line", 1, 0.6, 1.1),
        ("line", 2, 1.2, 1.7),
    ]


def test_user_verdict_is_tagged_on_ancestor_steps(session):
    session.edit.accept_step(FIRE_REF)
    user_tags = [format_user_tag(step) for _, step in get_step(session, ROOT_REF).walk()]
    assert user_tags == ["rests on the user’s verdict", "", "set by the user"]
    assert get_step(session, FIRE_REF).comment.verdict is Verdict.CONDITIONAL


def test_removing_rejected_step_does_not_prove_model_claim(session):
    session.edit.reject_step(FIRE_REF)
    session.edit.remove_step(FIRE_REF)
    session.edit.accept_step(FERRY_REF)
    assert (get_step(session, ROOT_REF).verdict, get_step(session, ROOT_REF).by_user) == (
        "unproven",
        True,
    )


def test_adding_child_to_model_step_preserves_verdict_and_relation(session, temporal_ref):
    original_step = get_step(session, temporal_ref)
    added_ref = session.edit.add_step(temporal_ref, "It was night.")
    session.edit.reject_step(added_ref)
    assert (
        get_step(session, temporal_ref).verdict,
        get_step(session, temporal_ref).children[0],
    ) == (
        "supported",
        original_step,
    )
    session.edit.reject_step(replace(temporal_ref, path=(0, 0)))
    assert get_step(session, temporal_ref).verdict is Verdict.UNPROVEN


def test_assumption_under_user_accepted_step_can_be_confirmed(session):
    session.edit.accept_step(ROOT_REF)
    session.edit.confirm(CLEO_SPEAKS)
    assert get_step(session, FIRE_REF).verdict is Verdict.SUPPORTED


def test_rewording_user_claim_retains_pins_and_updates_query_text(session):
    root = session.argue("The crew drowned.")
    session.edit.pin_lines(root, [2]).result()
    outcome = session.edit.reword(root, "The crew swam.").result().outcome
    assert (outcome.query.text, outcome.proof.comment.verdict) == ("The crew swam.", "supported")


def test_splitting_user_step_retains_verdict_and_adds_model_children(session):
    root = session.argue("The ferry hit the rocks and the pilot slept.")
    proof = session.edit.split(root).result().outcome.proof
    assert [step.verdict for _, step in proof.walk()] == ["supported", "supported", "unproven"]
    assert (proof.written, proof.is_disputed) == (True, True)


def test_steps_with_identical_claims_are_edited_independently(session):
    root = session.argue("It sank.")
    first_ref, second_ref = (session.edit.add_step(root, "It leaked.") for _ in range(2))
    session.edit.reject_step(first_ref)
    assert get_step(session, second_ref).verdict is Verdict.SUPPORTED


def test_argument_export_round_trips_without_other_explanations(
    workspace, session, model_explanation, tmp_path
):
    session.edit.write_answer(model_explanation.id, "A private guess")
    root = session.argue("Who swam?", "The crew")
    for claim in ("The crew swam.", "It was cold.", "It was dark."):
        session.edit.pin_lines(session.edit.add_step(root, claim), [2]).result()
    export_path = workspace.export(root.explanation, tmp_path / "mine.json").result()
    assert "private guess" not in export_path.read_text()
    with Workspace(tmp_path / "other") as other_workspace:
        other_workspace.import_file(export_path)
        imported_explanation = other_workspace.reopen(root.explanation).explanation(
            root.explanation
        )
    assert imported_explanation == session.explanation(root.explanation)


def test_invalid_edit_is_rejected_atomically(session, temporal_ref):
    list_ref = StepRef(session.find("The crew swam to the beach").result().id, 0)
    edit, first_ref = session.edit, replace(temporal_ref, path=(0,))
    for invalid_edit, message in [
        (lambda: edit.write_answer("proof", "Yes"), "Only a question"),
        (lambda: edit.withdraw_answer("proof"), "no answer of yours"),
        (lambda: edit.add_step(ROOT_REF, " "), "The claim is empty"),
        (lambda: edit.add_step(ROOT_REF, "x" * 1001), "limit is 1000"),
        (lambda: edit.add_step(replace(ROOT_REF, path=(7,)), "x"), "no such step"),
        (lambda: edit.add_step(list_ref, "x"), "A list keeps"),
        (lambda: edit.remove_step(ROOT_REF), "first step"),
        (lambda: edit.move_step(ROOT_REF, FIRE_REF), "below itself"),
        (lambda: edit.move_step(FIRE_REF, temporal_ref), "its own proof"),
        (lambda: edit.move_step(first_ref, temporal_ref, 1), "“before” depends on it"),
        (lambda: edit.unpin(FERRY_REF, get_step(session, FERRY_REF).evidence[0]), "not pinned"),
        (lambda: edit.pin_link(FERRY_REF, "lamp", "swim"), "not linked"),
        (lambda: edit.pin_span(FERRY_REF, Span(50, 60)), "no line or frame"),
        (lambda: session.argue("Who?", ""), "The answer is empty"),
    ]:
        with pytest.raises(InputError, match=message):
            invalid_edit()
    assert edit.log() == ()


def test_step_beyond_maximum_depth_is_rejected(session):
    ref = session.argue("It sank.")
    for _ in range(MAX_DEPTH):
        ref = session.edit.add_step(ref, "Deeper.")
    with pytest.raises(InputError, match="levels deep"):
        session.edit.add_step(ref, "Deeper.")
