"""The rules that the search itself keeps. test_near_misses.py has those that need real models."""

from dataclasses import replace

import pytest

from sceneproof.domain.causal import CausalGraph, Event, Link
from sceneproof.domain.proof import EvidenceKind, Relation, Step, Verdict
from sceneproof.inference.roles import Entailment
from sceneproof.proving.relations import join_children
from sceneproof.reasoning.reasoner import Decomposition, Tone
from tests.proving.fake_models import (
    FakeFootage,
    FakeModels,
    ask_question,
    check_claim,
    create_clip,
    get_cited_positions,
)

DIALOGUE = (
    "Ann: I found the key.",
    "Bob: Lovely weather today.",
    "Bob: I sold the boat.",
    "Ann: The oven broke.",
)


class AlwaysEntailingModels(FakeModels):
    def entail(self, pairs):
        return [Entailment(-0.01, -5.0, -5.0)] * len(pairs)


def test_leaf_cites_only_relevant_lines():
    proof = check_claim("Bob sold the boat.", create_clip(*DIALOGUE))
    assert (proof.verdict, get_cited_positions(proof)) == (Verdict.SUPPORTED, [2])
    assert "Bob says" in proof.rationale


def test_inferred_speaker_is_assumption_until_confirmed():
    unlabelled_clip = create_clip("Where is it, Bob?", "I sold the boat.")
    proof = check_claim("Bob sold the boat.", unlabelled_clip)
    assert proof.verdict is Verdict.CONDITIONAL
    assert [(item.name, item.lines) for item in proof.assumes] == [("Bob", (1,))]
    assert (
        check_claim("Bob sold the boat.", unlabelled_clip, cast=proof.assumes).verdict
        is Verdict.SUPPORTED
    )


def test_later_denial_invalidates_proof():
    filler = [f"Ann: Remark number {number}." for number in range(20)]
    dialogue = create_clip(
        "Bob: I sold the boat.", *filler, "Bob: In truth I have not sold the boat."
    )
    assert not check_claim("Bob sold the boat.", dialogue).verdict.holds


def test_sarcastic_line_supports_only_speech_claim():
    dialogue, models = create_clip("Bob: I love the queue."), FakeModels(tone=Tone.SARCASM)
    proof = check_claim("Bob loves the queue.", dialogue, models=models)
    assert (proof.verdict, proof.rejected[0].check) == (Verdict.UNPROVEN, "it may be sarcasm")
    assert check_claim("Bob says I love the queue.", dialogue, models=models).verdict.holds


@pytest.mark.parametrize("is_timed", [True, False])
def test_utterance_order_is_verified_from_line_order(is_timed):
    dialogue = create_clip(*DIALOGUE, timed=is_timed)
    ordered_proof = check_claim(
        "Ann says I found the key before Bob says I sold the boat.", dialogue
    )
    assert (ordered_proof.verdict, ordered_proof.relation) == (Verdict.SUPPORTED, Relation.BEFORE)
    reversed_proof = check_claim(
        "Ann says I found the key after Bob says I sold the boat.", dialogue
    )
    assert [child.verdict for child in reversed_proof.children] == [Verdict.SUPPORTED] * 2
    assert reversed_proof.verdict is Verdict.CONTRADICTED
    assert reversed_proof.probability < 0.5


@pytest.mark.parametrize("relation", ["before", "after", "while"])
def test_narration_order_does_not_prove_event_order(relation):
    proof = check_claim(f"Ann found the key {relation} Bob sold the boat.", create_clip(*DIALOGUE))
    assert [child.verdict for child in proof.children] == [Verdict.SUPPORTED] * 2
    assert proof.verdict is Verdict.UNPROVEN


def test_while_relation_requires_frame_concurrent_with_line():
    footage = FakeFootage("room", "room", "dog jumps", "room")
    proof = check_claim(
        "A dog jumps while Bob says I sold the boat.", create_clip(*DIALOGUE), footage
    )
    assert proof.verdict is Verdict.SUPPORTED
    assert [item.kind for item in proof.all_evidence] == [EvidenceKind.FRAME, EvidenceKind.LINE]
    assert not check_claim(
        "A dog jumps while Ann says I found the key.", create_clip(*DIALOGUE), footage
    ).verdict.holds


