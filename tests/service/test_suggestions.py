import json

import numpy as np
import pytest

from sceneproof.domain.clip import Span
from sceneproof.domain.errors import InputError
from sceneproof.service.corrections.undo_stack import UndoStack
from sceneproof.service.workspace import Workspace
from tests.media.videos import write_video
from tests.word_models import WordModels

FILLER_LINES = [f"Ann: Item{index} thing{index} other{index}." for index in range(12)]


class ColourModels(WordModels):
    """A frame's embedding is its mean colour."""

    version = "colours"

    def __init__(self):
        super().__init__()
        self.embedder = self

    def embed_pictures(self, pictures):
        mean_colours = np.array(
            [picture.load().mean(axis=(0, 1)) for picture in pictures], np.float32
        )
        return mean_colours / np.linalg.norm(mean_colours, axis=1, keepdims=True)


@pytest.fixture
def interview_sessions(workspace, tmp_path):
    """Two interviews, the first with one line coded."""
    lines_by_name = {
        "first": ["Bob: Rent costs much money.", "Bob: Rent costs money here."],
        "second": ["Cy: Such rent costs much money."],
    }
    for name, lines in lines_by_name.items():
        (tmp_path / f"{name}.txt").write_text("\n".join([lines[0], *FILLER_LINES, *lines[1:]]))
    sessions = [workspace.open(tmp_path / f"{name}.txt") for name in lines_by_name]
    workspace.codes.apply("Money", sessions[0], range(1))
    return sessions


def test_line_suggestions_are_sorted_by_similarity(workspace, interview_sessions):
    suggestions = workspace.codes.suggest("Money").result()
    assert [(suggestion.clip_id, suggestion.first_line) for suggestion in suggestions] == [
        (interview_sessions[1].id, 0),
        (interview_sessions[0].id, 13),
    ]
    further_suggestions = workspace.codes.suggest("Money").result()
    assert not any(
        new_suggestion.overlaps(old_suggestion)
        for new_suggestion in further_suggestions
        for old_suggestion in suggestions
    )


def test_suggestions_are_restricted_to_specified_clips(workspace, interview_sessions):
    suggestions = workspace.codes.suggest("Money", [interview_sessions[0]], limit=1).result()
    assert [suggestion.text for suggestion in suggestions] == ["Bob: Rent costs money here."]


def test_suggestion_is_not_counted_or_exported_until_accepted(
    workspace, interview_sessions, tmp_path
):
    codes = workspace.codes

    def count_codings():
        export_path = workspace.export(interview_sessions[1].id, tmp_path / "second.json").result()
        bundle = json.loads(export_path.read_bytes())["dossier"]
        coding_lists = (
            bundle["codings"],
            bundle["stored"]["codings"],
            codes.codings(clip=interview_sessions[1]),
        )
        return [codes.table([interview_sessions[1]]).totals.total(), *map(len, coding_lists)]

    (suggestion,) = codes.suggest("Money", [interview_sessions[1]], limit=1).result()
    assert codes.suggestions() == (suggestion,)
    assert count_codings() == [0, 0, 0, 0]
    codes.accept(suggestion)
    assert codes.suggestions() == ()
    assert count_codings() == [1, 1, 1, 1]


def test_rejected_suggestion_is_not_repeated_but_can_be_coded_manually(
    workspace, interview_sessions
):
    codes = workspace.codes
    (rejected_suggestion,) = codes.suggest("Money", limit=1).result()
    codes.reject(rejected_suggestion)
    codes.add("Costs"), codes.merge("Money", "Costs")
    assert not any(map(rejected_suggestion.overlaps, codes.suggest("Costs").result()))
    codes.apply("Costs", interview_sessions[1], rejected_suggestion.lines)
    assert len(codes.codings(clip=interview_sessions[1])) == 1


def test_rejection_can_be_undone_from_clip_of_next_suggestion(workspace, interview_sessions):
    suggestions = workspace.codes.suggest("Money").result()
    workspace.codes.reject(suggestions[0])
    UndoStack(interview_sessions[0].handle).undo()
    assert set(workspace.codes.suggestions()) == set(suggestions)


def test_suggesting_for_code_without_examples_raises_input_error(workspace):
    workspace.codes.add("Money")
    with pytest.raises(InputError, match="an example"):
        workspace.codes.suggest("Money").result()


def test_coded_span_suggests_similar_shots(home, tmp_path):
    red, green, blue = np.eye(3) * 200 + 20
    shots = [red, green, blue, green, red, blue]
    frames = [np.full((96, 128, 3), colour, np.uint8) for colour in shots for _ in range(75)]
    write_video(tmp_path / "colours.mp4", frames)
    with Workspace(home, ColourModels) as workspace:
        session = workspace.open(tmp_path / "colours.mp4")
        workspace.codes.apply("Red", session, Span(0.5, 1.5))
        (suggestion,) = workspace.codes.suggest("Red").result()
        assert 12 <= (suggestion.start + suggestion.end) / 2 <= 15
        assert suggestion.end - suggestion.start <= 4
        (tmp_path / "colours.mp4").unlink()
        with pytest.raises(InputError, match="neither lines nor frames"):
            workspace.codes.suggest("Red").result()
