"""The service for model packs: listing, installing and selecting them, and locating their
models.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from sceneproof.domain.errors import InputError, SceneproofError
from sceneproof.domain.job import Job
from sceneproof.domain.library import Change, Topic
from sceneproof.inference.loader import Placement as ModelPlace
from sceneproof.inference.packs import catalog, install, readiness, removal, validation_status
from sceneproof.inference.packs.backends import SERVER_DEVICE_NAME
from sceneproof.inference.packs.custom_packs import CustomModelRequest, validate_pack_options
from sceneproof.inference.packs.model_spec import get_models_directory
from sceneproof.inference.server.address import (
    KEY_VARIABLE,
    NeedsConsent,
    Server,
    normalize_base_url,
)
from sceneproof.service.pack_info import ModelInfo, PackInfo, describe_pack
from sceneproof.service.runtime.engine import Engine
from sceneproof.service.runtime.scheduler import TaskPriority
from sceneproof.service.task import Task
from sceneproof.service.worker import pack_jobs

__all__ = ["KEY_VARIABLE", "ModelInfo", "ModelPlace", "NeedsConsent", "PackInfo", "Packs"]

_MIN_PRUNABLE_BYTES = 5e7


def _get_pause_path() -> Path:
    return get_models_directory() / "install-paused"


class Packs:
    """The operations on model packs."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._setup = engine, engine.setup
        self._describe_pack = partial(describe_pack, self._setup)
        self.places: tuple[ModelPlace, ...] = ()  # The last result of `devices`.
        self.background_task: Task[str] | None = None  # The last of `install_in_background`.
        self._gpu_advice = ""

    def available(self) -> tuple[PackInfo, ...]:
        """Return the shipped packs and the user's."""
        return tuple(map(self._describe_pack, catalog.load_packs().values()))

    def extras(self) -> tuple[PackInfo, ...]:
        """Return the optional models that are in no pack: speaker encoders, and a larger speech
        model.
        """
        return tuple(map(self._describe_pack, catalog.load_extras().values()))

    def speech_models(self) -> tuple[str, ...]:
        """Return the names that `ClipSession.transcribe` takes, the default first."""
        return tuple(catalog.list_speech_models())

    def active(self) -> PackInfo:
        """Return the pack that the next question will use."""
        return self._describe_pack(self._setup.get_next_pack())

    def install(self, name: str, folder: Path | str | None = None) -> Task[None]:
        """Install or repair the pack `name`, from the hub or from a `folder` that `fetch` made."""
        pack, source = catalog.find_pack(name), Path(folder).absolute() if folder else None
        if source and not source.is_dir():
            raise InputError(f"{folder}: there is no such folder.")

        def install_pack(task: Task[None]) -> None:
            if source:  # A download would hold the lock of a model that `source` has.
                self._cancel_tasks(TaskPriority.UPGRADE)
            self._setup.install_pack(task, pack, source)

        return self._engine.submit_task(TaskPriority.PACK, f"Installing {name}", install_pack)

    def set_up(self, compact_first: bool = False) -> Task[str]:
        """Install the pack in use or, the first time, the one that suits the GPU.

        If that one cannot be had, the compact pack is installed and the result says why.
        `compact_first` installs no pack but that, and leaves the GPU's to `upgrade`.
        """

        def install_default_pack(task: Task[str]) -> str:
            if not compact_first:
                return self._setup.install_active_pack(task)
            self._setup.activate_compact_first(task)
            if not (pack := catalog.get_active_pack()).custom_model:
                self._setup.install_pack(task, pack)
            return ""

        return self._engine.submit_task(
            TaskPriority.PACK, "Installing the models", install_default_pack
        )

    def upgrade(self) -> Task[str]:
        """Install the `successor` of the active pack in the background, and then select it."""
        return self._engine.submit_task(
            TaskPriority.UPGRADE, "Looking for the GPU's pack", self._install_successor
        )

    def install_in_background(self, restart: bool = True) -> Task[str]:
        """Install the active pack one model at a time, and then its `successor`.

        From this call on, a query waits only for the models that it loads. Unless `restart` is
        true, nothing is installed after `pause_install`, `remove` or a failed self-check.
        """
        engine = self._engine
        engine.installs_on_demand = not engine.load_models

        def install_models(task: Task[str]) -> str:
            has_failed = validation_status.get_failure_message(catalog.get_active_pack())
            if engine.load_models or (not restart and (has_failed or _get_pause_path().exists())):
                return ""
            if restart:
                _get_pause_path().unlink(missing_ok=True)
            engine.incremental_setup.install_active_pack(task)
            return self._install_successor(task)

        self.background_task = engine.submit_task(
            TaskPriority.UPGRADE, "Installing the models", install_models
        )
        return self.background_task

    def pause_install(self) -> None:
        """Cancel `background_task`, keeping its partial download, and store that it is paused."""
        if self.background_task:
            self.background_task.cancel()
        get_models_directory().mkdir(parents=True, exist_ok=True)
        _get_pause_path().touch()

    def fetch(self, name: str, folder: Path | str) -> Task[None]:
        """Download the files of the pack `name` into `folder`, for a machine that is offline."""
        pack, target, run_job = (
            catalog.find_pack(name),
            Path(folder).absolute(),
            self._setup.run_in_new_process,
        )
        return self._engine.submit_task(
            TaskPriority.PACK,
            f"Fetching {name}",
            lambda task: run_job(task, pack_jobs.fetch_pack, pack, target),
        )

    def add(
        self,
        source: Path | str,
        name: str = "",
        file: str = "",
        projector: Path | str = "",
        only: str = "",
    ) -> Task[PackInfo]:
        """Make, install and check a pack of a GGUF file, a folder with one, or a repository."""
        request = CustomModelRequest(str(source), name, file, str(projector), only).resolve_paths()
        return self._submit_addition(pack_jobs.add_pack, request)

    def add_server(
        self, url: str, model: str, name: str = "", only: str = "", allow_remote: bool = False
    ) -> Task[PackInfo]:
        """Make and check a pack of a model behind an OpenAI-compatible server.

        Raises `NeedsConsent` if frames and dialogue would leave this machine and `allow_remote`
        is false. By then, only the name of `model` has been sent, and only to a loopback address.
        """
        from sceneproof.inference.server.ollama import check_forwarding

        if not model.strip() or not model.isprintable():
            raise InputError(f"Name the model as the server does; {model!r} is not a name.")
        validate_pack_options(name, only)
        server = Server(normalize_base_url(url.strip()), model.strip(), allow_remote)
        check_forwarding(server)
        return self._submit_addition(pack_jobs.add_served_pack, server, name, only)

    def _submit_addition(
        self, job: Callable[..., Job[catalog.Pack]], *arguments: Any
    ) -> Task[PackInfo]:
        def add_and_install(task: Task[PackInfo]) -> PackInfo:
            pack = self._setup.run_in_new_process(task, job, *arguments)
            self._engine.notify(Change(Topic.PACKS))
            self._setup.install_pack(task, pack)
            return self._describe_pack(catalog.find_pack(pack.name))

        return self._engine.submit_task(TaskPriority.PACK, "Adding the model", add_and_install)

    def check(self, name: str) -> Task[None]:
        """Run the self-check of the pack `name` again, as after a change of driver or build."""
        pack = catalog.find_pack(name)
        if install.list_missing_models(pack):
            raise InputError(f"The {name} pack is not installed.")
        return self._engine.submit_task(
            TaskPriority.PACK,
            f"Checking {name}",
            lambda task: self._setup.repeat_self_check(task, pack),
        )

    def remove(self, name: str) -> None:
        """Delete the pack `name`. If it was active, another installed pack is selected."""
        pack = catalog.find_pack(name)
        is_active = name == catalog.get_active_pack().name
        if (pending_pack := catalog.get_pending_pack()) and (
            is_active or name == pending_pack.name
        ):
            catalog.select_pack(catalog.DEFAULT_PACK)
            self._cancel_tasks(TaskPriority.UPGRADE)
        if is_active:
            self._cancel_tasks(TaskPriority.UPGRADE)
            for task in self._engine.list_tasks():
                if (
                    not task.background
                    and self._engine.get_priority(task) is not TaskPriority.FILES
                ):
                    task.cancel()  # A running task would reinstall the pack, or fail without it.
            self._unload_models()
        self._cancel_tasks(TaskPriority.PACK)
        removal.remove_pack(pack)
        others = (other for other in catalog.load_packs().values() if other.name != name)
        if is_active and (replacement := next(filter(install.is_installed, others), None)):
            catalog.select_pack(replacement.name)
        elif is_active:
            self.pause_install()  # Otherwise the next window would download the pack again.
        self._engine.notify(Change(Topic.PACKS))

    def use(self, name: str) -> None:
        """Select the pack `name`, or raise `ModelError` if it has failed the self-check."""
        validation_status.require_no_failure(catalog.find_pack(name))
        catalog.select_pack(name)
        self._cancel_tasks(TaskPriority.UPGRADE)
        self._unload_models()
        self._engine.notify(Change(Topic.PACKS))

    def unused(self) -> int:
        """Return the bytes in models that no pack uses, or 0 if they are under 50 MB."""
        size = sum(removal.find_unused_models().values())
        return size if size > _MIN_PRUNABLE_BYTES else 0

    def prune(self) -> dict[str, int]:
        """Delete the models that no pack uses, and return the size in bytes of each."""
        deleted_sizes = {
            directory.name: size for directory, size in removal.delete_unused_models().items()
        }
        self._engine.notify(Change(Topic.PACKS))
        return deleted_sizes

    def devices(self) -> Task[tuple[ModelPlace, ...]]:
        """Return a task that locates the active pack's models, of which there are none until it is
        installed.
        """

        def survey_devices(task: Task[tuple[ModelPlace, ...]]) -> tuple[ModelPlace, ...]:
            if not self._engine.load_models and readiness.read_llama_build_status() is None:
                installed = install.is_installed(catalog.get_active_pack())
                survey = self._engine.run_job(task, pack_jobs.survey_devices, installed)
                self.places, self._gpu_advice = survey.placements, survey.advice
                self._setup.free_memory = max(self._setup.free_memory or 0, survey.free_memory)
                self._engine.notify(Change(Topic.PACKS))
            return self.places

        return self._engine.submit_task(TaskPriority.PACK, "Checking the models", survey_devices)

    @property
    def device(self) -> str:
        """The names of the devices in `places`, joined by commas."""
        return ", ".join(dict.fromkeys(placement.device for placement in self.places))

    @property
    def uses_gpu(self) -> bool:
        """Whether any model in `places` runs on a local GPU."""
        return any(placement.device not in ("CPU", SERVER_DEVICE_NAME) for placement in self.places)

    @property
    def remarks(self) -> tuple[str, ...]:
        """The reasons why `devices` found a GPU unused, with the commands that fix them."""
        warnings = [self._gpu_advice, *(placement.remark for placement in self.places)]
        return tuple(dict.fromkeys(filter(None, warnings)))

    def find_default(self) -> Task[None]:
        """Have `active` name the pack that suits the GPU, while none is chosen or installed."""
        return self._engine.submit_task(
            TaskPriority.WARM_UP, "Looking for a GPU", self._setup.measure_gpu
        )

    def _install_successor(self, task: Task[str]) -> str:
        pack = catalog.get_pending_pack()
        return self._setup.install_pending_pack(task, pack) if pack else ""

    def _cancel_tasks(self, lane: TaskPriority) -> None:
        """Cancel the tasks of `lane` and wait for them, so that they write nothing more."""
        tasks = [
            task for task in self._engine.list_tasks() if self._engine.get_priority(task) is lane
        ]
        for task in tasks:
            task.cancel()
        for task in tasks:
            with suppress(SceneproofError):
                task.result()

    def _unload_models(self) -> None:
        self.places = ()
        self._engine.worker.stop_process()
