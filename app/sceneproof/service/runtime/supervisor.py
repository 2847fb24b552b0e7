"""The parent's side of the worker process: starting it, cancelling jobs and recovering from
crashes.
"""

import itertools
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

from sceneproof.domain.errors import ModelError, SceneproofError
from sceneproof.domain.job import Job, Progress
from sceneproof.service import WORKER_FLAG
from sceneproof.service.task import Task
from sceneproof.service.worker.process import CancelRequest, JobResult, StartRequest

CANCEL_TIMEOUT_SECONDS = 3.0
_POLL_SECONDS = 0.05
_MAX_LOG_BYTES = 1 << 20


class _ExitCause(Enum):
    """Why the worker process exited before a job ended."""

    THIS_JOB = 1
    OTHER = 2


@dataclass
class _PendingJob:
    request: StartRequest
    replies: SimpleQueue[Progress | JobResult | _ExitCause] = field(default_factory=SimpleQueue)


class _WorkerProcess:
    """One instance of the worker process.

    It is started with `subprocess`, because `multiprocessing` would run a user's script again and
    needs a second helper process.
    """

    def __init__(self, make_resources: Callable[[], object], log_path: Path) -> None:
        is_frozen = getattr(sys, "frozen", False)
        search_path = {} if is_frozen else {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        with _open_log(log_path) as log_file:
            self.subprocess = subprocess.Popen(
                [sys.executable, *(() if is_frozen else ("-P", "-m", "sceneproof")), WORKER_FLAG],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log_file,
                env=os.environ | search_path,
                # The parent handles Ctrl+C. In a separate session, Linux would give the worker half
                # the CPU time, regardless of its priority.
                process_group=0,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        self.has_exited = False
        self._was_killed = False
        self._calls: dict[int, _PendingJob] = {}
        self._lock = threading.Lock()
        self._send_lock = threading.Lock()
        self.send_message(make_resources)
        self._listener = threading.Thread(target=self._read_replies, name="worker", daemon=True)
        self._listener.start()

    def start_job(self, call: _PendingJob) -> None:
        """Register `call` for replies and send its request."""
        with self._lock:
            if self.has_exited:
                call.replies.put(_ExitCause.OTHER if self._was_killed else _ExitCause.THIS_JOB)
                return
            self._calls[call.request.id] = call
        self.send_message(call.request)

    def send_message(self, message: object) -> None:
        """Send the pickled `message`, ignoring a closed pipe."""
        assert self.subprocess.stdin
        data = pickle.dumps(message)
        with self._send_lock, suppress(OSError, ValueError):  # The listener reports a dead worker.
            self.subprocess.stdin.write(data)
            self.subprocess.stdin.flush()

    def kill(self) -> None:
        """Kill the process and wait until its pending jobs are notified."""
        self._was_killed = True
        self.subprocess.kill()
        self._listener.join()

    def _read_replies(self) -> None:
        assert self.subprocess.stdin
        assert self.subprocess.stdout
        try:
            with self.subprocess.stdout, suppress(EOFError, OSError, pickle.UnpicklingError):
                while True:
                    job_id, reply = pickle.load(self.subprocess.stdout)
                    with self._lock:
                        get_call = (
                            self._calls.pop if isinstance(reply, JobResult) else self._calls.get
                        )
                        if call := get_call(job_id, None):
                            call.replies.put(reply)
        finally:
            self.subprocess.kill()
            self.subprocess.wait()
            with self._send_lock, suppress(OSError):
                self.subprocess.stdin.close()
            with self._lock:
                self.has_exited = True
                calls = sorted(
                    self._calls.values(),
                    key=lambda pending: (pending.request.priority, pending.request.id),
                )
                for index, call in enumerate(calls):
                    was_running = index == 0 and not self._was_killed
                    call.replies.put(_ExitCause.THIS_JOB if was_running else _ExitCause.OTHER)


class Worker:
    """The worker process, which starts with the first job. A job is retried after one crash."""

    def __init__(self, make_resources: Callable[[], object], log_path: Path) -> None:
        self._make_resources = make_resources
        self._log_path = log_path
        self._process: _WorkerProcess | None = None
        self._job_ids = itertools.count()
        self._lock = threading.Lock()

    @property
    def pid(self) -> int | None:
        """The ID of the worker process, or None if it is not running."""
        process = self._process
        return process.subprocess.pid if process and not process.has_exited else None

    def run_job(
        self, task: Task[Any], priority: int, job: Callable[..., Job[Any]], *args: Any
    ) -> Any:
        """Run `job` with `args` at `priority`, reporting progress to `task`, and return its
        result.
        """
        crash_count = 0
        while crash_count < 2:
            task.raise_if_cancelled()
            process, call = (
                self._ensure_process(),
                _PendingJob(StartRequest(next(self._job_ids), priority, job, args)),
            )
            process.start_job(call)
            reply = self._wait_for_result(task, process, call)
            if isinstance(reply, JobResult):
                if reply.error:
                    raise reply.error
                return reply.result
            crash_count += reply is _ExitCause.THIS_JOB
        raise ModelError(
            f"The models' process stopped twice (exit status {process.subprocess.returncode}). "
            "Nothing "
            "stored was lost. Memory may be short, or a model damaged: run `sceneproof doctor`. "
            f"The details are in {self._log_path}."
        )

    def stop_process(self) -> None:
        """Kill the process to free its models. Running jobs restart in a new process."""
        with self._lock:
            if self._process:
                self._process.kill()
            self._process = None

    def _ensure_process(self) -> _WorkerProcess:
        with self._lock:
            if not self._process or self._process.has_exited:
                try:
                    self._process = _WorkerProcess(self._make_resources, self._log_path)
                except OSError as error:
                    raise SceneproofError(f"The models' process cannot start: {error}") from error
            return self._process

    def _wait_for_result(
        self, task: Task[Any], process: _WorkerProcess, call: _PendingJob
    ) -> JobResult | _ExitCause:
        try:
            while True:
                task.raise_if_cancelled()
                with suppress(Empty):
                    reply = call.replies.get(timeout=_POLL_SECONDS)
                    if not isinstance(reply, Progress):
                        return reply
                    task.report_progress(reply)
        except Exception:
            _cancel_job(process, call)
            raise


def _open_log(log_path: Path) -> IO[bytes]:
    try:
        file = log_path.open("ab")
    except OSError:  # A library that is read-only can still be exported.
        return Path(os.devnull).open("wb")
    if file.tell() > _MAX_LOG_BYTES:
        file.truncate(0)
    return file


def _cancel_job(process: _WorkerProcess, call: _PendingJob) -> None:
    process.send_message(CancelRequest(call.request.id))
    deadline = time.monotonic() + CANCEL_TIMEOUT_SECONDS
    try:
        while isinstance(call.replies.get(timeout=max(deadline - time.monotonic(), 0)), Progress):
            pass
    except Empty:
        process.kill()
