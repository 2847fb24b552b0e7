from dataclasses import replace
from unittest.mock import Mock

import pytest

from sceneproof.domain.clip import Clip, Line
from sceneproof.domain.proof import EvidenceKind, Verdict
from tests.causality.fake_models import (
    CaptioningModels,
    build_test_graph,
    get_event_texts,
    start_analysis,
)
from tests.proving.fake_models import FakeFootage, create_clip

SALE_CLIP = create_clip("Bob: I sold the boat.")


def create_event_models(*events):
    return CaptioningModels(events=list(events))


def test_written_event_cites_the_lines_that_prove_it():
    clip = create_clip("Ann: Nice weather.", "Bob: I sold the boat.", "Ann: Cats climb trees.")
    (event,) = build_test_graph(clip, models=create_event_models("Bob sold the boat.")).events
    assert (event.text, event.lines) == ("Bob sold the boat.", (1,))
    assert (event.start, event.end) == (clip.lines[1].start, clip.lines[1].end)
    assert (event.proof.verdict, event.proof.evidence[0].line) == (Verdict.SUPPORTED, 1)


@pytest.mark.parametrize(
    "proposal", ["Bob sold the house.", "Ann sold the boat."], ids=["wrong fact", "wrong name"]
)
def test_unproven_event_is_replaced_by_quotation(proposal):
    assert get_event_texts(SALE_CLIP, models=create_event_models(proposal)) == [
        "Bob says: “I sold the boat.”"
    ]


def test_duplicate_vacuous_and_unproven_proposals_add_nothing_to_a_proved_event():
    clip = create_clip("Bob: I sold the red boat. We talk.")
    models = create_event_models(
        "Bob sold the red boat.", "Bob sold the boat.", "Bob talks.", "Bob sank the boat.", ""
    )
    assert get_event_texts(clip, models=models) == ["Bob sold the red boat."]


def test_each_event_is_reported_before_the_next_is_checked():
    clip = create_clip("Bob: I sold the boat.", "Ann: Cats climb trees.")
    job = start_analysis(clip, models=create_event_models("Bob sold the boat.", "Cats climb."))
    assert [len(progress.graph.events) for progress in job if progress.graph][:2] == [1, 2]


def test_long_dialogue_is_read_in_beats_of_bounded_length():
    models = create_event_models()
    models.story_reasoner.extract_events = Mock(return_value=[])
    build_test_graph(create_clip(*["Bob: " + "Boats sink. " * 400] * 3), models=models)
    dialogues = [call.args[0] for call in models.story_reasoner.extract_events.call_args_list]
    assert max(map(len, dialogues)) <= 1300
    assert sum(dialogue.count("sink") for dialogue in dialogues) == 1200


def test_beat_of_many_turns_is_split_at_its_longest_pause():
    starts = [3 * index + 9 * (index > 7) for index in range(18)]
    models = create_event_models()
    models.story_reasoner.extract_events = Mock(return_value=[])
    lines = tuple(Line("Boats sink.", start, start + 2) for start in starts)
    build_test_graph(Clip("clip", "Clip", lines), models=models)
    calls = models.story_reasoner.extract_events.call_args_list
    assert [call.args[0].count("sink") for call in calls] == [8, 10]


def test_event_has_the_time_of_its_subject_and_not_of_a_turn_that_names_another():
    clip = create_clip("Bob: Listen Ann, I sold boats.", "Cy: Hm.", "Cy: Oh.", "Ann: I blame you.")
    (event,) = build_test_graph(clip, models=create_event_models("Ann blames Bob.")).events
    assert (event.lines, [item.line for item in event.proof.evidence]) == ((3,), [0, 3])


def test_addressee_is_not_guessed_among_three_voices():
    lines = tuple(
        Line(text, 3 * index, 3 * index + 2, voice=f"Person {index + 1}")
        for index, text in enumerate(["Cats climb.", "Oh no!", "I blame you."])
    )
    models = create_event_models("Person 3 blames Person 2.")
    assert get_event_texts(Clip("clip", "Clip", lines), models=models) == [
        "Person 3 blames someone."
    ]


@pytest.mark.parametrize("line", ["RAAAAAAH!", "Um, okay.", "Come on!"])
def test_interjection_or_filler_produces_no_event(line):
    assert get_event_texts(create_clip(line)) == []


def test_visual_event_cites_frame_from_its_segment():
    (event,) = build_test_graph(create_clip(), FakeFootage("a dog runs")).events
    (evidence,) = event.proof.evidence
    assert (event.text, event.frame_time) == ("A dog runs.", 5)
    assert (evidence.kind, evidence.start, evidence.end, evidence.frame_time) == (
        EvidenceKind.FRAME,
        0,
        10,
        5,
    )


def test_hallucinated_caption_and_scenery_are_excluded_from_events():
    frame_captions = {"a dog runs": "A dog runs in a castle.", "a cat sleeps": "A whale flies."}
    models = CaptioningModels(frame_captions, visual_event={"in a castle": "A dog runs."})
    assert get_event_texts(create_clip(), FakeFootage(*frame_captions), models) == ["A dog runs."]


@pytest.mark.parametrize("reply", [None, "A dog runs."], ids=["scenery", "not in it"])
def test_event_must_be_entailed_by_caption(reply):
    models = CaptioningModels({"a dog runs": "A lawn."}, visual_event=reply)
    assert get_event_texts(create_clip(), FakeFootage("a dog runs"), models) == []


def test_caption_supported_by_single_frame_produces_no_event():
    class InconsistentModels(CaptioningModels):
        def describe(self, prompts, max_tokens):
            return ["A dog runs." if picture.time == 5 else "A lawn." for picture, _ in prompts]

    assert get_event_texts(create_clip(), FakeFootage("a dog runs"), InconsistentModels()) == []


def test_continuing_or_repeated_shot_produces_single_event():
    graph = build_test_graph(
        create_clip(), FakeFootage("a dog runs", "a dog runs", "cats climb", "a dog runs")
    )
    assert [event.text for event in graph.events] == ["A dog runs.", "Cats climb."]


def test_event_from_machine_transcribed_lines_is_marked():
    transcribed_clip = replace(SALE_CLIP, lines=(replace(SALE_CLIP.lines[0], machine=True),))
    assert get_event_texts(transcribed_clip) == [
        "Bob says: “I sold the boat.” (machine-transcribed)"
    ]


def test_question_is_no_cause_of_the_past_event_that_its_answer_tells():
    clip = create_clip("Ann: The red boat, Bo?", "Bo: The red boat sank.")
    models = create_event_models("Ann says the red boat.", "The red boat sank.")
    graph = build_test_graph(clip, models=models)
    assert ([event.proof.told for event in graph.events], graph.links) == ([False, True], ())
