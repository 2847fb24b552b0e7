import subprocess
import sys
import threading

import psutil
import pytest

from sceneproof.domain.errors import InputError, ModelError
from sceneproof.service.runtime import supervisor
from sceneproof.service.runtime.scheduler import TaskPriority
from sceneproof.service.task import Cancelled
from tests.service import trial_jobs

TIMEOUT_SECONDS = 60


def submit_job(workspace, job, *arguments, priority=TaskPriority.QUESTION):
    engine = workspace.engine
    return engine.submit_task(priority, "Trial", lambda task: engine.run_job(task, job, *arguments))


def wait_until_running(task):
    progress_event = threading.Event()
    task.on_progress(lambda progress: progress.message != "Trial" and progress_event.set())
    assert task.progress.message not in ("Waiting", "Trial") or progress_event.wait(TIMEOUT_SECONDS)
    return task


def test_question_is_answered_during_indexing(workspace, tmp_path):
    index_task = wait_until_running(
        submit_job(
            workspace, trial_jobs.wait_for_file, tmp_path / "flag", priority=TaskPriority.INDEX
        )
    )
    worker_pid = submit_job(workspace, trial_jobs.get_process_id).result(TIMEOUT_SECONDS)
    assert workspace.tasks() == (index_task,)
    (tmp_path / "flag").touch()
    assert index_task.result(TIMEOUT_SECONDS) == worker_pid


def test_cancellation_preserves_worker_and_other_queued_tasks(workspace, tmp_path):
    running_task = wait_until_running(
        submit_job(workspace, trial_jobs.wait_for_file, tmp_path / "never")
    )
    worker_pid = workspace.engine.worker.pid
    cancelled_task, queued_task = (
        submit_job(workspace, trial_jobs.abort_process),
        submit_job(workspace, trial_jobs.get_process_id),
    )
    cancelled_task.cancel()
    running_task.cancel()
    assert queued_task.result(TIMEOUT_SECONDS) == worker_pid
    assert isinstance(running_task.error, Cancelled)
    assert isinstance(cancelled_task.error, Cancelled)


def test_unresponsive_job_is_killed_on_cancel_and_other_jobs_resume(
    workspace, tmp_path, monkeypatch
):
    monkeypatch.setattr(supervisor, "CANCEL_TIMEOUT_SECONDS", 0.2)
    index_task = wait_until_running(
        submit_job(
            workspace, trial_jobs.wait_for_file, tmp_path / "flag", priority=TaskPriority.INDEX
        )
    )
    first_pid = workspace.engine.worker.pid
    hanging_task = wait_until_running(submit_job(workspace, trial_jobs.hang_process))
    hanging_task.cancel()
    with pytest.raises(Cancelled):
        hanging_task.result(TIMEOUT_SECONDS)
    (tmp_path / "flag").touch()
    assert index_task.result(TIMEOUT_SECONDS) != first_pid


def test_native_abort_fails_only_its_own_task(workspace, tmp_path):
    index_task = wait_until_running(
        submit_job(
            workspace, trial_jobs.wait_for_file, tmp_path / "flag", priority=TaskPriority.INDEX
        )
    )
    with pytest.raises(ModelError, match="stopped twice"):
        submit_job(workspace, trial_jobs.abort_process).result(TIMEOUT_SECONDS)
    (tmp_path / "flag").touch()
    assert index_task.result(TIMEOUT_SECONDS)


def test_job_is_retried_after_worker_is_killed(workspace, tmp_path):
    task = wait_until_running(submit_job(workspace, trial_jobs.wait_for_file, tmp_path / "flag"))
    first_process = psutil.Process(workspace.engine.worker.pid)
    first_process.kill()
    (tmp_path / "flag").touch()
    assert task.result(TIMEOUT_SECONDS) != first_process.pid


def test_worker_error_propagates_with_message(workspace):
    with pytest.raises(InputError, match=r"film\.mp4: is empty"):
        submit_job(workspace, trial_jobs.raise_error, InputError("film.mp4: is empty.")).result(
            TIMEOUT_SECONDS
        )
    with pytest.raises(RuntimeError, match="KeyError: 'role'"):
        submit_job(workspace, trial_jobs.raise_error, KeyError("role")).result(TIMEOUT_SECONDS)


def test_close_cancels_running_tasks_and_terminates_worker(workspace):
    task = wait_until_running(submit_job(workspace, trial_jobs.hang_process))
    process = psutil.Process(workspace.engine.worker.pid)
    workspace.close()
    assert isinstance(task.error, Cancelled)
    assert not process.is_running()


def test_worker_exits_when_parent_is_killed(pytestconfig):
    script = """if True:
        from sceneproof.service.workspace import Workspace
        from tests.service.test_worker import submit_job, trial_jobs, wait_until_running
        workspace = Workspace()
        task = wait_until_running(submit_job(workspace, trial_jobs.hang_process))
        print(workspace.engine.worker.pid, flush=True)
        task.result()
    """
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=pytestconfig.rootpath) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    _, running_processes = psutil.wait_procs([child], timeout=10)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in running_processes)


def test_worker_stdin_is_null_device_to_avoid_windows_deadlock(workspace):
    assert submit_job(workspace, trial_jobs.is_stdin_null).result(TIMEOUT_SECONDS)


def test_worker_starts_with_unwritable_log(workspace):
    (workspace.home / "worker.log").unlink(missing_ok=True)
    (workspace.home / "worker.log").mkdir()
    assert (
        submit_job(workspace, trial_jobs.get_process_id).result(TIMEOUT_SECONDS)
        == workspace.engine.worker.pid
    )
