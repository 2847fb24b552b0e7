"""Proofs from the reasoner's facts: each is verified, and the conclusion is checked on them."""

from dataclasses import replace

import pytest

from sceneproof.domain.proof import Assumption, EvidenceKind, Relation, Verdict
from sceneproof.inference.roles import Entailment
from sceneproof.proving import propagation
from sceneproof.reasoning.decomposition import ClaimSplit, split_claims
from sceneproof.reasoning.questions import build_hypotheses, build_presupposition, parse_question
from sceneproof.reasoning.reasoner import Decomposition, Modality, Reference, Tone
from tests.proving.fake_models import (
    FakeFootage,
    FakeModels,
    ask_question,
    check_claim,
    create_clip,
    create_context,
    get_cited_positions,
)

FILLER_LINES = [f"Cy: Remark number {number}." for number in range(20)]
KEEPER_DIALOGUE = create_clip(
    "Ann: The keeper is Brandt.", *FILLER_LINES, "Bob: The keeper owns a key.", "Bob: Tea is ready."
)
KEEPER_FACTS = ("The keeper is Brandt.", "Tea is ready.", "The keeper owns a key.")
BOAT_DIALOGUE = create_clip("Ann: The engine broke.", "Bob: I sold the boat.")
WHY_SOLD = "Why did Bob sold the boat?"


class ScriptedEntailmentModels(FakeModels):
    """Gives `log_probability` of entailment to each of `pairs`: a premise's start and a claim."""

    def __init__(self, *pairs, log_probability=-0.001, **script):
        super().__init__(**script)
        self._pairs, self._result = pairs, Entailment(log_probability, -7.0, -7.0)

    def entail(self, pairs):
        return [
            self._result
            if any(premise.startswith(start) and claim == end for start, end in self._pairs)
            else result
            for (premise, claim), result in zip(pairs, super().entail(pairs), strict=True)
        ]


def create_reason_models(**script):
    """The NLI model is undecided on whether the broken engine is why the boat was sold."""
    pair = "Ann:", "Bob sold the boat because the engine broke."
    return ScriptedEntailmentModels(pair, log_probability=-0.7, answer="the engine broke", **script)


def test_answer_follows_from_verified_facts_without_unneeded_ones():
    models = FakeModels(answer="Brandt", facts=KEEPER_FACTS)
    outcome = ask_question("Who owns a key?", [], KEEPER_DIALOGUE, models=models)
    proof = outcome.proof
    assert (outcome.answer, proof.verdict) == ("Brandt", Verdict.SUPPORTED)
    assert proof.relation is Relation.FOLLOWS
    assert [get_cited_positions(child) for child in proof.children] == [[0], [21]]


def test_unproven_answer_shows_which_fact_held_and_which_is_missing():
    models = FakeModels(answer="Brandt", facts=("The keeper is Brandt.", "The keeper owns a yak."))
    outcome = ask_question("Who owns a yak?", [], KEEPER_DIALOGUE, models=models)
    proof = outcome.candidates[0].proof
    assert outcome.answer is None
    assert [child.verdict for child in proof.children] == [Verdict.SUPPORTED, Verdict.UNPROVEN]
    assert proof.rationale == "The missing step: The keeper owns a yak."


def test_true_facts_do_not_prove_answer_that_language_model_rejects():
    models = FakeModels(answer="Brandt", facts=KEEPER_FACTS, answer_score=0.3)
    assert not ask_question(
        "Who owns a key?", [], KEEPER_DIALOGUE, models=models
    ).proof.verdict.holds


def test_reason_follows_from_facts_of_distant_lines():
    dialogue = create_clip(
        "Ann: The keeper is Brandt.", *FILLER_LINES, "Cy: The keeper owns a key.", "Bob: I left."
    )
    models = ScriptedEntailmentModels(
        ("Ann:", "Bob left because Brandt owns a key."),
        log_probability=-0.7,
        answer="Brandt owns a key",
        facts=KEEPER_FACTS,
    )
    proof = ask_question("Why did Bob left?", [], dialogue, models=models).proof
    assert (proof.verdict.holds, proof.relation) == (True, Relation.BECAUSE)
    assert [get_cited_positions(leaf) for leaf in proof.leaves] == [[22], [0], [21]]


