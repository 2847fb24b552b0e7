"""The code that runs on a Dask worker: an engine whose models stay loaded between requests."""

import pickle
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from distributed import get_worker

from sceneproof import __version__
from sceneproof.domain.clip import Clip
from sceneproof.domain.errors import InputError, SceneproofError
from sceneproof.domain.job import Job
from sceneproof.media.files import find_recording
from sceneproof.service.paths import get_default_home, make_home_private
from sceneproof.service.runtime.engine import Engine
from sceneproof.service.runtime.scheduler import TaskPriority
from sceneproof.service.task import Task

_POLL_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Reply:
    """The outcome of one request to the worker at `address`."""

    address: str
    result: Any = None
    error: Exception | None = None
    refusal: str = ""  # Why this worker cannot take part in the run.


def handle_request(version: str, setup: bytes, request: bytes) -> Reply:
    """Run the pickled `request`, if this worker matches the client's `version` and `setup`.

    `setup` holds the model loader, the settings and the expected fingerprint, if one is known.
    """
    address = get_worker().address
    try:
        if version != __version__:  # Unpickling requires the same code version.
            raise SceneproofError(f"It has Sceneproof {__version__}, and this is {version}.")
        load_models, settings, expected_fingerprint = pickle.loads(setup)
        engine = _get_engine(pickle.dumps(load_models))
        fingerprint = _run_task(engine, Engine.prepare_models, settings)
        if expected_fingerprint and fingerprint != expected_fingerprint:
            raise SceneproofError(
                "Its models or calibration are not those of the other workers, which use the "
                f"{expected_fingerprint.pack.name} pack."
            )
    except Exception as error:
        return Reply(address, refusal=str(error) or repr(error))
    function, arguments = pickle.loads(request)
    try:
        return Reply(address, _run_task(engine, function, *arguments))
    except Exception as error:
        return Reply(address, error=error)


def run_job(engine: Engine, task: Task[Any], job: Callable[..., Job[Any]], *arguments: Any) -> Any:
    """Run `job` on `engine`, after checking that each clip in `arguments` has its recording."""
    for argument in arguments:
        clip = getattr(argument, "clip", argument)
        # Another file at the same path would put its frames into this clip's proof.
        if isinstance(clip, Clip) and clip.video and not find_recording(clip):
            raise InputError(
                f"{clip.video}: on the cluster's worker, this is missing or is another recording. "
                "Each worker needs the recordings at the same paths."
            )
    return engine.run_job(task, job, *arguments)


def _run_task(engine: Engine, function: Callable[..., Any], *arguments: object) -> Any:
    done_event = threading.Event()
    task = engine.submit_task(
        TaskPriority.QUESTION, "Working", lambda task: function(engine, task, *arguments)
    )
    task.on_done(lambda _: done_event.set())
    worker = get_worker()
    dask_task = worker.state.tasks[worker.get_current_task()]
    while not done_event.wait(_POLL_SECONDS):
        # Dask only marks a running task whose client has disconnected, and cannot stop it.
        if dask_task.state == "cancelled":
            task.cancel()
    return task.result()


@cache
def _get_engine(pickled_loader: bytes) -> Engine:
    home = get_default_home().absolute()
    make_home_private(home)
    return Engine(home, pickle.loads(pickled_loader), lambda _: None)
