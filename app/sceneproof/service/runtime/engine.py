"""The task scheduler, combined with the model pack that its jobs need."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Concatenate, ParamSpec, TypeVar

from sceneproof.domain.job import Job
from sceneproof.domain.settings import Settings
from sceneproof.inference.packs.catalog import Pack, get_active_pack, get_speech_model, load_extras
from sceneproof.inference.packs.install import get_installed_voice_model, is_installed
from sceneproof.inference.packs.readiness import MissingModelError
from sceneproof.service.runtime.incremental_setup import IncrementalSetup
from sceneproof.service.runtime.pack_setup import PackSetup
from sceneproof.service.runtime.scheduler import Scheduler, TaskPriority
from sceneproof.service.task import Cancelled, Task
from sceneproof.service.worker.resources import Resources, resolve_pack

T = TypeVar("T")
P = ParamSpec("P")

_PREFETCH_PRIORITIES = (TaskPriority.WARM_UP, TaskPriority.INDEX)


@dataclass(frozen=True, slots=True)
class ModelFingerprint:
    """The identity of an engine's models. Engines with equal fingerprints give the same results."""

    # The active pack, whose paths may be specific to its machine.
    pack: Pack = field(compare=False)
    versions: tuple[str, ...]
    calibration: bytes
    has_speaker_encoder: bool


class Engine(Scheduler):
    """A scheduler that installs the models which its jobs need."""

    # If true, a task installs each model when a job first loads it, and not the whole pack first.
    installs_on_demand = False

    @cached_property
    def setup(self) -> PackSetup:
        """The installer of this engine's packs."""
        return PackSetup(self)

    @cached_property
    def incremental_setup(self) -> IncrementalSetup:
        """The installer of single models."""
        return IncrementalSetup(self, self.setup)

    def run_job(
        self,
        task: Task[Any],
        job: Callable[Concatenate[Resources, P], Job[T]],
        *arguments: P.args,
        **keywords: P.kwargs,
    ) -> T:
        """Run `job` in the worker. With `installs_on_demand`, restart it after each model that it
        lacks has been installed, or cancel `task` if that only prefetches.
        """
        while True:
            try:
                return super().run_job(task, job, *arguments, **keywords)
            except MissingModelError as error:
                if not self.installs_on_demand:
                    raise
                if self.get_priority(task) in _PREFETCH_PRIORITIES:
                    raise Cancelled from error
                self.incremental_setup.install_required_role(task, error.pack, error.role)

    def get_pack(self, settings: Settings) -> Pack:
        """Return the active pack, with the models that `settings` replace."""
        return resolve_pack(settings)

    def has_models(self, settings: Settings) -> bool:
        """Return whether all models of `settings` are installed, or a custom loader is set."""
        return self.load_models is not None or is_installed(resolve_pack(settings))

    def can_provide_models(self, settings: Settings) -> bool:
        """Return whether a job can load the models of `settings`, if need be after an install."""
        return self.installs_on_demand or self.has_models(settings)

    def has_voice_model(self) -> bool:
        """Return whether a job can load a speaker encoder."""
        if self.load_models:
            return hasattr(self.load_models, "voice")
        return self.installs_on_demand or get_installed_voice_model() is not None

    def ensure_installed(self, task: Task[Any], settings: Settings | None = None) -> None:
        """Install the pack of `settings` on its first use, reporting progress to `task`.

        With `installs_on_demand`, `run_job` installs the models of a calibrated pack.
        """
        if not self.load_models:
            self._ensure_pack(task, settings)

    def prepare_models(self, task: Task[Any], settings: Settings) -> ModelFingerprint:
        """Install the pack of `settings` if necessary, and return the fingerprint of its models."""
        self.ensure_installed(task, settings)
        pack = get_active_pack()
        versions = tuple(model.version for model in pack.models.values())
        return ModelFingerprint(
            pack, versions, pack.calibration_path.read_bytes(), self.has_voice_model()
        )

    def ensure_speech_model(self, task: Task[Any], model: str | None) -> None:
        """Install the catalog's speech `model`, or the active pack if `model` belongs to it or is
        None.
        """
        if not (extra := load_extras().get(get_speech_model(model).name)):
            self._ensure_pack(task, None)
        elif not is_installed(extra):
            self.setup.install_pack(task, extra)

    def _ensure_pack(self, task: Task[Any], settings: Settings | None) -> None:
        if not self.installs_on_demand:
            self.setup.ensure_installed(task, settings)
            return
        self.setup.activate_compact_first(task)
        if (pack := resolve_pack(settings)).custom_model:
            self.incremental_setup.install_required_role(task, pack, "language")