def test_inferred_reason_is_conditional_until_confirmed():
    outcome = ask_question(WHY_SOLD, [], BOAT_DIALOGUE, models=create_reason_models())
    proof = outcome.proof
    assert (proof.verdict, proof.relation) == (Verdict.CONDITIONAL, Relation.BECAUSE)
    assert [get_cited_positions(child) for child in proof.children] == [[1], [0]]
    (assumption,) = proof.assumes
    assert propagation.confirm_assumption(outcome, assumption).proof.verdict is Verdict.SUPPORTED


def test_false_premise_of_why_question_is_shown_in_place_of_answer():
    models = FakeModels(answer="the engine broke")
    outcome = ask_question("Why did Bob sold the piano?", [], BOAT_DIALOGUE, models=models)
    assert outcome.answer is None
    assert outcome.proof.claim == "Bob sold the piano."
    assert outcome.proof.rationale.startswith("The question takes this for granted.")


def test_negation_in_why_question_is_never_dropped_from_its_premise():
    context = create_context(FakeModels(statement="Bob sold the boat."))
    assert build_presupposition(context, "Why did Bob sold the boat?") == "Bob sold the boat."
    assert build_presupposition(context, "Why didn't Bob sold the boat?") == ""


def test_reason_that_language_model_rejects_is_unproven():
    models = create_reason_models(answer_score=0.5)
    outcome = ask_question(WHY_SOLD, [], BOAT_DIALOGUE, models=models)
    assert [child.verdict for child in outcome.proof.children] == [Verdict.SUPPORTED] * 2
    assert (outcome.answer, outcome.proof.verdict) == (None, Verdict.UNPROVEN)


def test_restatement_of_question_is_no_reason():
    models = FakeModels(answer="Bob sold the boat gladly")
    outcome = ask_question(WHY_SOLD, [], create_clip("Bob: I sold the boat gladly."), models=models)
    assert (outcome.answer, outcome.proof.rejected[0].check) == (
        None,
        "it only restates the question",
    )


def test_each_sentence_of_paragraph_has_own_verdict():
    text = "Dr. Ann says the engine broke. Bob sold the boat. Bob bought a yak."
    dialogue = create_clip("Dr. Ann: The engine broke, it says.", "Bob: I sold the boat.")
    proof = check_claim(text, dialogue)
    assert [child.verdict.holds for child in proof.children] == [True, True, False]
    assert proof.rationale == "The missing step: Bob bought a yak."


def test_pronoun_in_paragraph_is_resolved_from_previous_sentence():
    models = FakeModels(reference={"He ": Reference.PERSON}, follow_up="Bob bought a yak.")
    dialogue = create_clip("Bob: I sold the boat.", "Ann: I bought a yak, he said.")
    proof = check_claim("Bob sold the boat. He bought a yak.", dialogue, models=models)
    assert proof.children[1].claim == "Bob bought a yak."


@pytest.mark.parametrize(
    ("general_fact_score", "expected"), [(0.999, Verdict.CONDITIONAL), (0.9, Verdict.UNPROVEN)]
)
def test_general_knowledge_is_shown_as_assumption(general_fact_score, expected):
    models = FakeModels(
        facts=("Ann has a wife.", "A wife means being married."),
        general_fact_score=general_fact_score,
        inference_score=0.998,
    )
    proof = check_claim("Ann is married.", create_clip("Ann: I has a wife."), models=models)
    assert proof.verdict is expected
    assert [item.text for item in proof.assumes] == [
        "General knowledge: A wife means being married."
    ] * expected.holds


def test_facts_do_not_overrule_sarcasm_veto():
    models = FakeModels(tone={"love": Tone.SARCASM}, facts=("Bob says I love the queue.",))
    dialogue = create_clip("Bob: I love the queue.")
    assert not check_claim("Bob loves the queue.", dialogue, models=models).verdict.holds


