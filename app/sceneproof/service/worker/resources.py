"""The models, videos and indexes that the worker keeps open between jobs."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from sceneproof.domain.clip import Clip
from sceneproof.domain.job import Job
from sceneproof.domain.records import Transcript
from sceneproof.domain.settings import Settings
from sceneproof.domain.video import Picture, VideoIndex, VideoSource
from sceneproof.inference.loader import LoadedModels
from sceneproof.inference.packs import validation_status
from sceneproof.inference.packs.catalog import (
    VOICE_MODEL,
    Pack,
    find_pack,
    get_active_pack,
    replace_models,
)
from sceneproof.inference.packs.install import get_installed_voice_model, verify_model_directory
from sceneproof.inference.packs.readiness import require_role

if TYPE_CHECKING:
    from sceneproof.indexing.index import ClipIndex
    from sceneproof.inference.causal_protocol import CausalNetwork
    from sceneproof.inference.roles import Models, VoiceEncoder

_MAX_UNCACHED_LINES = 200


def resolve_pack(settings: Settings | None) -> Pack:
    """Return the active pack, with the models that `settings` replace."""
    return replace_models(get_active_pack(), settings.models if settings else {})


class Resources:
    """The state that is passed to every job. `load_models` replaces the active pack."""

    def __init__(self, cache_dir: Path, load_models: "Callable[[], Models] | None" = None) -> None:
        self.cache_dir = cache_dir
        self.transcripts_by_clip: dict[str, Transcript] = {}  # For rows that are not stored.
        self._load_models = load_models
        self._loaded_models: LoadedModels | None = None
        self._video_source = lru_cache(2)(_SharedVideoSource)
        self._get_cached_index: Callable[..., ClipIndex] = lru_cache(2)(_open_index)

    def load_pack(self, settings: Settings | None = None) -> LoadedModels:
        """Return the lazily loaded models of `settings`. Only one pack is cached at a time."""
        pack = resolve_pack(settings)
        if self._loaded_models is None or self._loaded_models.pack != pack:
            # Another process may have chosen it meanwhile.
            validation_status.require_no_failure(pack)
            if pack.custom_model:
                validation_status.require_validated(pack)
            # The previous models are not closed, because a paused job may still use them.
            self._loaded_models = LoadedModels(pack, self.cache_dir, requires_validation=True)
        return self._loaded_models

    @cached_property
    def custom_models(self) -> "Models | None":
        """The models of the custom loader, or None if there is none."""
        return self._load_models() if self._load_models else None

    @property
    def models(self) -> "Models":
        """The models for the default settings."""
        return self.get_models(None)

    def get_models(self, settings: Settings | None) -> "Models":
        """Return the custom models if there are any, else those of `settings`."""
        return self.custom_models or self.load_pack(settings)

    @cached_property
    def causal_network(self) -> "CausalNetwork":
        """The network that scores causal links."""
        from sceneproof.inference.onnx.causal_network import OnnxCausalNetwork

        return OnnxCausalNetwork()

    def load_speaker_encoder(self) -> "VoiceEncoder | None":
        """Return the speaker encoder, or None if there are custom models and no encoder.

        It is not cached, as it may be installed at any time.
        """
        from sceneproof.inference.onnx.speaker_encoder import OnnxVoiceEncoder

        if not self.custom_models:
            require_role(find_pack(VOICE_MODEL), "voice")
        model = get_installed_voice_model()
        custom_encoder: VoiceEncoder | None = getattr(self.custom_models, "voice", None)
        return custom_encoder or (
            OnnxVoiceEncoder(verify_model_directory(model)) if model else None
        )

    def get_video_source(self, clip: Clip) -> VideoSource | None:
        """Return the shared frame source of `clip`, or None if it has no picture."""
        return (
            self._video_source(clip.video, clip.id, self.cache_dir)
            if clip.video and clip.has_picture
            else None
        )

    def get_index(self, clip: Clip, settings: Settings | None = None) -> "ClipIndex":
        """Return the shared index of `clip`, so that a question continues the background
        indexing.
        """
        # A transcript's lines are quickly embedded again, and many are only rows of a batch.
        is_persistent = (
            clip.video or len(clip.lines) > _MAX_UNCACHED_LINES
        ) and not self.custom_models
        models, cache_dir = self.get_models(settings), self.cache_dir if is_persistent else None
        return self._get_cached_index(self.get_video_source(clip), models, clip.id, cache_dir)


def _open_index(
    video_source: VideoSource | None, models: "Models", clip_id: str, cache_dir: Path | None
) -> "ClipIndex":
    from sceneproof.indexing.index import ClipIndex
    from sceneproof.media.video_source import get_clip_cache_directory

    return ClipIndex(
        video_source, models, cache_dir and get_clip_cache_directory(clip_id, cache_dir)
    )


class _SharedVideoSource:
    """A video source whose scan is shared, so that a second job continues the first one's pass."""

    def __init__(self, video: Path, clip_id: str, cache_dir: Path) -> None:
        from sceneproof.media.video_source import VideoFileSource

        self._video_source = VideoFileSource(video, clip_id, cache_dir)
        self._scan_job: Job[VideoIndex] | None = None

    def get_index(self) -> Job[VideoIndex]:
        """Continue or start the scan of the video, and return its shots and keyframes."""
        while True:
            scan_job, self._scan_job = self._scan_job or self._video_source.get_index(), None
            try:
                progress = next(scan_job)
            except StopIteration as stop:
                index: VideoIndex = stop.value
                return index
            self._scan_job = scan_job
            yield progress

    def find_cues(self) -> Job[tuple[float, ...]]:
        """Return the times in seconds of sudden motions and sudden sounds."""
        yield from self.get_index()
        return (yield from self._video_source.find_cues())

    def get_picture(self, time: float) -> Picture:
        """Return the frame at `time` seconds."""
        return self._video_source.get_picture(time)
