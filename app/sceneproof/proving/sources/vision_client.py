"""Batched and cached yes/no questions to the vision model."""

from collections.abc import Sequence

from sceneproof.domain.proof import Evidence, EvidenceKind
from sceneproof.domain.video import VideoSource
from sceneproof.proving.context import SearchContext
from sceneproof.reasoning.calibration import logit


class VisionClient:
    """Asks about the frames of `video_source`, which are identified by their time in seconds."""

    def __init__(self, context: SearchContext, video_source: VideoSource) -> None:
        self._context, self._video_source = context, video_source
        self._cache: dict[tuple[float, str], float] = {}

    def score_questions(self, questions: Sequence[tuple[float, str]]) -> list[float]:
        """Return the log-odds of yes for each (time, question) pair of `questions`."""
        if uncached_questions := [
            pair for pair in dict.fromkeys(questions) if pair not in self._cache
        ]:
            replies = self._context.models.vision.look(
                [(self._video_source.get_picture(time), text) for time, text in uncached_questions]
            )
            self._cache.update(
                zip(uncached_questions, (logit(reply.yes) for reply in replies), strict=True)
            )
        return [self._cache[pair] for pair in questions]

    def build_evidence(self, time: float, text: str = "") -> Evidence:
        """Return the frame that is displayed at `time` as evidence, with the caption `text`."""
        presentation_time = self._video_source.get_picture(time).time
        return Evidence(EvidenceKind.FRAME, presentation_time, presentation_time, text)
