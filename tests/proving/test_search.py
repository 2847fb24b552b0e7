from dataclasses import replace

import pytest

from sceneproof.domain.clip import Span
from sceneproof.domain.errors import InputError
from sceneproof.domain.explanation import Query
from sceneproof.domain.job import run_to_completion
from sceneproof.domain.proof import Relation, Verdict
from sceneproof.domain.quality import compute_composition_score
from sceneproof.domain.settings import PRESETS, Preset, Settings
from sceneproof.proving import propagation
from sceneproof.reasoning.reasoner import Decomposition
from tests.proving.fake_models import (
    FakeFootage,
    FakeModels,
    ask_question,
    check_claim,
    create_clip,
    create_prover,
    get_cited_positions,
)

DIALOGUE = create_clip(
    "Ann: I found the key.", "Bob: Lovely weather today.", "Bob: I sold the boat."
)
PAPER = PRESETS[Preset.PAPER]


def test_answer_selection_is_independent_of_option_order():
    options = ["The piano", "The boat", "The farm"]
    for order in (options, options[::-1], sorted(options)):
        outcome = ask_question("What did Bob sold?", order, DIALOGUE)
        assert (outcome.answer, outcome.proof.claim) == ("The boat", "Bob sold The boat.")
        assert sum(item.probability for item in outcome.candidates) == pytest.approx(1)


def test_question_answered_from_dialogue_skips_vision_model():
    models = FakeModels()
    ask_question(
        "What did Bob sold?", ["The boat", "The piano"], DIALOGUE, FakeFootage("room"), models
    )
    assert models.viewed_times == []


def test_option_without_dialogue_evidence_is_proved_on_frames():
    outcome = ask_question(
        "What jumps?", ["A cat", "A dog"], DIALOGUE, FakeFootage("room", "dog jumps")
    )
    assert (outcome.answer, get_cited_positions(outcome.proof)) == ("A dog", [15])


def test_proposed_answer_is_supported_only_after_verification():
    def get_verdict(reply):
        return ask_question(
            "What did Bob sold?", [], DIALOGUE, models=FakeModels(answer=reply)
        ).proof.verdict

    assert get_verdict("the boat") is Verdict.SUPPORTED
    assert get_verdict("a piano") is Verdict.UNPROVEN


def test_placeholder_for_unknown_speaker_is_not_an_answer():
    def ask_speaker(line, answer):
        return ask_question(
            "Who says hurry?", [], create_clip(line), models=FakeModels(answer=answer)
        )

    outcome = ask_speaker("Hurry!", "Someone")
    assert (outcome.answer, outcome.proof.verdict) == (None, Verdict.UNPROVEN)
    assert ask_speaker("Ann: Hurry!", "Ann").answer == "Ann"


def test_empty_clip_returns_no_answer():
    outcome = ask_question("What did Bob sold?", [], create_clip())
    assert (outcome.answer, outcome.proof.verdict) == (None, Verdict.UNPROVEN)


def test_yes_no_question_is_answered_by_verifying_claim():
    assert ask_question("Did Bob sold the boat?", [], DIALOGUE).answer == "Yes"
    assert ask_question("Did Bob sold the boat?", ["No", "Yes"], DIALOGUE).choice == 1
    assert ask_question("Did Bob sold the piano?", [], DIALOGUE).answer is None


def test_improbable_option_sets_choice_but_not_answer():
    outcome = ask_question("What did Bob sold?", ["A piano", "A farm", "A hat"], DIALOGUE)
    assert (outcome.answer, outcome.choice is None) == (None, False)


def test_statement_omitting_answer_falls_back_to_question_and_answer():
    models = FakeModels(statement={"The red boat": "Bob sold the boat."})
    outcome = ask_question("What did Bob sold?", ["The red boat"], DIALOGUE, models=models)
    assert outcome.proof.claim == "What did Bob sold? The red boat."
    assert not outcome.proof.verdict.holds


def test_statement_that_changes_temporal_relation_is_rejected():
    models = FakeModels(statement={"Before": "Bob left when the storm came."})
    outcome = ask_question("When did Bob left?", ["Before the storm came"], DIALOGUE, models=models)
    assert outcome.proof.claim == "When did Bob left? Before the storm came."


def test_facts_from_distant_lines_become_separate_steps():
    filler = [f"Cy: Remark number {number}." for number in range(20)]
    dialogue = create_clip("Ann: The keeper is Brandt.", *filler, "Bob: The keeper owns a key.")
    proof = check_claim("Brandt owns a key.", dialogue)
    assert (proof.verdict, proof.relation) == (Verdict.SUPPORTED, Relation.FOLLOWS)
    assert [get_cited_positions(child) for child in proof.children] == [[0], [21]]


def test_claim_is_proved_without_rewriter_model():
    class ModelsWithoutRewriter(FakeModels):
        def generate(self, prompt, max_tokens, count=1, lines=1):
            return [""] * count

        def choose(self, prompt, replies):
            return [0.998, 0.001, 0.001]

    models = ModelsWithoutRewriter()
    del models.reasoner
    assert check_claim("Bob sold the boat.", DIALOGUE, models=models).verdict is Verdict.SUPPORTED


def test_evidence_is_restricted_to_query_span():
    def get_verdict(span):
        query = Query("Bob sold the boat.", is_claim=True, span=span)
        return run_to_completion(create_prover(DIALOGUE).answer_query(query)).proof.verdict

    assert (get_verdict(Span(19, 30)), get_verdict(Span(0, 19))) == (
        Verdict.SUPPORTED,
        Verdict.UNPROVEN,
    )


