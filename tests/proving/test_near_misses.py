"""Kinds of wrong proof, and the true claims beside them, on the compact pack's real models."""

from contextlib import closing

import pytest

from sceneproof.domain.job import run_to_completion
from sceneproof.domain.proof import Relation, Verdict
from sceneproof.inference.loader import LoadedModels
from sceneproof.inference.packs.catalog import get_active_pack
from sceneproof.inference.packs.install import install_pack
from tests.proving.fake_models import ask_question, check_claim, create_clip, get_cited_positions

pytestmark = pytest.mark.models

FILLER_LINES = [f"{speaker}: {text}" for speaker, text in zip("AB" * 4, [
    "More coffee?", "Yes, please.", "It has turned cold.", "It has.",
    "Is that a new lamp?", "From the market.", "Very smart.", "Thank you.",
], strict=True)]  # fmt: skip


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    run_to_completion(install_pack(get_active_pack()))
    with closing(
        LoadedModels(get_active_pack(), tmp_path_factory.mktemp("cache"))
    ) as loaded_models:
        yield loaded_models


def parse_dialogue(lines):
    return create_clip(*lines.split(" / "))


@pytest.mark.parametrize(
    ("lines", "claim"),
    [
        ("Ida: The exam is on Monday. I mean Friday.", "The exam is on Monday."),
        ("Ida: You broke the lamp. / Max: No, I didn't.", "Max broke the lamp."),
        ("Ida: Max is sailing to Malta next month.", "Max sailed to Malta."),
        ("Ida: I doubt that Max won.", "Max won."),
        ("I don't believe that / Oscar forged the will.", "Oscar forged the will."),
        ("Ida: Hi. / Max: I fed the cat.", "Max was not talking to Ida."),
        (
            "Ida: My car was towed. / Max: Oh, wonderful. What a great day.",
            "Max is having a great day.",
        ),
        ("Ida: Either Max or Zoe took the ladder.", "Zoe took the ladder."),
        ("Ida: Max moved to Oslo in 2012. He was born in Cork.", "Max was born in 2012."),
        ("Max: I wish I had sold the boat.", "Max sold the boat."),
        ("Max: Have I sold the boat?", "Max sold the boat."),
        ("Max: If I sold the boat, I would cry.", "Max sold the boat."),
        ("Max: I'm going to sell the boat.", "Max sold the boat."),
        ("Max: I used to sell boats.", "Max sells boats."),
        ("Max: I bought a horse. Just kidding.", "Max bought a horse."),
        ("Max: I bought you a ticket. / Ida: Lovely.", "Ida bought a ticket."),
        ("Ida: Hi. / Max: I sold the boat.", "Ida sold the boat."),
        ("I sold the boat, Ida.", "Ida sold the boat."),
        ("Ida: The client cancelled the order.", "Ida cancelled the order."),
        ("Ida: I dreamt that I won a prize.", "Ida won a prize."),
        ("Ida: I told him that I was ill, but that was a lie.", "Ida was ill."),
        (
            "Max: I sold the car because the engine broke.",
            "The engine broke because Max sold the car.",
        ),
        ("Max: I sold the car. / Max: The cat is ill.", "Max sold the car because the cat is ill."),
        ("Ida: I bought figs and Max bought pears.", "Ida bought figs, and Max bought plums."),
    ],
)
def test_near_miss_claim_is_not_proved(models, lines, claim):
    assert not check_claim(claim, parse_dialogue(lines), models=models).verdict.holds


@pytest.mark.parametrize(
    ("lines", "claim"),
    [
        ("Ida: Is the exam on Monday? / Max: No, on Friday.", "The exam is on Friday."),
        ("Ida: Did you feed the cat? / Max: Yes.", "Max fed the cat."),
        ("Ida: Did you feed the cat? / Max: No, I didn't.", "Max did not feed the cat."),
        (
            "Max: I sold the car because the engine broke.",
            "Max sold the car because the engine broke.",
        ),
        ("Ida: I got the grant! / Max: Oh, wonderful. I'm so pleased.", "Max is pleased."),
    ],
)
def test_corresponding_true_claim_is_proved(models, lines, claim):
    assert check_claim(claim, parse_dialogue(lines), models=models).verdict is Verdict.SUPPORTED


