import pytest

from sceneproof.causality.context import AnalysisContext
from sceneproof.causality.events import EventExtractor
from sceneproof.domain.clip import Span
from sceneproof.domain.job import run_to_completion
from sceneproof.domain.people import FaceTrack, Person
from sceneproof.domain.proof import Box, Verdict
from sceneproof.inference.pose_protocol import WRISTS
from sceneproof.inference.roles import Sighting
from sceneproof.proving.event_prover import EventProver
from tests.benchmarks.labelled_vision import LabelledVisionModels, is_found
from tests.causality.fake_models import CaptioningModels, get_event_texts
from tests.indexing.fake_bodies import Act, BodyModels, ScriptedFootage
from tests.proving.fake_models import FakeFootage, build_search_context, create_clip


def extract_events(footage, models=None, people=()):
    search = build_search_context(create_clip(), footage, models or BodyModels(footage))
    shared_dependencies = search.models, search.prompts, search.reasoner, search.verifier
    context = AnalysisContext(
        *shared_dependencies, search.clip, search.index, EventProver(search), people
    )
    extractor = EventExtractor(context, is_timed=True)
    return run_to_completion(extractor.extract_events_from_frames(Span(0, footage.seconds)))


def extract_texts(*arguments, **options):
    return [event.text for event in extract_events(*arguments, **options)]


READING = ScriptedFootage(
    Act(0, 4, "standing"), Act(4, 8, "sitting"), Act(8, 14, "sitting", "reading a book")
)


def test_states_become_events_with_activities_and_moving_box():
    *_, reading = events = extract_events(READING)
    assert [event.text for event in events] == [
        "A person is standing.",
        "A person sits down.",
        "A person is sitting.",
        "A person is reading.",
    ]
    (evidence,) = reading.proof.evidence
    assert (reading.proof.verdict, reading.activities) == (
        Verdict.SUPPORTED,
        ("reading", "sitting"),
    )
    assert 8 <= reading.frame_time == evidence.frame_time <= 14
    assert evidence.track.get_box(12).left < 0.5 < evidence.track.get_box(12).right


def test_activity_that_vision_model_rejects_is_no_event():
    class RejectingModels(BodyModels):
        def look(self, questions):
            return [Sighting(0.3, 0.7, 0) for _ in questions]

    assert "A person is reading." not in extract_texts(READING, RejectingModels(READING))


@pytest.mark.parametrize(
    ("activities", "expected"),
    [
        (["grooming a dog", "feeding a dog"], ["A person is grooming a dog."]),
        (["feeding a dog"], []),
    ],
)
def test_activity_proposed_for_a_detected_object_is_an_event_if_it_is_seen(activities, expected):
    footage = ScriptedFootage(Act(0, 8, "sitting", "grooming a dog"))
    models = BodyModels(footage, activities={"dog": activities})
    models.detect = lambda picture: [Box("dog", 0.99, 0, 0, 0.1, 0.1)]
    assert [text for text in extract_texts(footage, models) if "dog" in text] == expected


@pytest.mark.parametrize(("worn_probability", "is_held"), [(0.99, False), (0.1, True)])
def test_detected_object_that_is_worn_is_not_held(worn_probability, is_held):
    class TieModels(BodyModels):
        def detect(self, picture):
            x, y = footage.acts[0].build_pose(picture.time).points[WRISTS[0]] / (2, 1)
            return [Box("tie", 0.99, x - 0.02, y - 0.02, x + 0.02, y + 0.02)]

        def look(self, questions):
            probability = worn_probability if "wearing" in questions[0][1] else 0.9
            return [Sighting(probability, 1 - probability, 0)]

    footage = ScriptedFootage(Act(0, 8, "sitting", "holding a tie"))
    assert ("A person is holding a tie." in extract_texts(footage, TieModels(footage))) == is_held


def test_repeated_action_is_marked():
    footage = ScriptedFootage(Act(0, 3, "sitting"), Act(3, 6, "standing"), Act(6, 9, "sitting"))
    assert extract_texts(footage)[-1] == "A person is sitting again."


