"""The index stage of on-screen text.

OCR is slow, so it runs only on frames that probably have text.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import msgspec
import numpy as np

from sceneproof.domain.clip import Line, Span
from sceneproof.domain.job import Job, Progress
from sceneproof.domain.proof import Box
from sceneproof.domain.video import Keyframe, VideoSource, crop_picture
from sceneproof.indexing.cache import format_time_key
from sceneproof.indexing.frames import FrameEmbeddings, FrameStage
from sceneproof.indexing.stage import open_stage_cache
from sceneproof.inference.prompts import Prompts
from sceneproof.inference.roles import Floats, Ocr

# A frame's similarity to the text prompts minus its similarity to the non-text prompts.
_MIN_TEXT_SCORE = -0.02
_MIN_FRAME_COUNT = 16  # The best-scoring frames are read whatever their score.
_SAME_TEXT_SIMILARITY = 0.9  # From this cosine, a frame is assumed to repeat the last text read.
_SAME_TEXT_SECONDS = 5.0  # The time after which a similar frame is read again.
_MIN_CONFIDENCE = 0.85
_SUBTITLE_MATCH_RATIO = 0.6  # The fraction of a row's letters that the concurrent line has.


@dataclass(frozen=True, slots=True)
class FrameText:
    """The text on one frame: rows from the top, each with its boxes from the left."""

    time: float
    span: Span
    rows: tuple[tuple[Box, ...], ...]


def join_row_text(row: Sequence[Box]) -> str:
    """Return the labels of the boxes in `row`, joined by spaces."""
    return " ".join(text_box.label for text_box in row)


class OcrStage:
    """The `IndexStage` that recognizes the text on the frames of `video_source`."""

    name: ClassVar[str] = "writing"
    role: ClassVar[str] = "ocr"
    dependencies: ClassVar[tuple[str, ...]] = ("shots", "frames")

    def __init__(
        self, ocr: Ocr, directory: Path | None, video_source: VideoSource, frames: FrameStage
    ) -> None:
        self._video_source, self._frames, self._ocr = video_source, frames, ocr
        self.version = ocr.version
        self._cache = open_stage_cache(self, directory)

    @cached_property
    def _prompt_vectors(self) -> list[Floats]:
        """The embeddings of the descriptions of frames with text, and of frames without."""
        prompts, embedder = Prompts({}), self._frames.embedder
        return [
            embedder.embed_texts(prompts(name).splitlines()) for name in ("lettered", "unlettered")
        ]

    def read_rows(self, time: float, top: float = 0.0) -> list[tuple[Box, ...]]:
        """Return the rows of legible text on the frame at `time` seconds, from the top.

        Only the part below `top`, a fraction of the frame's height, is read.
        """
        if (key := format_time_key(time) + f"#{top:.3f}" * bool(top)) not in self._cache.values:
            picture = self._video_source.get_picture(time)
            region = crop_picture(picture, Box("", 1.0, 0.0, top, 1.0, 1.0)) if top else picture
            boxes = [
                replace(box, top=top + box.top * (1 - top), bottom=top + box.bottom * (1 - top))
                for box in self._ocr.read(region)
            ]
            self._cache.add_entries({key: msgspec.json.encode(boxes)})
        text_boxes = msgspec.json.decode(self._cache.values[key], type=list[Box])
        return list(_group_rows(list(filter(_is_legible, text_boxes))))

    def build(self, span: Span | None = None, lines: Sequence[Line] = ()) -> Job[list[FrameText]]:
        """Return the on-screen text in `span`, without burnt-in subtitles that repeat `lines`."""
        text_frames, results = self._select_text_frames((yield from self._frames.build(span))), []
        for completed_count, frame in enumerate(text_frames):
            if format_time_key(frame.time) not in self._cache.values:
                yield Progress("Reading what is written", completed_count, len(text_frames))
            if rows := self.read_rows(frame.time):
                dialogue = [
                    line.text for line in lines if line.span and line.span.overlaps(frame.span, 1)
                ]
                rows = [row for row in rows if not _is_subtitle(row, " ".join(dialogue))]
                results += [FrameText(frame.time, frame.span, tuple(rows))] * bool(rows)
        return results

    def _select_text_frames(self, embeddings: FrameEmbeddings) -> list[Keyframe]:
        """Return the frames most likely to have text, with at most one from each run of similar
        frames.
        """
        vectors, samples = embeddings.vectors, embeddings.samples
        text_scores = np.subtract(
            *((vectors @ rows.T).max(axis=1) for rows in self._prompt_vectors)
        )
        runs: list[list[int]] = []
        for index, sample in enumerate(samples):
            run_start = runs[-1][0] if runs else index
            is_similar = vectors[run_start] @ vectors[index] > _SAME_TEXT_SIMILARITY
            if runs and is_similar and sample.time - samples[run_start].time < _SAME_TEXT_SECONDS:
                runs[-1].append(index)
            else:
                runs.append([index])
        run_by_peak_index = {max(run, key=text_scores.__getitem__): run for run in runs}
        ranked_indexes = sorted(run_by_peak_index, key=lambda index: -text_scores[index])
        selected_indexes = {
            *ranked_indexes[:_MIN_FRAME_COUNT],
            *(index for index in ranked_indexes if text_scores[index] > _MIN_TEXT_SCORE),
        }
        return [
            Keyframe(
                samples[index].time, Span(samples[run[0]].span.start, samples[run[-1]].span.end), 0
            )
            for index, run in run_by_peak_index.items()
            if index in selected_indexes
        ]


def _is_legible(text_box: Box) -> bool:
    """Return whether `text_box` is text, and not a low-confidence stray character in a busy
    picture.
    """
    return text_box.score >= _MIN_CONFIDENCE and sum(map(str.isalnum, text_box.label)) > 1


def _group_rows(text_boxes: Sequence[Box]) -> Iterator[tuple[Box, ...]]:
    remaining_pieces = sorted(text_boxes, key=lambda text_box: text_box.top + text_box.bottom)
    while remaining_pieces:
        top_piece = remaining_pieces[0]
        row_bottom = top_piece.bottom - (top_piece.bottom - top_piece.top) / 5
        row = [
            top_piece,
            *(
                other_piece
                for other_piece in remaining_pieces[1:]
                if (other_piece.top + other_piece.bottom) / 2 < row_bottom
            ),
        ]
        del remaining_pieces[: len(row)]
        yield tuple(sorted(row, key=lambda text_box: text_box.left))


def _is_subtitle(row: Sequence[Box], dialogue: str) -> bool:
    text = join_row_text(row).lower()
    if row[0].top < 2 / 3 or not dialogue:
        return False
    blocks = SequenceMatcher(None, text, dialogue.lower(), autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks if block.size > 3) >= _SUBTITLE_MATCH_RATIO * len(
        text
    )