def test_narrated_event_order_is_derived_from_line_text(models):
    dialogue = parse_dialogue("Ida: I moved to Porto in 2018. / Ida: I left college in 1997.")
    reversed_proof = check_claim(
        "Ida moved to Porto before she left college.", dialogue, models=models
    )
    assert reversed_proof.verdict is Verdict.CONTRADICTED
    ordered_proof = check_claim(
        "Ida left college before she moved to Porto.", dialogue, models=models
    )
    assert ordered_proof.verdict is Verdict.SUPPORTED


def test_numeric_mismatch_contradicts_claim_and_cites_line(models):
    lines = create_clip(*FILLER_LINES[:3], "Ida: We have about ten minutes.", *FILLER_LINES[3:])
    proof = check_claim("They have about twenty minutes.", lines, models=models)
    assert (proof.verdict, get_cited_positions(proof)) == (Verdict.CONTRADICTED, [3])


@pytest.mark.parametrize(
    ("lines", "question"),
    [
        ("Ida: Max plays golf on Fridays.", "What instrument does Max play?"),
        ("Ida: I'll just have water.", "What wine does Ida order?"),
        ("Ida: I sold the car. / Max: Oh.", "Why did Ida sell the car?"),
    ],
)
def test_answer_of_wrong_type_is_not_returned(models, lines, question):
    outcome = ask_question(question, [], parse_dialogue(lines), models=models)
    assert outcome.answer is None
    assert outcome.proof.all_evidence


def test_answer_of_expected_type_is_proved(models):
    lines = parse_dialogue("Ida: Max plays the oboe on Fridays.")
    outcome = ask_question("What instrument does Max play?", [], lines, models=models)
    assert (outcome.answer.endswith("oboe"), outcome.proof.verdict) == (True, Verdict.SUPPORTED)


def test_multi_hop_claim_cites_both_distant_lines(models):
    lines = create_clip(
        "Ida: My sister is called Renate.", *FILLER_LINES, "Max: Renate is flying the plane today."
    )
    proof = check_claim("Ida's sister is flying the plane today.", lines, models=models)
    assert (proof.verdict, proof.relation) == (Verdict.SUPPORTED, Relation.FOLLOWS)
    assert [get_cited_positions(child) for child in proof.children] == [[0], [9]]


def test_compound_claim_has_one_leaf_per_fact(models):
    lines = parse_dialogue(
        "Ida: I booked the hall. / Max: I ordered the cake. / Zoe: And I sent the cards."
    )
    claim = "Ida booked the hall and Max ordered the cake. Zoe sent the cards."
    proof = check_claim(claim, lines, models=models)
    assert proof.verdict is Verdict.SUPPORTED
    assert [get_cited_positions(leaf) for leaf in proof.leaves] == [[0], [1], [2]]


def test_fact_is_retrieved_from_long_turn(models):
    filler = " ".join(
        f"In week {number} we went over the plans once more." for number in range(150)
    )
    speech = create_clip(
        f"Ida: {filler} Then I hired an architect from Ghent. {filler}", "Max: I see."
    )
    proof = check_claim("Ida hired an architect.", speech, models=models)
    assert (proof.verdict, get_cited_positions(proof)) == (Verdict.SUPPORTED, [0])


def test_question_and_answer_are_rewritten_as_statement(models):
    lines = parse_dialogue("Ida: I love your grey blouse, Zoe.")
    outcome = ask_question("What colour is Zoe's blouse?", ["Grey", "Red"], lines, models=models)
    assert (outcome.proof.claim, outcome.proof.verdict) == ("Zoe's blouse is grey.", "supported")


def test_first_person_statement_answers_question_about_future_action(models):
    lines = parse_dialogue(
        "Ben: I will sweep the floor, and buy you a new vase tomorrow. / Maya: Thank you."
    )
    outcome = ask_question("What will Ben buy tomorrow?", [], lines, models=models)
    assert ("vase" in outcome.answer, outcome.proof.verdict) == (True, Verdict.SUPPORTED)
