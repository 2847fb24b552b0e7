"""The worker process's event loop, which advances the job of highest priority by one step at a
time.

Messages are pickles on the parent's pipes, which no other process can reach. The worker never opens
the library.
"""

import os
import pickle
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue
from typing import IO, Any

from sceneproof.domain.errors import ModelError, SceneproofError
from sceneproof.domain.job import Job


@dataclass(frozen=True, slots=True)
class StartRequest:
    """A request to run `job`, whose replies carry `id`."""

    id: int
    priority: int  # Lower runs first.
    job: Callable[..., Job[Any]]  # Called with the resources and the arguments.
    arguments: tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class CancelRequest:
    """A request to cancel the job with `id`."""

    id: int


@dataclass(frozen=True, slots=True)
class JobResult:
    """The final reply of a job: its `result` or `error`, or neither if it was cancelled."""

    result: Any = None
    error: Exception | None = None


class _EventLoop:
    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._requests = requests
        self._replies = replies
        self._resources = pickle.load(requests)()
        self._request_queue: SimpleQueue[StartRequest | CancelRequest] = SimpleQueue()
        self._send_lock = threading.Lock()
        self._active_job_id: int | None = None

    def read_requests(self) -> None:
        """Queue incoming requests.

        A separate thread runs this, to detect the parent's exit during a job.
        """
        try:
            while True:
                request = pickle.load(self._requests)
                self._request_queue.put(request)
                # Confirm at once for a queued job, or the parent would kill the running one.
                if isinstance(request, CancelRequest) and request.id != self._active_job_id:
                    self._send_reply(request.id, JobResult())
        except (EOFError, OSError):
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    def run_jobs(self) -> None:
        """Advance the job of highest priority and send its reply, until the process exits."""
        jobs: dict[int, tuple[int, Job[Any]]] = {}
        while True:
            while not jobs or not self._request_queue.empty():
                request = self._request_queue.get()
                if isinstance(request, StartRequest):
                    jobs[request.id] = request.priority, self._start_job(request)
                elif request.id in jobs:
                    self._active_job_id = request.id
                    jobs.pop(request.id)[1].close()
                    self._active_job_id = None
                    self._send_reply(request.id, JobResult())
            job_id = min(jobs, key=lambda candidate_id: (jobs[candidate_id][0], candidate_id))
            self._active_job_id = job_id
            # It may hold a cancellation that `read_requests` just confirmed.
            if not self._request_queue.empty():
                continue
            reply = _advance_job(jobs[job_id][1])
            self._active_job_id = None
            if isinstance(reply, JobResult):
                del jobs[job_id]
            self._send_reply(job_id, reply)

    def _start_job(self, request: StartRequest) -> Job[Any]:
        return (yield from request.job(self._resources, *request.arguments))

    def _send_reply(self, job_id: int, reply: object) -> None:
        message = pickle.dumps((job_id, reply))
        with self._send_lock:
            self._replies.write(message)
            self._replies.flush()


def _advance_job(job: Job[Any]) -> object:
    try:
        return next(job)
    except StopIteration as stop:
        return JobResult(stop.value)
    except SceneproofError as error:
        return JobResult(error=error)
    except MemoryError:
        return JobResult(error=ModelError("There is not enough memory. Close other programs."))
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else f"{error}."
        return JobResult(error=SceneproofError(cause))
    except Exception as error:
        # Send no exception object, because unpickling it would import a model's library in the
        # parent.
        portable_error = RuntimeError(f"{type(error).__name__}: {error}")
        portable_error.add_note(traceback.format_exc())
        traceback.print_exc()
        return JobResult(error=portable_error)


def run_worker() -> None:
    """Serve the parent's requests on standard input and output until the parent exits."""
    if sys.platform != "win32":  # Windows already prioritizes the foreground process.
        os.nice(5)  # Models and indexing use every core, and the UI must stay responsive.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # On Windows, NumPy's libraries query standard input as they load, and would block behind the
    # pending read of `read_requests` on the same pipe.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # Native libraries print to standard output.
    sys.stdout = sys.stderr
    loop = _EventLoop(requests, replies)
    threading.Thread(target=loop.read_requests, daemon=True).start()
    loop.run_jobs()