@pytest.mark.parametrize(("inference_score", "expected"), [(0.998, True), (0.05, False)])
def test_language_model_decides_claim_that_nli_model_finds_only_likely(inference_score, expected):
    models = ScriptedEntailmentModels(
        ("Bob:", "Bob has no vessel."), log_probability=-0.03, inference_score=inference_score
    )
    proof = check_claim("Bob has no vessel.", create_clip("Bob: I sold the boat."), models=models)
    assert proof.verdict.holds is expected


def test_clause_that_no_frame_shows_needs_line_and_identity_assumption():
    claim = "The person who chairs the committee holds a vase."
    models = ScriptedEntailmentModels(
        ("The person holds", claim),
        clauses=Decomposition(
            "The person holds a vase.", "and", "The person chairs the committee."
        ),
        modality={"The person chairs": Modality.OTHER},
    )
    footage = FakeFootage("person who chairs committee holds vase")
    proof = check_claim(claim, create_clip("A person chairs the committee."), footage, models)
    assert [item.kind for item in proof.all_evidence] == [EvidenceKind.FRAME, EvidenceKind.LINE]
    assert (proof.verdict, len(proof.assumes)) == (Verdict.CONDITIONAL, 1)
    assert not check_claim(claim, create_clip("Tea is ready."), footage, models).verdict.holds


@pytest.mark.parametrize(("answer_score", "expected"), [(0.998, True), (0.1, False)])
def test_conclusion_is_checked_after_frame_proves_missing_premise(answer_score, expected):
    models = FakeModels(
        answer="the sailor",
        facts=("The keeper is the sailor.", "The keeper jumps."),
        answer_score=answer_score,
    )
    dialogue, footage = create_clip("Ann: The keeper is the sailor."), FakeFootage("keeper jumps")
    proof = ask_question("Who jumps?", [], dialogue, footage, models).candidates[0].proof
    assert [child.verdict.holds for child in proof.children] == [True, True]
    assert proof.verdict.holds is expected


@pytest.mark.parametrize(("implication_score", "expected"), [(0.7, True), (0.3, False)])
def test_implied_premise_of_why_question_is_assumption(implication_score, expected):
    models = ScriptedEntailmentModels(
        ("", "It seems likely that Bob worry."),
        ("Ann:", "Bob worry because the engine broke."),
        log_probability=-0.1,
        answer="the engine broke",
        implication_score=implication_score,
        decomposition={
            "Bob worry because": Decomposition("Bob worry.", "because", "The engine broke.")
        },
    )
    proof = ask_question("Why did Bob worry?", [], BOAT_DIALOGUE, models=models).proof
    assert proof.verdict is (Verdict.CONDITIONAL if expected else Verdict.UNPROVEN)
    assert any("only imply" in item.text for item in proof.assumes) is expected


def test_premise_is_separated_from_question_although_modifier_is_dropped():
    question, clauses = "What does Bob say right after Ann leaves?", ("What does Bob say?", "after")
    models = FakeModels(decomposition=Decomposition(*clauses, "Ann leaves."))
    assert parse_question(create_context(models), question).premise == "Ann leaves."
    models = FakeModels(decomposition=Decomposition(*clauses, "Ann sings."))
    assert parse_question(create_context(models), question).premise == ""


def test_probability_of_reason_counts_doubt_about_its_parts_once():
    pairs = [("Ann:", "The engine broke."), ("Ann:", "Bob sold the boat because the engine broke.")]
    pairs += [(start, "Bob sold the boat.") for start in ("Ann:", "Bob:")]
    models = ScriptedEntailmentModels(
        *pairs,
        log_probability=-0.1,
        answer="the engine broke",
        inference_score=0.93,
        answer_score=0.992,
    )
    proof = ask_question(WHY_SOLD, [], BOAT_DIALOGUE, models=models).proof
    effect, cause = proof.children
    assert proof.verdict.holds
    assert effect.probability * cause.probability < 0.75
    assert proof.probability == pytest.approx(effect.probability * cause.probability)


