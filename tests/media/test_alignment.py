import pytest

from sceneproof.domain.clip import Line
from sceneproof.domain.errors import InputError
from sceneproof.media.alignment import align_lines

TRANSCRIBED_LINES = [
    Line("Welcome to the recording.", 0, 3),
    Line("Which day did the bakery clothes? It was Monday.", 10, 15),
    Line("Um, my aunt locked up.", 30, 33),
]


def test_alignment_preserves_text_and_assigns_recognized_times():
    lines = [
        Line("Which day did the bakery close?", speaker="Noor"),
        Line("It was Monday.", speaker="Eli"),
        Line("[bell]", sound=True),
        Line("Nobody heard this."),
        Line("My aunt locked up.", speaker="Eli"),
    ]
    aligned_lines = align_lines(lines, TRANSCRIBED_LINES, 40)
    assert [line.text_with_speaker for line in aligned_lines] == [
        line.text_with_speaker for line in lines
    ]
    assert [line.start for line in aligned_lines] == pytest.approx(
        [10, 13.5, 15, 22.7, 30.4], abs=0.2
    )
    assert aligned_lines[-1].end == 33


@pytest.mark.parametrize("recognized_lines", [TRANSCRIBED_LINES, []])
def test_unrelated_transcript_is_not_aligned(recognized_lines):
    with pytest.raises(InputError, match="another recording"):
        align_lines([Line("The ferry leaves the quay at nine.")], recognized_lines, 40)