def test_unproven_claim_rationale_identifies_missing_step():
    proof = check_claim("Ann found the key and a horse wins the race.", create_clip(*DIALOGUE))
    assert proof.verdict is Verdict.UNPROVEN
    assert "horse wins the race" in proof.rationale


def test_conjunction_of_marginal_children_is_unproven():
    parts = tuple(Step(claim, Verdict.SUPPORTED, 0.7) for claim in ("One.", "Two."))
    assert (
        join_children(Step("Both.", relation=Relation.AND, children=parts)).verdict
        is Verdict.UNPROVEN
    )


def test_relation_is_not_proved_as_leaf_when_decomposition_fails():
    dialogue = create_clip("Bob: I sold the boat before the storm came.")
    models = FakeModels(
        decomposition=Decomposition("Bob sold a horse.", "before", "The storm came.")
    )
    assert not check_claim(
        "Bob sold the boat before the storm came.", dialogue, models=models
    ).verdict.holds


def test_negated_question_is_not_verified_on_frames():
    models = FakeModels()
    ask_question(
        "What is not there?",
        ["A dog", "A cat"],
        create_clip(),
        FakeFootage("dog not there"),
        models,
    )
    assert models.viewed_times == []


def test_because_relation_requires_causal_link():
    claim, dialogue = "Bob sold the boat because Ann found the key.", create_clip(*DIALOGUE)
    assert check_claim(claim, dialogue).verdict is Verdict.UNPROVEN

    events = (Event("a", 0, 8, "Ann found the key."), Event("b", 20, 28, "Bob sold the boat."))
    link = Link("a", "b", 0.8, causal=True)
    estimated_proof = check_claim(claim, dialogue, graph=CausalGraph(events, (link,)))
    assert (estimated_proof.verdict, estimated_proof.evidence[0].link) == (
        Verdict.CONDITIONAL,
        ("a", "b"),
    )
    confirmed_graph = CausalGraph(events, (replace(link, by_user=True),))
    assert check_claim(claim, dialogue, graph=confirmed_graph).verdict is Verdict.SUPPORTED


def test_bidirectional_entailment_does_not_prove_reversed_cause():
    dialogue = create_clip("Bob: I sold the boat because the engine broke.")
    assert not check_claim("The engine broke because Bob sold the boat.", dialogue).verdict.holds


def test_negation_is_verified_through_positive_form():
    refuted_proof = check_claim(
        "Bob has not sold the boat.", create_clip("Ann: Hello.", "Bob: I has sold the boat.")
    )
    assert (refuted_proof.verdict, refuted_proof.relation) == (Verdict.CONTRADICTED, Relation.NOT)
    assert get_cited_positions(refuted_proof) == [1]
    assert (
        check_claim("Bob has not sold the piano.", create_clip(*DIALOGUE)).verdict
        is Verdict.UNPROVEN
    )


def test_negation_is_not_proved_by_contradiction_score_alone():
    class ContradictingModels(FakeModels):
        def entail(self, pairs):
            neutral_result = Entailment(-6.0, -0.01, -6.0)
            results = zip(pairs, super().entail(pairs), strict=True)
            return [
                neutral_result if ":" in premise and " not " in hypothesis else result
                for (premise, hypothesis), result in results
            ]

    dialogue, claim = create_clip("Bob: I have not sold the boat."), "Bob have not sold the boat."
    assert check_claim(claim, dialogue).verdict is Verdict.SUPPORTED
    assert check_claim(claim, dialogue, models=ContradictingModels()).verdict is Verdict.UNPROVEN


def test_unrelated_line_does_not_contradict_claim():
    class ContradictingModels(FakeModels):
        def entail(self, pairs):
            return [Entailment(-8.0, -8.0, -0.001)] * len(pairs)

    dialogue, models = (
        create_clip("The oven broke."),
        ContradictingModels(claim_scores=(0.001, 0.998)),
    )
    assert check_claim("The oven works.", dialogue, models=models).verdict is Verdict.CONTRADICTED
    assert check_claim("A horse runs.", dialogue, models=models).verdict is Verdict.UNPROVEN


def test_dialogue_does_not_override_frame_evidence_from_another_time():
    dialogue = create_clip("Ann: The dog is not asleep.")
    assert check_claim("The dog is asleep.", dialogue).verdict is Verdict.CONTRADICTED
    assert check_claim(
        "The dog is asleep.", dialogue, FakeFootage("room", "dog asleep")
    ).verdict.holds


