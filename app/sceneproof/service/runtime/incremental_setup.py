"""Installing a pack one model at a time: in the background, or when a job needs that model."""

import time
from typing import Any

from sceneproof.domain.errors import ModelError
from sceneproof.domain.job import Progress
from sceneproof.domain.library import Change, Topic
from sceneproof.inference.packs import catalog, install, readiness, validation_status
from sceneproof.inference.packs.catalog import Pack
from sceneproof.service.runtime.pack_setup import PackSetup
from sceneproof.service.runtime.scheduler import Scheduler
from sceneproof.service.task import Task
from sceneproof.service.worker import pack_jobs

# Claims about dialogue need the first three, and videos the next six. The language model is 60% of
# the compact pack's download, and only `--preset paper` uses the ranker.
_ROLE_ORDER = (
    *("encoder", "rewriter", "entailment"),
    *("voice", "faces", "speech", "embedder", "detector", "vision"),
    *("language", "ranker"),
)
_POLL_SECONDS = 0.2


class IncrementalSetup:
    """Installs single models. Different tasks may install different models concurrently."""

    def __init__(self, scheduler: Scheduler, setup: PackSetup) -> None:
        self._scheduler, self._setup = scheduler, setup

    def install_active_pack(self, task: Task[Any]) -> None:
        """Install and check the models of the active pack that are not ready, in order of need."""
        self._setup.activate_compact_first(task)
        pack = catalog.get_active_pack()
        missing_models = install.list_missing_models(pack)
        total_bytes = sum(model.size for model in missing_models)
        title = f"Installing the models ({install.format_size(total_bytes)})"
        for role in dict.fromkeys((*_ROLE_ORDER, *pack.models)):
            remaining_bytes = sum(model.size for model in install.list_missing_models(pack))
            message = f"{title}: {pack.models[role].name}"
            progress = Progress(message, total_bytes - remaining_bytes, total_bytes)
            self._install_role(task, pack, role, progress)

    def install_required_role(self, task: Task[Any], pack: Pack, role: str) -> None:
        """Return once the model that has `role` in `pack` is ready, installing it if necessary.

        Raises `ModelError` if a model of `pack` has failed its self-check.
        """
        validation_status.require_no_failure(pack)
        model = pack.models[role]
        message = f"Waiting for the model {model.name} ({install.format_size(model.size)})"
        self._install_role(task, pack, role, Progress(message, 0, model.size))

    def _install_role(self, task: Task[Any], pack: Pack, role: str, progress: Progress) -> None:
        if readiness.is_role_ready(pack, role):
            return
        if pack.custom_model or readiness.uses_llama(pack, role):
            _wait_for_llama(task)
            self._setup.activate_compact_first(task)  # Only llama.cpp can measure the GPU.
        if pack.custom_model:
            self._setup.install_pack(task, pack)
            return
        model = pack.models[role]
        with self._scheduler.acquire_lock(task, str(model.directory), progress.message):
            if readiness.is_role_ready(pack, role):
                return
            task.raise_if_cancelled()
            task.report_progress(Progress(progress.message))
            try:
                self._setup.run_in_new_process(task, pack_jobs.install_model, model, progress)
                self._setup.run_self_check(task, catalog.select_model(pack, role))
            finally:
                self._scheduler.notify(Change(Topic.PACKS))


def _wait_for_llama(task: Task[Any]) -> None:
    """Wait until setup has built llama.cpp, or raise `ModelError` if the build fails."""
    while (status := readiness.read_llama_build_status()) == "":
        task.raise_if_cancelled()
        task.report_progress(Progress("Waiting for llama.cpp to compile"))
        time.sleep(_POLL_SECONDS)
    if status:
        raise ModelError(status)