def test_unchanging_posture_in_short_shots_is_no_event():
    assert extract_texts(ScriptedFootage(Act(0, 12, "standing"), cuts=[3, 6, 9])) == []


def test_activity_in_several_shots_is_one_event():
    footage = ScriptedFootage(Act(0, 12, "sitting", "reading a book"), cuts=[3, 6, 9])
    assert extract_texts(footage) == ["A person is reading."]


@pytest.mark.parametrize(("earlier_prompt", "is_pick_up"), [("", True), ("holding a bag", False)])
def test_pick_up_needs_empty_hands_before_bend(earlier_prompt, is_pick_up):
    footage = ScriptedFootage(
        Act(0, 4, "standing", earlier_prompt),
        Act(4, 6, "bending over", earlier_prompt),
        Act(6, 11, "standing", "holding a bag"),
    )
    assert ("A person picks up a bag." in extract_texts(footage)) == is_pick_up


def test_detected_object_in_hand_extends_vocabulary():
    class DetectingModels(BodyModels):
        def detect(self, picture):
            return [Box("umbrella", 0.9, 0.48, 0.4, 0.55, 0.55)]

        def embed_texts(self, texts):
            return super().embed_texts([text.replace("a photo of a person", "") for text in texts])

    footage = ScriptedFootage(Act(0, 6, "standing", "holding an umbrella"))
    assert "A person is holding an umbrella." in extract_texts(footage, DetectingModels(footage))


def test_subject_is_name_of_known_face_or_another_person():
    footage = ScriptedFootage(Act(0, 4, "sitting", x=0.4), Act(0, 4, "standing", x=1.5))
    assert extract_texts(footage) == ["A person is sitting.", "Another person is standing."]
    face = FaceTrack(Span(0, 4), (0,), (Box("face", 1, 0.74, 0.24, 0.76, 0.28),))
    people = [Person(1, tracks=(face,), name="Ann")]
    assert extract_texts(footage, people=people)[1] == "Ann is standing."


def test_caption_that_restates_posture_is_no_event():
    class HammockModels(BodyModels):
        def describe(self, prompts, max_tokens):
            return ["A person is lying down in a hammock." for _ in prompts]

    footage = ScriptedFootage(Act(0, 4, "lying down"))
    assert extract_texts(footage, HammockModels(footage, "hammock")) == ["A person is lying down."]


def test_commonplace_caption_is_no_event():
    footage = FakeFootage("two people are having a conversation")
    assert get_event_texts(create_clip(), footage, CaptioningModels()) == []


LABELS = [
    {"start": 0.0, "end": 9.5, "text": "A woman carries a ladder."},
    {"start": 2.6, "end": 3.6, "text": "A dog barges past."},
    {"start": 5.0, "end": 6.2, "text": "A woman kicks a gate."},
    {"start": 14.3, "end": 15.4, "text": "A woman kicks a gate."},
]


def test_large_model_actions_reach_graph_once_each():
    events = extract_events(ScriptedFootage(seconds=17), LabelledVisionModels(LABELS))
    assert all(is_found(label, events) for label in LABELS)
    assert [event.text for event in events] == [
        *(label["text"] for label in LABELS[:3]),
        "A woman kicks a gate again.",
    ]


def test_large_model_description_is_verified():
    class InventingModels(LabelledVisionModels):
        def describe(self, prompts, max_tokens):
            return ["A whale flies. A woman carries a ladder." for _ in prompts]

    (event,) = extract_events(ScriptedFootage(seconds=17), InventingModels(LABELS))
    assert (event.text, event.end) == ("A woman carries a ladder.", pytest.approx(9.5, abs=1))


def test_large_model_sees_frames_around_cue():
    label = {"start": 2.1, "end": 2.2, "text": "A balloon bursts."}
    footage = ScriptedFootage(seconds=4, cue_times=(2.0,))
    assert extract_texts(footage, LabelledVisionModels([label])) == [label["text"]]
    assert extract_texts(ScriptedFootage(seconds=4), LabelledVisionModels([label])) == []
