"""Queuing tasks by priority, and running their jobs in the worker process."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from sceneproof.domain.job import Job, Progress
from sceneproof.domain.library import Change, Topic
from sceneproof.service.runtime.supervisor import Worker
from sceneproof.service.task import Task
from sceneproof.service.worker.resources import Resources

if TYPE_CHECKING:
    from sceneproof.inference.roles import Models

T = TypeVar("T")
P = ParamSpec("P")


class TaskPriority(IntEnum):
    """Tasks of one priority run in order. The worker serves the lowest value that has a job."""

    FILES = 0  # Needs no worker.
    FOLDERS = 1  # Runs without the worker, but may take minutes.
    DETAIL = 2  # One step or one link.
    EXPORT = 3
    QUESTION = 4
    TABLE = 5  # Asks each clip of a collection in turn, at the priority QUESTION.
    PACK = 6
    ANALYSIS = 7
    WARM_UP = 8  # This and the following priorities are background work.
    SUGGESTION = 9
    INDEX = 10
    UPGRADE = 11  # Installs models in a separate worker, which blocks no other task.


class Scheduler:
    """Runs one thread for each priority that has tasks, and owns the worker process."""

    def __init__(
        self,
        home: Path,
        load_models: "Callable[[], Models] | None",
        notify: Callable[[Change], None],
    ) -> None:
        self.cache_dir = home / "cache"
        self.load_models = load_models
        self.worker = Worker(partial(Resources, self.cache_dir, load_models), home / "worker.log")
        self.notify = notify
        self._priorities: dict[Task[Any], TaskPriority] = {}
        # Only for priorities that have a thread.
        self._queues: dict[TaskPriority, deque[Callable[[], None]]] = {}
        self._threads: dict[TaskPriority, threading.Thread] = {}
        self._locks_by_key: dict[str, threading.Lock] = {}
        self._lock = threading.Lock()
        self._is_closed = False

    def list_tasks(self) -> tuple[Task[Any], ...]:
        """Return the running and queued tasks, oldest first."""
        with self._lock:
            return tuple(task for task in self._priorities if not task.done)

    def get_priority(self, task: Task[Any]) -> TaskPriority | None:
        """Return the priority of `task`, or None if it has ended."""
        return self._priorities.get(task)

    def submit_task(
        self,
        priority: TaskPriority,
        title: str,
        function: Callable[[Task[T]], T],
        clip_id: str | None = None,
    ) -> Task[T]:
        """Queue `function` at `priority` as a task named `title`, and return the task."""
        task: Task[T] = Task(title, clip_id, background=priority >= TaskPriority.WARM_UP)

        def start_task(task: Task[T]) -> T:
            self.notify(Change(Topic.TASKS, clip_id))
            task.report_progress(Progress(title))
            return function(task)

        with self._lock:
            if self._is_closed:
                task.cancel()
                return task
            self._priorities[task] = priority
            if priority not in self._queues:
                self._queues[priority] = deque()
                # A daemon thread, so that a script exits even if its workspace is not closed.
                self._threads[priority] = threading.Thread(
                    target=self._drain_queue, args=[priority], daemon=True
                )
                self._threads[priority].start()
            self._queues[priority].append(partial(task.run_function, start_task))
        self.notify(Change(Topic.TASKS, clip_id))
        return task.on_done(self._remove_task)

    def run_job(
        self,
        task: Task[Any],
        job: Callable[Concatenate[Resources, P], Job[T]],
        *arguments: P.args,
        **keywords: P.kwargs,
    ) -> T:
        """Run the module-level `job` in the worker and return its result.

        Call from the thread of `task`.
        """
        result: T = self.worker.run_job(
            task, self._priorities[task], partial(job, **keywords), *arguments
        )
        return result

    @contextmanager
    def acquire_lock(self, task: Task[Any], key: str, message: str) -> Iterator[None]:
        """Hold the lock named `key`.

        While it is taken, `task` reports `message` and can be cancelled.
        """
        lock = self._locks_by_key.setdefault(key, threading.Lock())
        while not lock.acquire(timeout=0.2):
            task.raise_if_cancelled()
            task.report_progress(Progress(message))
        try:
            yield
        finally:
            lock.release()

    def close(self) -> None:
        """Cancel all tasks, wait for their threads and stop the worker process."""
        with self._lock:
            self._is_closed = True
        for task in self.list_tasks():
            task.cancel()
        self.worker.stop_process()
        for thread in self._threads.values():
            if thread is not threading.current_thread():
                thread.join()
        self.worker.stop_process()

    def _drain_queue(self, priority: TaskPriority) -> None:
        while True:
            with self._lock:
                if not self._queues[priority]:
                    del self._queues[priority]
                    return
                run_task = self._queues[priority].popleft()
            run_task()

    def _remove_task(self, task: Task[Any]) -> None:
        with self._lock:
            del self._priorities[task]
        self.notify(Change(Topic.TASKS, task.clip_id))
