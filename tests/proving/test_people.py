"""Claims, searches and counts that rest on people's tracks."""

from dataclasses import replace

import pytest

from sceneproof.domain.clip import Span
from sceneproof.domain.people import NameProposal, Person, build_identity_assumption
from sceneproof.domain.proof import Box, BoxTrack, Verdict
from sceneproof.inference.roles import Sighting
from sceneproof.proving.identity import build_speaker_assumptions
from tests.proving.fake_models import (
    FakeFootage,
    FakeModels,
    ask_question,
    build_search_context,
    check_claim,
    create_clip,
    find_moments,
)

LEFT, RIGHT = Box("person", 0.99, 0, 0, 0.5, 1), Box("person", 0.99, 0.5, 0, 1, 1)
SCENE = "a person with a beard wears a jacket and a hat"
CLIP = create_clip("Hello.")


class TwoPeopleModels(FakeModels):
    """On the left is a person with a beard and a hat, and on the right one with a jacket."""

    labels = frozenset(["person"])

    def detect(self, picture):
        return [LEFT, RIGHT]

    def entail(self, pairs):
        return super().entail([(text, claim.replace("at least one", "a")) for text, claim in pairs])

    def look(self, questions):
        replies = super().look(questions)
        for index, (picture, text) in enumerate(questions):
            if edges := picture.key.partition("#")[2]:
                absent_words = ["jacket"] if edges.startswith("0.0") else ["beard", "hat"]
                if any(word in text for word in absent_words):
                    replies[index] = Sighting(0.01, 0.99, 0)
        return replies


def create_person(number, body, *spans, name=None):
    face = Box("", 1, body.left + 0.2, 0.1, body.left + 0.3, 0.3)
    person = Person(
        number, tracks=tuple(BoxTrack(Span(*span), (span[0],), (face,)) for span in spans)
    )
    if not name:
        return person
    assumption = build_identity_assumption(person.label, name)
    return replace(person, proposal=NameProposal(name, ""), assumption=assumption)


ADA = create_person(1, LEFT, (10, 20), name="Ada")


def check_on_frames(claim, *objects, people=()):
    models = TwoPeopleModels(objects={claim.replace("Ada", "A person"): ("a person", *objects)})
    return check_claim(claim, CLIP, FakeFootage(SCENE, SCENE), models, people=people)


def test_attribute_of_neighbour_does_not_prove_claim():
    own_proof = check_on_frames("A person with a beard wears a hat.", "a beard", "a hat")
    assert (own_proof.verdict, own_proof.evidence[0].boxes) == (Verdict.SUPPORTED, (LEFT,))
    proof = check_on_frames("A person with a beard wears a jacket.", "a beard", "a jacket")
    assert proof.verdict is Verdict.UNPROVEN
    assert "another person" in proof.rationale


def test_named_claim_is_checked_on_that_persons_track():
    proof = check_on_frames("Ada wears a hat.", "a hat", people=[ADA])
    assert (proof.verdict, proof.assumes) == (Verdict.CONDITIONAL, (ADA.assumption,))
    assert (proof.evidence[0].start, proof.evidence[0].boxes[0].label) == (15, "Ada")
    assert not check_on_frames("Ada wears a jacket.", "a jacket", people=[ADA]).verdict.holds
    confirmed = replace(ADA, name="Ada", assumption=None)
    assert check_on_frames("Ada wears a hat.", people=[confirmed]).verdict is Verdict.SUPPORTED


def test_search_for_name_lists_appearances():
    people = [create_person(1, LEFT, (0, 3), (3.5, 6), (12, 18), name="Ada")]
    outcome = find_moments("Ada", CLIP, FakeFootage(SCENE, SCENE), people=people)
    assert [(moment.start, moment.end) for moment in outcome.moments] == [(0, 6), (12, 18)]
    assert {step.verdict for step in outcome.proof.children} == {Verdict.CONDITIONAL}


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([[(0, 4), (8, 9)], [(2, 6)], [(5, 9)]], "3"),  # No frame shows all three.
        ([[(0, 6)], [(2, 6)], [(7, 9)]], "At least 2"),  # The third may be one of the others.
        ([[(0, 6)]], "At least 2"),  # The detector sees someone who has no track.
    ],
)
def test_count_is_exact_only_if_all_are_seen_together(spans, expected):
    people = [create_person(number, LEFT, *items) for number, items in enumerate(spans, 1)]
    arguments = CLIP, FakeFootage(SCENE), TwoPeopleModels()
    outcome = ask_question("How many people are in the video?", [], *arguments, people=people)
    assert (outcome.answer, outcome.proof.verdict.holds) == (expected, True)
    other = ask_question("How many people are in the choir?", [], *arguments, people=people)
    assert other.answer != expected


def test_speaker_is_assumed_even_if_a_later_cited_line_addresses_them():
    class CredulousModels(FakeModels):
        """The NLI model takes any name in a premise for that of its unlabelled speaker."""

        def entail(self, pairs):
            return super().entail(
                [(text.replace("I have", "Ada has"), claim) for text, claim in pairs]
            )

    clip = create_clip("I have nightmares.", "Whatever, Ada.")
    clip = replace(clip, lines=(replace(clip.lines[0], voice=ADA.label), clip.lines[1]))
    context = build_search_context(clip, models=CredulousModels(), people=[ADA])
    (assumption,) = build_speaker_assumptions(context, "Ada has nightmares.", (0, 1))
    assert (assumption.name, assumption.lines) == ("Ada", (0,))
