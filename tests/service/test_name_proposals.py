"""Which person gets a name, given who speaks each line and how the lines use names."""

import pytest

from sceneproof.domain.clip import Clip, Line, Span
from sceneproof.domain.job import run_to_completion
from sceneproof.domain.people_survey import SurveyedTrack
from sceneproof.domain.proof import Box, BoxTrack
from sceneproof.indexing.people.captions import find_caption
from sceneproof.indexing.people.mentions import MentionStage
from sceneproof.service.corrections.name_proposals import propose_names
from tests.puppet_people import PuppetModels

LEFT_FACE, RIGHT_FACE = Box("", 1, 0.1, 0.2, 0.3, 0.5), Box("", 1, 0.7, 0.2, 0.9, 0.5)
MENTIONS = MentionStage(PuppetModels(), None)


def get_names(*turns, settings=None):
    """Return the proposed names for `turns` of (person, text). `settings` are by person."""
    lines = tuple(Line(text, 3 * index, 3 * index + 2) for index, (_, text) in enumerate(turns))
    tracks = [
        SurveyedTrack(BoxTrack(Span(0, 60), (0,), (LEFT_FACE,)), person, setting)
        for person, setting in (settings or {}).items()
    ]
    speakers = {index: person for index, (person, _) in enumerate(turns) if person}
    mentions = run_to_completion(MENTIONS.build([line.text for line in lines]))
    proposals = propose_names(Clip("", "", lines), speakers, tracks, mentions)
    return {person: proposal.name for person, proposal in proposals.items()}


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ([(1, "Sit down, Ada."), (1, "Please."), (2, "No.")], {2: "Ada"}),
        ([(1, "Hello, I am Ada."), (2, "Hello.")], {1: "Ada"}),
        ([(1, "I am Ada Reyes."), (2, "Welcome, Ada."), (1, "Thanks.")], {1: "Ada Reyes"}),
        ([(1, "We flew to Oslo, Norway."), (2, "Nice.")], {}),
        ([(1, "I met Ada."), (2, "Really?")], {}),
        ([(1, "Sit down, Ada.")], {}),
        ([(1, "Goodbye, Ada."), (2, "Who was that?"), (1, "Ada has left."), (2, "Oh.")], {}),
        ([(1, "Look, Ada."), (2, "Yes, come here, Ada.")], {}),
        ([(1, "Any news, Ada?"), (None, "None."), (2, "Good.")], {}),
        ([(None, "Sit down, Ada."), (1, "Please.")], {}),
        ([(1, "Hi, Ada."), (2, "Hi."), (1, "Hi, Bo."), (2, "Hi.")], {}),
    ],
)
def test_name_is_proposed_only_with_unopposed_evidence(turns, expected):
    assert get_names(*turns) == expected


def test_addressee_is_in_speakers_setting_unless_a_question_is_answered():
    replies, settings = [(2, "What a mess."), (3, "I am here.")], {1: 0, 2: 5, 3: 0}
    assert get_names((1, "Listen, Ada."), *replies, settings=settings) == {3: "Ada"}
    assert get_names((1, "Any news, Ada?"), *replies, settings=settings) == {2: "Ada"}


def test_caption_names_the_face_above_it():
    class CaptionReader:
        def read_rows(self, time, top):
            rows = ("ADA REYES", "Harbour Master")
            return [(Box(text, 1, 0.05, 0.7, 0.4, 0.8),) for text in rows]

    tracks = [BoxTrack(Span(0, 10), (0,), (face,)) for face in (LEFT_FACE, RIGHT_FACE)]
    left, right = (
        run_to_completion(find_caption(CaptionReader(), MENTIONS, [track], tracks, 0))
        for track in tracks
    )
    assert (left[1].text, right) == ("Ada Reyes", None)
