"""The labelled rows that ship with the app."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from sceneproof.assets import RESOURCES
from sceneproof.domain.explanation import Query
from sceneproof.service.batch_file import QueryRow
from sceneproof.service.sample import load_sample

# Otherwise the sample's dialogue would decide claims about its frames.
_EMPTY_DIALOGUE = "[silence]"


@dataclass(frozen=True, slots=True)
class _Scene:
    true: list[str]
    false: list[str]
    dialogue: str = _EMPTY_DIALOGUE
    questions: tuple[list[str], ...] = ()
    unanswered: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class _Examples:
    scenes: list[_Scene]
    frames: _Scene


def load_example_rows(role: str) -> list[QueryRow]:
    """Return the bundled labelled rows for `role`: frame rows for `vision`, else dialogue rows."""
    content = (RESOURCES / "self-check" / "examples.toml").read_bytes()
    examples = msgspec.toml.decode(content, type=_Examples)
    if role == "vision":
        return list(_build_rows(examples.frames, load_sample().video))
    return [row for scene in examples.scenes for row in _build_rows(scene, None)]


def _build_rows(scene: _Scene, video: Path | None) -> Iterator[QueryRow]:
    labelled_queries: list[tuple[Query, object]] = [
        (Query(claim, is_claim=True), claim in scene.true) for claim in scene.true + scene.false
    ]
    for question, correct_answer, *distractors in scene.questions:
        options = tuple(sorted([correct_answer, *distractors]))
        labelled_queries += [
            (Query(question, options), options.index(correct_answer)),
            (Query(question), [correct_answer]),
        ]
    labelled_queries += [(Query(question), [""]) for question in scene.unanswered]
    for query, gold in labelled_queries:
        yield QueryRow(query.text, query, video, None, scene.dialogue, {"gold": gold})
