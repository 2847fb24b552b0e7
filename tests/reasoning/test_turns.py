from dataclasses import replace

import pytest

from sceneproof.domain.clip import Span
from sceneproof.domain.people import Person
from sceneproof.domain.proof import BoxTrack
from sceneproof.reasoning.turns import build_turns
from tests.proving.fake_models import create_clip


def parse_turns(*lines):
    return build_turns(create_clip(*lines).lines)


def test_sentence_spanning_cues_forms_single_turn():
    turns = parse_turns("I have nightmares...", "...about claws.", "Ann: Go on", "Bob: No.")
    assert [(turn.lines, turn.text) for turn in turns[:1]] == [
        ((0, 1), "I have nightmares about claws.")
    ]
    assert [turn.speaker for turn in turns[1:]] == ["Ann", "Bob"]


def test_unpunctuated_transcript_is_split_at_line_limit():
    assert max(len(turn.lines) for turn in parse_turns(*["and so on"] * 20)) == 4


def test_addressee_is_inferred_as_next_speaker_without_label():
    first_turn, second_turn = parse_turns("You're late, Thom.", "Look Celia, the bus broke down.")
    assert (first_turn.inferred_speaker, second_turn.inferred_speaker, second_turn.speaker) == (
        "Celia",
        "Thom",
        None,
    )


def test_leading_interjection_is_not_parsed_as_addressee():
    assert [turn.addressee for turn in parse_turns("Well, no.", "Sorry, I forgot.")] == [None, None]


def parse_voiced_turns(*rows):
    lines = create_clip(*(text for _, text in rows)).lines
    return build_turns([replace(turn, voice=row[0]) for turn, row in zip(lines, rows, strict=True)])


@pytest.mark.parametrize("voice", ["A", "B"])
def test_addressee_is_not_inferred_for_addressing_voice(voice):
    turns = parse_voiced_turns(("A", "Look at this, Celia."), (voice, "I want to be in space."))
    assert turns[1].inferred_speaker == (None if voice == "A" else "Celia")


def test_voice_name_takes_precedence_over_addressee():
    turns = parse_voiced_turns(
        ("A", "Thom: Hello."), (None, "Go on, Celia."), ("A", "I want to be in space.")
    )
    assert (turns[2].speaker, turns[2].inferred_speaker, turns[2].by_voice) == (
        None,
        "Thom",
        True,
    )


def test_speaker_with_known_voice_is_not_inferred_for_other_voice():
    assert (
        parse_voiced_turns(("A", "Thom Berg: Hello."), ("B", "I am late."))[1].inferred_speaker
        is None
    )


def test_voice_with_two_labelled_speakers_infers_no_speaker():
    assert not parse_voiced_turns(("A", "Ann: Hi."), ("A", "Bob: Hi."), ("A", "I am late."))[
        2
    ].by_voice


def test_unfinished_sentence_does_not_propagate_speaker_across_voices():
    assert [
        turn.speaker for turn in parse_voiced_turns(("A", "Ann: I was"), ("B", "I did it."))
    ] == ["Ann", None]


@pytest.mark.parametrize(("text", "expected"), [("Perfect.", [None, "A"]), ("...or so.", ["A"])])
def test_unassigned_line_takes_the_next_voice_only_within_a_sentence(text, expected):
    turns = parse_voiced_turns((None, "About ten minutes..."), ("A", text))
    assert [turn.voice for turn in turns] == expected


def test_tracked_person_does_not_take_a_name_from_a_neighbouring_line():
    first, second = create_clip("Memory overwrite in progress!", "You are late, Thom.").lines
    person = Person(2, (0,), (BoxTrack(Span(0, 8), (), ()),))
    turn, _ = build_turns([replace(first, voice=person.label), second], people=[person])
    assert (turn.inferred_speaker, turn.excluded_speakers) == (None, ("Thom",))