def test_absence_claim_is_conditional_on_searched_frames():
    proof = check_claim("There is not a dog.", create_clip(), FakeFootage("room", "cat"))
    assert proof.verdict is Verdict.CONDITIONAL
    assert "Searched 2 of 2 keyframes" in proof.assumes[0].text
    assert (
        check_claim("There is not a dog.", create_clip(), FakeFootage("room", "dog")).verdict
        is Verdict.CONTRADICTED
    )


def test_person_identity_in_frame_is_assumption():
    proof = check_claim("Celia jumps.", create_clip(), FakeFootage("room", "person jumps"))
    assert proof.verdict is Verdict.CONDITIONAL
    assert (proof.assumes[0].name, proof.assumes[0].time) == ("Celia", 15)


def test_probability_decreases_with_searched_frame_count():
    def get_probability(frames):
        return check_claim(
            "A dog jumps.", create_clip(), FakeFootage(*frames), FakeModels(confidence=0.85)
        ).probability

    assert get_probability(["dog jumps"]) > get_probability(["dog jumps", *["room"] * 20]) + 0.02


@pytest.mark.parametrize(
    ("claim", "reason"), [("A dog barks.", "sound"), ("A dog says hello.", "said")]
)
def test_sound_and_speech_claims_are_not_verified_on_frames(claim, reason):
    models = FakeModels()
    proof = check_claim(claim, create_clip(), FakeFootage("dog barks says hello"), models)
    assert (proof.verdict, models.viewed_times) == (Verdict.UNPROVEN, [])
    assert reason in proof.rationale


def test_non_english_dialogue_yields_unproven_verdict():
    proof = check_claim("Bob sold the boat.", create_clip(*DIALOGUE, language="German"))
    assert proof.verdict is Verdict.UNPROVEN
    assert "German" in proof.rationale


def test_question_premise_is_verified_or_recorded_as_assumption():
    def ask_with_premise(premise):
        return ask_question(
            f"What did Bob says {premise}?", ["Sold the boat", "A piano"], create_clip(*DIALOGUE)
        )

    assert ask_with_premise("after Ann says I found the key").proof.verdict is Verdict.SUPPORTED
    missing_premise_outcome = ask_with_premise("after the volcano erupted")
    assert (missing_premise_outcome.choice, missing_premise_outcome.proof.verdict) == (
        0,
        Verdict.CONDITIONAL,
    )
    assert "volcano" in missing_premise_outcome.proof.assumes[0].text
    assert not ask_with_premise("after Ann says the oven broke").proof.verdict.holds


def test_sentence_spanning_two_lines_cites_both():
    dialogue = create_clip("Bob: Last year", "Bob: I sold the boat.")
    assert get_cited_positions(check_claim("Bob sold the boat.", dialogue)) == [0, 1]


def test_misspelt_name_is_recorded_as_assumption():
    proof = ask_question(
        "What did Penney sold?", ["The boat", "A hat"], create_clip("Penny: I sold the boat.")
    ).proof
    assert proof.verdict is Verdict.CONDITIONAL
    assert [item.text for item in proof.assumes] == ["“Penney” stands for Penny."]


def test_option_with_only_lexical_match_is_unproven():
    outcome = ask_question(
        "What did Bob hold?", ["A marker", "A spoon"], create_clip("Bob: Nice magic marker.")
    )
    assert (outcome.answer, outcome.proof.verdict) == ("A marker", Verdict.UNPROVEN)


def test_claim_about_unmentioned_person_is_unproven_despite_entailment():
    models = AlwaysEntailingModels(claim_scores=(0.998, 0.001))
    proof = check_claim("Celia sold the boat.", create_clip("Bob: I sold the boat."), models=models)
    assert proof.verdict is Verdict.UNPROVEN
    assert "do not name Celia" in proof.rationale


def test_frame_does_not_prove_answer_among_person_names():
    outcome = ask_question(
        "Who jumps?", ["Celia", "Thom"], create_clip(), FakeFootage("person jumps")
    )
    assert outcome.proof.verdict is Verdict.UNPROVEN
    assert "who someone is" in outcome.proof.rationale
