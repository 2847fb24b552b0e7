import pytest

from sceneproof.domain.clip import Line
from sceneproof.media.line_matching import match_lines

STORM, FERRY, CREW = (
    "The storm broke the lamp.",
    "The ferry hit the rocks.",
    "The crew swam ashore.",
)


@pytest.mark.parametrize(
    ("old_texts", "new_texts", "expected"),
    [
        ([STORM, FERRY], ["Hello.", STORM, FERRY], {0: 1, 1: 2}),
        ([STORM, FERRY, CREW], [STORM, CREW], {0: 0, 2: 1}),
        ([STORM, FERRY], [STORM, "Hello.", "The ferry hit the reef."], {0: 0, 1: 2}),
        ([STORM, FERRY, CREW], [STORM, "Who wants some tea?", CREW], {0: 0, 2: 2}),
        ([STORM, FERRY, CREW], [FERRY, CREW, STORM], {0: 2, 1: 0, 2: 1}),
        (["Yes.", STORM, FERRY], [STORM, FERRY, "Yes."], {1: 0, 2: 1}),
        (["Yes.", STORM, "Yes."], [STORM, "Yes."], {1: 0, 2: 1}),
        (["我们明天去北京大学。"], ["我们今天去北京大学。"], {0: 0}),
    ],
    ids="inserted deleted edited replaced moved recurring repeated unspaced".split(),
)
def test_lines_are_matched_across_an_edit(old_texts, new_texts, expected):
    assert match_lines(tuple(map(Line, old_texts)), tuple(map(Line, new_texts))) == expected


def test_timestamps_disambiguate_identical_adjacent_lines():
    lines = (Line(STORM, 0, 1), Line("Yes.", 1, 2), Line("Yes.", 2, 3), Line(FERRY, 3, 4))
    assert match_lines(lines, (lines[0], *lines[2:])) == {0: 0, 2: 1, 3: 2}