def test_implied_premise_that_fits_another_speaker_better_is_rejected():
    class SwappingModels(ScriptedEntailmentModels):
        def entail(self, pairs):
            return [
                Entailment(-0.001, -7.0, -7.0) if claim.endswith("that Ann worry.") else result
                for (_, claim), result in zip(pairs, super().entail(pairs), strict=True)
            ]

    models = SwappingModels(
        ("", "It seems likely that Bob worry."), log_probability=-0.1, implication_score=0.9
    )
    proof = ask_question("Why did Bob worry?", [], BOAT_DIALOGUE, models=models).proof
    assert (proof.claim, proof.verdict) == ("Bob worry.", Verdict.UNPROVEN)


def test_clauses_are_swapped_if_split_reverses_order():
    class OrderModels(FakeModels):
        def entail(self, pairs):
            return [
                Entailment(-3.0, -0.1, -3.0) if claim.startswith("Ann sings after") else result
                for (_, claim), result in zip(pairs, super().entail(pairs), strict=True)
            ]

    models = OrderModels(decomposition=Decomposition("Ann sings.", "after", "Bob claps."))
    (split,) = split_claims(create_context(models), ["Ann sings, and after, Bob claps."])
    assert split == ClaimSplit(Relation.AFTER, ("Bob claps.", "Ann sings."))


def test_part_of_reason_that_split_leaves_in_effect_is_still_verified():
    claim = "Bob sold the boat because the yak fled and the engine broke."
    split = Decomposition("Bob sold the boat because the yak fled.", "because", "The engine broke.")
    models = ScriptedEntailmentModels(
        ("Ann:", claim),
        answer="because the yak fled and the engine broke",
        answer_score=0.998,
        decomposition={claim: split},
    )
    proof = ask_question(WHY_SOLD, [], BOAT_DIALOGUE, models=models).proof
    assert proof.rationale == "The missing step: The yak fled."


def test_confirming_assumption_of_parent_does_not_raise_it_above_its_children():
    outcome = ask_question(WHY_SOLD, [], BOAT_DIALOGUE, models=create_reason_models())
    assumption = Assumption("Bob speaks line 2.", "Bob", (1,), doubt=0.4)
    proof = replace(outcome.proof, assumes=(*outcome.proof.assumes, assumption))
    outcome = replace(outcome, candidates=(replace(outcome.candidates[0], proof=proof),))
    confirmed_proof = propagation.confirm_assumption(outcome, assumption).proof
    assert confirmed_proof.probability == proof.probability


@pytest.mark.parametrize(
    ("question", "answer", "statement", "expected"),
    [
        ("What woke Ann?", "the dog", "Ann woke the dog.", "The dog woke Ann."),
        ("Who follows Bob?", "Ann", "Bob follows Ann.", "Ann follows Bob."),
        ("What happens to the vase?", "it breaks", "The vase breaks.", "The vase breaks."),
        ("Who paid?", "Ann paid", "Ann paid.", "Ann paid."),
        ("What plans has Ann?", "a trip", "Ann plans a trip.", "Ann plans a trip."),
    ],
)
def test_answer_to_subject_question_stays_subject(question, answer, statement, expected):
    context = create_context(FakeModels(statement=statement))
    assert build_hypotheses(context, question, [answer]) == [expected]


@pytest.mark.parametrize(("option_score", "expected"), [(0.1, True), (0.0005, False)])
def test_option_is_unproven_only_if_language_model_is_sure_it_is_unstated(option_score, expected):
    models = FakeModels()
    models.reasoner.score_options = lambda _dialogue, _question, options: {
        option: option_score if option == "The boat" else (1 - option_score) * ("not" in option)
        for option in options
    }
    outcome = ask_question(
        "What did Bob sold?", ["The boat", "A yak"], BOAT_DIALOGUE, models=models
    )
    assert outcome.proof.verdict.holds is expected
