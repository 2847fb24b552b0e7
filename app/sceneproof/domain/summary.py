"""Divides the sentences of a summary into paragraphs."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby
from math import ceil

from sceneproof.domain.causal import Chapter
from sceneproof.domain.moments import build_moment
from sceneproof.domain.proof import Step

_MAX_PARAGRAPH_SENTENCES = 6
_OVERVIEW_TITLE = "Overview"


def split_paragraphs(summary: Step, chapters: Sequence[Chapter]) -> list[tuple[str, list[int]]]:
    """Return each paragraph of `summary` as a title, which may be empty, and its child indexes.

    An overview is the first paragraph, and each of `chapters` starts another with its title.
    """
    chapter_starts = [chapter.start for chapter in chapters]

    def find_title(index: int) -> str:
        if summary.children[index].overview:
            return _OVERVIEW_TITLE
        start = build_moment(summary.children[index]).start or 0
        chapter_number = bisect_right(chapter_starts, start)
        return chapters[chapter_number - 1].title if chapter_number else ""

    paragraphs = []
    for title, group in groupby(range(len(summary.children)), find_title):
        indexes = list(group)
        length = ceil(len(indexes) / ceil(len(indexes) / _MAX_PARAGRAPH_SENTENCES))
        for offset in range(0, len(indexes), length):
            paragraphs.append(("" if offset else title, indexes[offset : offset + length]))
    return paragraphs
