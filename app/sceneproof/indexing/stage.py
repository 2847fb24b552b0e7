"""The interface of an index stage."""

from pathlib import Path
from typing import Any, ClassVar, Protocol

from sceneproof.domain.job import Job
from sceneproof.indexing.cache import StageCache


class IndexStage(Protocol):
    """One kind of observation of a clip, computed once by one model and cached.

    Its constructor takes the model in `role`, the clip's cache directory or None, and then one
    argument for each of `dependencies`.
    """

    name: ClassVar[str]
    role: ClassVar[str]  # The attribute of `Models` that holds the stage's model.
    dependencies: ClassVar[tuple[str, ...]]  # Names of stages. "shots" is the clip's video.
    version: str  # Changes whenever cached results become invalid; empty disables the disk cache.

    def build(self, *arguments: Any, **options: Any) -> Job[Any]:
        """Compute the observations that are not cached, and yield progress after each batch.

        A stage of the video covers the whole clip unless `arguments` narrow it. A stage of the
        dialogue takes the lines, since corrections change them.
        """


def open_stage_cache(stage: IndexStage, directory: Path | None) -> StageCache:
    """Return the cached results of the current version of `stage` in `directory`."""
    return StageCache(directory if stage.version else None, f"{stage.name}-{stage.version}")
