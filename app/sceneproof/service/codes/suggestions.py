"""Finds passages and shots that are similar to a code's codings, one clip at a time."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from sceneproof.domain.codes import Coding, Standing
from sceneproof.domain.errors import InputError
from sceneproof.domain.job import Job, Progress
from sceneproof.domain.settings import Settings
from sceneproof.service.codes.targets import build_coding
from sceneproof.service.corrections.codings import locate_codings
from sceneproof.service.library.handle import ClipHandle
from sceneproof.service.task import Task
from sceneproof.service.worker import code_jobs

if TYPE_CHECKING:
    from sceneproof.indexing.similarity import Example

T = TypeVar("T")

_MAX_EXAMPLES = 50  # The newest codings are used.
_MIN_Z_SCORE = 1.0  # Standard deviations above the mean similarity of all candidates.
_MIN_SAMPLE_SIZE = 4  # With no more candidates than this, a z-score is meaningless.


@dataclass(frozen=True)
class Suggester:
    """Runs one search for suggestions within `task`."""

    task: Task[Any]
    settings: Settings
    get_handle: Callable[[str], ClipHandle]  # Takes a clip ID.
    existing_codings: Sequence[Coding]  # Those of the code and its subcodes, oldest first.

    def find_suggestions(self, clip_ids: Sequence[str], limit: int) -> list[Coding]:
        """Return up to `limit` suggestions from `clip_ids`, with no code yet, by descending
        z-score.
        """
        examples = self._embed_examples()
        top_codings: defaultdict[str, list[Coding]] = defaultdict(list)
        score_sums: defaultdict[str, list[tuple[int, float, float]]] = defaultdict(list)
        for clip_index, handle in enumerate(map(self.get_handle, clip_ids)):
            view = handle.get_view()
            self.task.report_progress(
                Progress(f"Comparing {view.row.title}", clip_index, len(clip_ids))
            )
            existing_codings = locate_codings(
                view, (coding for coding in self.existing_codings if coding.clip_id == handle.id)
            )
            rankings = self._run_job(
                handle, code_jobs.find_similar_passages, examples, existing_codings, limit
            )
            for track, ranking in rankings.items():
                candidates = (
                    replace(build_coding(view, target), likeness=score)
                    for score, target in ranking.matches
                )
                top_codings[track] = sorted(
                    (*top_codings[track], *candidates), key=_get_similarity, reverse=True
                )[:limit]
                score_sums[track].append(ranking.score_moments)
        # Text similarity and frame similarity have different scales.
        scored_codings = [
            (_compute_z_score(coding, score_sums[track]), coding)
            for track in top_codings
            for coding in top_codings[track]
        ]
        suggestions: list[Coding] = []
        for score, coding in sorted(scored_codings, key=lambda pair: -pair[0]):
            if score >= _MIN_Z_SCORE and not any(
                coding.overlaps(suggestion) for suggestion in suggestions
            ):
                suggestions.append(replace(coding, standing=Standing.SUGGESTED))
        return suggestions[:limit]

    def _embed_examples(self) -> dict[str, list["Example"]]:
        codings = [coding for coding in self.existing_codings if coding.standing is Standing.CODED][
            -_MAX_EXAMPLES:
        ]
        examples_by_track: dict[str, list[Example]] = {}
        for handle in map(self.get_handle, dict.fromkeys(coding.clip_id for coding in codings)):
            clip_codings = locate_codings(
                handle.get_view(), (coding for coding in codings if coding.clip_id == handle.id)
            )
            for track, example in self._run_job(handle, code_jobs.embed_examples, clip_codings):
                examples_by_track.setdefault(track, []).append(example)
        if not examples_by_track:
            raise InputError("This code's codings have neither lines nor frames to go by.")
        return examples_by_track

    def _run_job(self, handle: ClipHandle, job: Callable[..., Job[T]], *arguments: object) -> T:
        """Run `job` on the clip, on its lines alone if the video is missing or cannot be
        decoded.
        """
        clip, run_job = handle.get_view().clip, partial(handle.engine.run_job, self.task, job)
        if self.settings.use_vision and not handle.video_problem():
            with suppress(InputError):
                return run_job(clip, self.settings, *arguments)
        return run_job(replace(clip, video=None), self.settings, *arguments)


def _get_similarity(coding: Coding) -> float:
    return coding.likeness or 0


def _compute_z_score(coding: Coding, score_sums: Sequence[tuple[int, float, float]]) -> float:
    count, total, squared_total = map(sum, zip(*score_sums, strict=True))
    mean = total / count
    standard_deviation = math.sqrt(max(squared_total / count - mean**2, 1e-9))
    z_score = float(_get_similarity(coding) - mean) / standard_deviation
    return max(z_score, _MIN_Z_SCORE) if count <= _MIN_SAMPLE_SIZE else z_score
