"""Preparing a model pack for use: choosing the default, installing it and running its
self-check.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from sceneproof.domain.errors import InputError, ModelError, TransientDownloadError
from sceneproof.domain.job import Job
from sceneproof.domain.library import Change, Topic
from sceneproof.domain.settings import Settings
from sceneproof.inference.hardware import gpu_detection
from sceneproof.inference.packs import catalog, install, readiness, validation_status
from sceneproof.inference.packs.catalog import CHAT_ROLES, DEFAULT_PACK, Pack
from sceneproof.inference.server.address import ServerError
from sceneproof.service.runtime.scheduler import Scheduler
from sceneproof.service.runtime.supervisor import Worker
from sceneproof.service.task import Task
from sceneproof.service.worker import pack_jobs
from sceneproof.service.worker.resources import Resources, resolve_pack

T = TypeVar("T")
_POLL_SECONDS = 0.2


def is_undecided() -> bool:
    """Return whether no pack has been chosen or installed yet."""
    compact = catalog.find_pack(DEFAULT_PACK)
    # No GPU pack has these models, so either one shows that compact was at least partly installed.
    compact_chat_models = {compact.models[role] for role in CHAT_ROLES}
    return not catalog.get_selected_pack() and compact_chat_models <= set(
        install.list_missing_models(compact)
    )


def select_largest_pack(free_memory: int) -> Pack:
    """Return the largest usable GPU pack that fits `free_memory` bytes, or else the compact
    pack.
    """
    fitting_packs = [
        pack for pack in catalog.load_packs().values() if 0 < pack.min_gpu_bytes <= free_memory
    ]
    usable_packs = [
        pack for pack in fitting_packs if not validation_status.get_failure_message(pack)
    ]
    return max(
        usable_packs, key=lambda pack: pack.min_gpu_bytes, default=catalog.find_pack(DEFAULT_PACK)
    )


class PackSetup:
    """Installs and checks packs through the worker processes of `scheduler`."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self.free_memory: int | None = None  # Bytes on the GPU at the last measurement.

    def measure_gpu(self, task: Task[Any]) -> None:
        """Measure the free GPU memory if the default pack depends on it. This starts the worker."""
        can_measure = self.free_memory is None and readiness.read_llama_build_status() is None
        if can_measure and is_undecided() and gpu_detection.list_llama_backends():
            self.free_memory = self._scheduler.run_job(
                task, pack_jobs.survey_devices, False
            ).free_memory
            self._scheduler.notify(Change(Topic.PACKS))

    def activate_compact_first(self, task: Task[Any]) -> None:
        """If the default is a GPU pack, use the compact pack until that one is installed."""
        self.measure_gpu(task)
        if is_undecided() and (gpu_pack := self.get_next_pack()).name != DEFAULT_PACK:
            catalog.select_pack(DEFAULT_PACK, pending_name=gpu_pack.name)
            self._scheduler.notify(Change(Topic.PACKS))

    def install_pending_pack(self, task: Task[Any], pack: Pack) -> str:
        """Install `pack` and switch to it. Return the reason if that fails, else an empty string.

        After a transient download failure, `pack` stays pending.
        This does not hold the installation lock, since the download may take hours.
        """
        try:
            self._install_and_check(task, pack)
        except ModelError as error:
            if _is_pending_pack(pack) and not isinstance(error, TransientDownloadError):
                catalog.select_pack(DEFAULT_PACK)
            return self._fall_back_to_compact(error)
        while self._has_foreground_tasks(task):  # A result must not mix the models of two packs.
            task.raise_if_cancelled()
            time.sleep(_POLL_SECONDS)
        if _is_pending_pack(pack):  # Otherwise the user has selected another pack.
            catalog.select_pack(pack.name)
            self._scheduler.worker.stop_process()
            self._scheduler.notify(
                Change(Topic.PACKS, label=f"The {pack.name} pack is now in use.")
            )
        return ""

    def run_in_new_process(self, task: Task[Any], job: Callable[..., Job[T]], *arguments: Any) -> T:
        """Run `job` in a temporary process, which blocks no other job and frees its memory on
        exit.
        """
        cache_dir = self._scheduler.cache_dir
        worker = Worker(partial(Resources, cache_dir), cache_dir.parent / "worker.log")
        try:
            result: T = worker.run_job(task, 0, job, *arguments)
            return result
        finally:
            worker.stop_process()

    def get_next_pack(self) -> Pack:
        """Return the pack that the next question will use, as far as that is known."""
        return (
            select_largest_pack(self.free_memory or 0)
            if is_undecided()
            else catalog.get_active_pack()
        )

    def ensure_installed(self, task: Task[Any], settings: Settings | None) -> None:
        """Install the pack of `settings` if necessary.

        A model that failed its self-check is not retried.
        """
        if install.is_installed(resolve_pack(settings)):
            return
        with self._acquire_install_lock(task):
            if is_undecided():
                self._install_default(task)
            pack = resolve_pack(settings)
            validation_status.require_no_failure(pack)
            if not install.is_installed(pack):
                self._install_and_check(task, pack)

    def install_pack(self, task: Task[Any], pack: Pack, folder: Path | None = None) -> None:
        """Install and check `pack`, from `directory` if given."""
        with self._acquire_install_lock(task):
            self._install_and_check(task, pack, folder)

    def install_active_pack(self, task: Task[Any]) -> str:
        """Install the active or default pack. Return the reason if the compact pack replaced it."""
        with self._acquire_install_lock(task):
            if is_undecided():
                return self._install_default(task)
            self._install_and_check(task, catalog.get_active_pack())
        pending_pack = catalog.get_pending_pack()
        return self.install_pending_pack(task, pending_pack) if pending_pack else ""

    def repeat_self_check(self, task: Task[Any], pack: Pack) -> None:
        """Discard the self-check results of `pack` and run the check again."""
        with self._acquire_install_lock(task):
            for role, model in pack.models.items():
                validation_status.set_hold(model.directory, [role])
            self._install_and_check(task, pack)

    def run_self_check(self, task: Task[Any], pack: Pack) -> None:
        """Check the roles of `pack` that have not passed, and raise `ModelError` on a failure."""
        for role in validation_status.list_held_roles(pack):
            with _record_failure(pack, [role]):
                self.run_in_new_process(task, pack_jobs.check_role, pack, role)
                validation_status.clear_hold(pack.models[role].directory, role)
        validation_status.require_no_failure(pack)
        if pack.custom_model and validation_status.lacks_thresholds(pack):
            roles = [role for role, model in pack.models.items() if model == pack.custom_model]
            with _record_failure(pack, roles):
                self.run_in_new_process(task, pack_jobs.fit_thresholds, pack)
            validation_status.require_no_failure(pack)

    def _install_default(self, task: Task[Any]) -> str:
        """Install the default pack. Return the reason if the compact pack replaced a GPU pack."""
        try:
            self.measure_gpu(task)
            if (pack := self.get_next_pack()).name != DEFAULT_PACK:
                self._install_and_check(task, pack)
                return ""
            note = ""
        except ModelError as error:
            if isinstance(error, TransientDownloadError):
                catalog.select_pack(DEFAULT_PACK, pending_name=pack.name)
            note = self._fall_back_to_compact(error)
        self._install_and_check(task, catalog.find_pack(DEFAULT_PACK))
        return note

    def _fall_back_to_compact(self, error: ModelError) -> str:
        message = f"The {DEFAULT_PACK} pack is used in place of one for the GPU. {error}"
        if isinstance(error, TransientDownloadError):
            message += " The download resumes when the window next opens, or with `models install`."
        self.free_memory = 0
        self._scheduler.notify(Change(Topic.PACKS, label=message))
        return message

    def _has_foreground_tasks(self, task: Task[Any]) -> bool:
        return any(
            other_task is not task and other_task.started and not other_task.background
            for other_task in self._scheduler.list_tasks()
        )

    def _install_and_check(
        self, task: Task[Any], pack: Pack, directory: Path | None = None
    ) -> None:
        scheduler, is_first_pack = self._scheduler, is_undecided()
        updated_pack = self.run_in_new_process(task, pack_jobs.install_pack, pack, directory)
        pack = updated_pack or pack
        if updated_pack or not validation_status.is_validated(pack):
            if scheduler.list_tasks() == (task,):
                # Idle models would take memory from those that are checked.
                scheduler.worker.stop_process()
            scheduler.notify(Change(Topic.PACKS))
            try:
                self.run_self_check(task, pack)
                if is_first_pack and pack.name not in (DEFAULT_PACK, *catalog.load_extras()):
                    catalog.select_pack(pack.name)
            finally:
                scheduler.notify(Change(Topic.PACKS))

    def _acquire_install_lock(self, task: Task[Any]) -> AbstractContextManager[None]:
        return self._scheduler.acquire_lock(task, "install", "Waiting for the models")


def _is_pending_pack(pack: Pack) -> bool:
    return (
        pending_pack := catalog.get_pending_pack()
    ) is not None and pending_pack.name == pack.name


@contextmanager
def _record_failure(pack: Pack, roles: list[str]) -> Iterator[None]:
    """Record an error or a crash of the worker as a failed self-check of `roles`."""
    try:
        yield
    except ServerError:
        raise  # It stays unchecked, and is checked when it is next needed.
    except (ModelError, InputError, RuntimeError) as error:
        for role in roles:
            validation_status.set_hold(pack.models[role].directory, [role], str(error))
