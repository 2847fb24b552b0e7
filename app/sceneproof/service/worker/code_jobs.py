"""The worker jobs that find passages similar to a code's examples.

Results are keyed by modality.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sceneproof.domain.clip import Clip
from sceneproof.domain.codes import Coding
from sceneproof.domain.job import Job, Progress
from sceneproof.domain.settings import Settings
from sceneproof.service.worker.resources import Resources

if TYPE_CHECKING:
    from sceneproof.indexing.similarity import Example, Ranking

LINES_MODALITY, FRAMES_MODALITY = "lines", "frames"


def embed_examples(
    resources: Resources, clip: Clip, settings: Settings, codings: Sequence[Coding]
) -> Job[list[tuple[str, "Example"]]]:
    """Return the modality and embedding of each of `codings`: of its text, and of a span's
    frames.
    """
    from sceneproof.indexing.similarity import create_example

    index, turns, embedded_examples = resources.get_index(clip, settings), _list_turns(clip), []
    for coding in codings:
        yield Progress("Reading the examples")
        if texts := [
            text for text, line_range in turns if not set(line_range).isdisjoint(coding.lines)
        ]:
            embedded_examples.append(
                (LINES_MODALITY, create_example(index.lines.embed_texts(texts), len(texts)))
            )
        if (span := coding.span) and not coding.revision and index.frames:
            frame_embeddings = yield from index.frames.build(span)
            embedded_examples.append(
                (FRAMES_MODALITY, create_example(frame_embeddings.vectors, span.end - span.start))
            )
    return embedded_examples


def find_similar_passages(
    resources: Resources,
    clip: Clip,
    settings: Settings,
    examples_by_modality: Mapping[str, Sequence["Example"]],
    existing_codings: Sequence[Coding],
    limit: int,
) -> Job[dict[str, "Ranking"]]:
    """Rank up to `limit` passages of `clip` by similarity to the examples, omitting coded ones."""
    from sceneproof.indexing.similarity import find_similar_frames, find_similar_turns

    index, rankings = resources.get_index(clip, settings), {}
    if LINES_MODALITY in examples_by_modality and (turns := _list_turns(clip)):
        texts, line_ranges = zip(*turns, strict=True)
        yield from index.lines.build(texts)
        coded_lines = {line for coding in existing_codings for line in coding.lines}
        rankings[LINES_MODALITY] = find_similar_turns(
            index.lines.embed_texts(texts),
            line_ranges,
            examples_by_modality[LINES_MODALITY],
            coded_lines,
            limit,
        )
    if (
        FRAMES_MODALITY in examples_by_modality
        and index.frames
        and (frames := (yield from index.frames.build())).samples
    ):
        spans = [coding.span for coding in existing_codings if coding.span]
        rankings[FRAMES_MODALITY] = find_similar_frames(
            frames, examples_by_modality[FRAMES_MODALITY], spans, limit
        )
    return rankings


def _list_turns(clip: Clip) -> list[tuple[str, range]]:
    from sceneproof.reasoning.turns import build_turns

    return [
        (turn.text, range(turn.lines[0], turn.lines[-1] + 1)) for turn in build_turns(clip.lines)
    ]
