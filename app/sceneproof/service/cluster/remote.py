"""An engine whose jobs run on a Dask worker."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sceneproof.domain.job import Job
from sceneproof.domain.settings import Settings
from sceneproof.inference.packs.catalog import Pack, replace_models
from sceneproof.service.cluster import host
from sceneproof.service.runtime.engine import Engine, ModelFingerprint
from sceneproof.service.task import Task


class RemoteEngine(Engine):
    """An engine that passes jobs to `call_worker`, whose worker has prepared `settings`."""

    def __init__(
        self,
        local_engine: Engine,
        call_worker: Callable[..., Any],
        settings: Settings,
        fingerprint: ModelFingerprint,
    ) -> None:
        home = local_engine.cache_dir.parent
        super().__init__(home, local_engine.load_models, local_engine.notify)
        self._call_worker, self._settings, self._fingerprint = call_worker, settings, fingerprint

    def get_pack(self, settings: Settings) -> Pack:
        """Return the worker's pack, with the models that `settings` replace."""
        return replace_models(self._fingerprint.pack, settings.models)

    def has_voice_model(self) -> bool:
        """Return whether the worker has a speaker encoder."""
        return self._fingerprint.has_speaker_encoder

    def ensure_installed(self, task: Task[Any], settings: Settings | None = None) -> None:
        """Install the models of `settings` on the worker, unless they are the run's own."""
        if settings != self._settings:
            self._call_worker(Engine.ensure_installed, settings)

    def ensure_speech_model(self, task: Task[Any], model: str | None) -> None:
        """Install the speech `model` on the worker."""
        self._call_worker(Engine.ensure_speech_model, model)

    def run_job(
        self, task: Task[Any], job: Callable[..., Job[Any]], *arguments: Any, **keywords: Any
    ) -> Any:
        """Run `job` on the worker and return its result."""
        return self._call_worker(host.run_job, partial(job, **keywords), *arguments)