def test_line_is_retrieved_from_long_transcript():
    lines = [f"Ann: Remark number {index} about nothing." for index in range(1500)]
    lines[1234] = "Bob: I sold the boat."
    assert get_cited_positions(check_claim("Bob sold the boat.", create_clip(*lines))) == [1234]


def test_search_does_not_exceed_frame_budget():
    models = FakeModels()
    proof = check_claim(
        "A dog jumps.", create_clip(), FakeFootage(*["room"] * 50), models, Settings(frame_budget=5)
    )
    assert len(set(models.viewed_times)) == 5
    assert "5 of 50 keyframes" in proof.rationale


def test_progress_reports_partial_proof_trees():
    job = create_prover(DIALOGUE).answer_query(
        Query("Ann found the key and Bob sold the boat.", is_claim=True)
    )
    trees = [progress.candidates[0].proof for progress in job if progress.candidates]
    states = [[child.pending for child in tree.children] for tree in trees]
    assert states[-1] == [False, False]
    assert states.index([True, True]) < states.index([False, True])


def test_non_equivalent_decomposition_is_rejected():
    claim = "The tall sailor from Leeds sold his old boat."
    models = FakeModels(
        decomposition=Decomposition("The sailor sold his boat.", "and", "The boat is purple.")
    )
    proof = check_claim(claim, create_clip(), models=models)
    assert proof.children == ()
    assert "do not mean" in proof.rejected[0].check


def test_paper_preset_leaf_requires_inference_to_pass_filters():
    faithful_models = FakeModels(inference="Bob sold the boat.")
    proof = check_claim("Bob sold the boat.", DIALOGUE, None, faithful_models, PAPER)
    assert (proof.verdict, get_cited_positions(proof)) == (Verdict.SUPPORTED, [0, 1, 2])

    unfaithful_models = FakeModels(inference="Bob sold the piano.")
    proof = check_claim("Bob sold the piano.", DIALOGUE, None, unfaithful_models, PAPER)
    assert (proof.verdict, proof.rejected[0].check) == (
        Verdict.UNPROVEN,
        "the lines do not say this",
    )
    unfiltered_settings = replace(PAPER, filter_faithfulness=False)
    assert check_claim(
        "Bob sold the piano.", DIALOGUE, None, unfaithful_models, unfiltered_settings
    ).verdict.holds


def test_paper_preset_requires_over_ten_percent_positive_frames():
    def get_verdict(count):
        footage = FakeFootage(*["dog jumps"] * count, *["room"] * (10 - count))
        return check_claim("A dog jumps.", create_clip(), footage, settings=PAPER).verdict

    assert (get_verdict(1), get_verdict(2)) == (Verdict.UNPROVEN, Verdict.SUPPORTED)


def test_paper_preset_selects_most_complete_tree_and_retains_unproven_leaf():
    footage = FakeFootage("dog jumps", "dog jumps")
    outcome = ask_question(
        "What jumps while the horse sleeps?",
        ["A cat", "A dog"],
        create_clip(),
        footage,
        settings=PAPER,
    )
    assert (outcome.answer, outcome.proof.relation) == ("A dog", Relation.AND)
    assert [leaf.verdict for leaf in outcome.proof.leaves] == [Verdict.SUPPORTED, Verdict.UNPROVEN]


def test_selected_proof_has_quality_scores_and_judge_name():
    query = Query("Ann found the key and Bob sold the boat.", is_claim=True)
    outcome = run_to_completion(create_prover(DIALOGUE).answer_query(query))
    assert outcome.judge == "entailment"
    assert compute_composition_score(outcome.proof) > 0.9


def test_prompt_override_with_invalid_fields_is_rejected():
    with pytest.raises(InputError, match="premise"):
        check_claim(
            "Bob sold the boat.", DIALOGUE, settings=Settings(prompts={"follows": "Is {claim}?"})
        )


def test_rejecting_step_updates_parent_verdict_and_answer():
    outcome = ask_question(
        "What did Bob sold after Ann found the key?", ["The boat", "The piano"], DIALOGUE
    )
    leaf = outcome.proof.children[0]
    assert propagation.replace_step(outcome, 0, (0,), leaf) == outcome
    rejected_step = replace(leaf, verdict=Verdict.CONTRADICTED, probability=0.0, by_user=True)
    revised_outcome = propagation.replace_step(outcome, 0, (0,), rejected_step)
    assert revised_outcome.candidates[0].proof.verdict is Verdict.CONTRADICTED
    assert revised_outcome.answer == "The piano"


def test_confirming_last_assumption_makes_proof_supported():
    dialogue = create_clip("Ann: I found the key, Bob.", "I sold the boat.")
    query = Query("Ann found the key and Bob sold the boat.", is_claim=True)
    outcome = run_to_completion(create_prover(dialogue).answer_query(query))
    (assumption,) = outcome.proof.assumes
    confirmed_proof = propagation.confirm_assumption(outcome, assumption).proof
    assert (confirmed_proof.verdict, confirmed_proof.assumes) == (Verdict.SUPPORTED, ())
    assert confirmed_proof.probability == pytest.approx(
        outcome.proof.probability / (1 - assumption.doubt), abs=0.01
    )
    assert assumption.doubt > 0
