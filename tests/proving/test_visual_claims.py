import pytest

from sceneproof.domain.proof import Box, EvidenceKind, Verdict
from sceneproof.proving.options import StateChangeOptions
from sceneproof.reasoning.reasoner import Modality
from tests.proving.fake_models import (
    FakeFootage,
    IndexingModels,
    ask_question,
    check_claim,
    create_clip,
)

DOOR_STATES = ("A door shut.", "A door wide.")
CREDITS_FOOTAGE = FakeFootage("room", "|Ida played by Jo Marsh|Ben played by Al Finch")


def test_index_retrieves_matching_frame_without_verifying_others():
    models = IndexingModels()
    proof = check_claim(
        "A dog jumps.", create_clip(), FakeFootage(*["room"] * 300, "dog jumps", "sky"), models
    )
    assert (proof.verdict, proof.evidence[0].start) == (Verdict.SUPPORTED, 3005)
    assert set(models.viewed_times) == {3005}


def test_state_change_requires_ordered_states_and_cites_span():
    class DoorModels(IndexingModels):
        def entail(self, pairs):
            return super().entail(
                [
                    (premise, hypothesis.replace("wide", "is not shut"))
                    for premise, hypothesis in pairs
                ]
            )

    def check_frames(*frames):
        footage = FakeFootage(*frames, one_shot=True)
        return check_claim("A door opens.", create_clip(), footage, DoorModels(states=DOOR_STATES))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "sceneproof.proving.sources.state_changes.STATE_CHANGES",
            StateChangeOptions(window_seconds=20),
        )
        forward_proof = check_frames("door shut", "door opens", "door wide")
        reversed_proof = check_frames("door wide", "door opens", "door shut")
        ambiguous_proof = check_frames("door shut", "door opens wide shut")
    assert forward_proof.verdict is Verdict.SUPPORTED
    assert [(item.start, item.end) for item in forward_proof.evidence] == [
        (5, 25),
        (5, 5),
        (25, 25),
    ]
    assert reversed_proof.verdict is ambiguous_proof.verdict is Verdict.UNPROVEN
    assert "do not show the change" in reversed_proof.rationale


@pytest.mark.parametrize(("dog_count", "expected_holds"), [(1, False), (2, True), (3, False)])
def test_count_claim_requires_matching_detection_count(dog_count, expected_holds):
    class CountingModels(IndexingModels):
        def detect(self, picture):
            return [
                Box("dog", 0.99, index / 4, 0.2, index / 4 + 0.2, 0.8) for index in range(dog_count)
            ]

        def entail(self, pairs):
            return super().entail(
                [
                    (premise, hypothesis.replace("at least one dog", "dogs"))
                    for premise, hypothesis in pairs
                ]
            )

    models = CountingModels(objects=("two dogs",))
    models.labels = frozenset(["dog"])
    proof = check_claim("Two dogs run.", create_clip(), FakeFootage("two dogs run"), models)
    assert proof.verdict.holds is expected_holds


def test_same_person_claims_require_shared_frame():
    claim = "A man sits and a man waves."
    assert (
        check_claim(
            claim, create_clip(), FakeFootage("sky", "man sits waves"), IndexingModels()
        ).verdict
        is Verdict.SUPPORTED
    )
    separate_proof = check_claim(
        claim, create_clip(), FakeFootage("man sits", "man waves"), IndexingModels()
    )
    assert [child.verdict for child in separate_proof.children] == [Verdict.SUPPORTED] * 2
    assert separate_proof.verdict is Verdict.UNPROVEN


def test_same_person_claims_require_shared_bounding_box():
    class TwoPersonModels(IndexingModels):
        def detect(self, picture):
            return [Box("person", 0.99, left, 0.1, left + 0.4, 0.9) for left in (0.0, 0.5)]

        def _is_visible(self, picture, text):
            absent_actions = {"#0.000": "waves", "#0.500": "sits"}
            return super()._is_visible(picture, text) and not any(
                crop in picture.key and action in text for crop, action in absent_actions.items()
            )

    proof = check_claim(
        "A man sits and a man waves.",
        create_clip(),
        FakeFootage("man sits waves"),
        TwoPersonModels(),
    )
    assert proof.verdict is Verdict.UNPROVEN
    assert "same person" in proof.rationale


def test_ocr_evidence_includes_text_and_bounding_box():
    proof = check_claim(
        "Ida is played by Jo Marsh.",
        create_clip(),
        CREDITS_FOOTAGE,
        IndexingModels(modality=Modality.SCREEN_TEXT),
    )
    (evidence,) = proof.evidence
    assert (proof.verdict, evidence.kind) == (Verdict.SUPPORTED, EvidenceKind.WRITING)
    assert (evidence.text, evidence.frame_time, len(evidence.boxes)) == (
        "Ida played by Jo Marsh",
        15,
        1,
    )


@pytest.mark.parametrize("claim", ["Ida is played by Al Finch.", "Ida is played by Bo Marsh."])
def test_name_absent_from_matching_ocr_row_is_not_proved(claim):
    assert not check_claim(
        claim, create_clip(), CREDITS_FOOTAGE, IndexingModels(modality=Modality.SCREEN_TEXT)
    ).verdict.holds


def test_ocr_answer_must_occur_in_recognized_text():
    def ask_with_reply(reply):
        models = IndexingModels(answer=reply, modality=Modality.SCREEN_TEXT)
        return ask_question("Who played Ida?", [], create_clip(), CREDITS_FOOTAGE, models)

    assert (ask_with_reply("Jo Marsh").answer, ask_with_reply("Jo Marsh").proof.verdict.holds) == (
        "Jo Marsh",
        True,
    )
    assert ask_with_reply("Eve Stone").answer != "Eve Stone"


def test_frame_ranks_why_options_without_proving_them():
    models = IndexingModels(statement={"fun": "A dog runs for fun.", "food": "A dog eats."})
    outcome = ask_question(
        "Why does it?", ["food", "fun"], create_clip(), FakeFootage("dog runs for fun"), models
    )
    assert (outcome.choice, outcome.proof.verdict) == (1, Verdict.UNPROVEN)
