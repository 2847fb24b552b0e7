import json
import socket
import time
from contextlib import closing
from dataclasses import replace
from functools import partial

import psutil
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster

from sceneproof.cli.main import root_command
from sceneproof.domain.errors import InputError, SceneproofError
from sceneproof.domain.evaluation import Variant
from sceneproof.domain.settings import Settings
from sceneproof.service.batch import answer_rows
from sceneproof.service.batch_file import read_rows
from sceneproof.service.cluster import connect_to_cluster, worker_pool
from sceneproof.service.evaluation import runs
from sceneproof.service.task import Task
from sceneproof.service.worker import jobs
from sceneproof.service.worker.rows import open_row
from sceneproof.service.workspace import Workspace
from tests.service.instrumented_models import InstrumentedModels, get_worker_pids
from tests.service.test_evaluation import create_question_row, write_rows


def start_cluster(directory, worker_count):
    return LocalCluster(
        host="127.0.0.1",
        n_workers=worker_count,
        threads_per_worker=1,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=directory / "dask",
        env={"SCENEPROOF_HOME": str(directory / "home")},
    )


@pytest.fixture(scope="module")
def two_worker_cluster(tmp_path_factory):
    with start_cluster(tmp_path_factory.mktemp("cluster"), 2) as cluster:
        yield cluster


@pytest.fixture
def address(two_worker_cluster):
    two_worker_cluster.wait_for_workers(2)  # Waits for a killed worker to restart.
    return two_worker_cluster.scheduler_address


@pytest.fixture
def workspace(home, tmp_path):
    with Workspace(home, partial(InstrumentedModels, tmp_path)) as workspace:
        yield workspace


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def create_rows(tmp_path, *item_names):
    return read_rows(
        write_rows(
            tmp_path / "rows.jsonl", [create_question_row(item_name, 1) for item_name in item_names]
        )
    )


def test_cluster_batch_matches_local_output_and_stores_results_locally(
    address, tmp_path, monkeypatch, video
):
    models = partial(InstrumentedModels, tmp_path)
    monkeypatch.setattr("sceneproof.service.workspace.Workspace", partial(Workspace, None, models))
    monkeypatch.chdir(tmp_path)  # The workers have a different working directory.
    events = [{"start": index, "end": index + 1, "text": "It rains."} for index in range(2)]
    rows = [
        {"video": video.name, "claim": "A dog runs."},
        create_question_row("boat", 1),
        {"subtitles": "gone.srt", "claim": "A dog runs."},
        {"question": "Of which clip?"},
        {"events": events},
        {"subtitles": "ferry.srt", "find": "The ferry hit the rocks."},
    ]
    write_rows(tmp_path / "rows.jsonl", rows)

    def run_batch(*options):
        result = CliRunner().invoke(root_command, ["batch", "rows.jsonl", *options])
        assert result.exit_code == 1, result.output
        return [json.loads(line) for line in result.stdout.splitlines()]

    remote_result, local_result = run_batch("--scheduler", address), run_batch()
    assert [row["row"] for row in remote_result if "error" not in row] == [0, 1, 4, 5]
    assert [row | {"id": 0} for row in remote_result] == [row | {"id": 0} for row in local_result]
    assert (
        "wooden boat"
        in CliRunner().invoke(root_command, ["history", remote_result[1]["id"]]).stdout
    )


def test_clip_has_worker_affinity_and_models_load_once(address, workspace, tmp_path):
    item_names = ["boat", "piano", "chair"] * 3
    path = write_rows(
        tmp_path / "rows.jsonl", [create_question_row(item_name, 1) for item_name in item_names]
    )
    evaluate = partial(runs.evaluate_file, workspace.engine, path, Settings(), None)
    remote_result = evaluate([Variant.DIALOGUE_ONLY], address).result()
    assert all(len(set(get_worker_pids(tmp_path, item_name))) == 1 for item_name in item_names)
    loading_pids = get_worker_pids(tmp_path, "loaded")
    assert len(loading_pids) == len(set(loading_pids))
    assert workspace.engine.worker.pid is None

    local_result = evaluate([Variant.DIALOGUE_ONLY]).result()
    assert [replace(result, seconds=0) for result in remote_result.figures] == [
        replace(result, seconds=0) for result in local_result.figures
    ]


def test_results_stream_in_order_and_rows_are_retried_after_worker_kill(
    address, workspace, tmp_path
):
    item_names, notifications = ("boat", "whale", "piano", "whale"), []
    rows = create_rows(tmp_path, *item_names)
    with closing(
        answer_rows(workspace, rows, Settings(), address, notifications.append)
    ) as task_factories:
        results = [next(task_factories)().result()]
        blocked_task = next(task_factories)()
        killed_pid = wait_until(lambda: get_worker_pids(tmp_path, "whale"))[0]
        # The other worker continued processing rows.
        wait_until(lambda: get_worker_pids(tmp_path, "piano"))
        assert not blocked_task.done
        psutil.Process(killed_pid).kill()
        wait_until(lambda: set(get_worker_pids(tmp_path, "whale")) - {killed_pid})
        (tmp_path / "go").touch()
        results += [
            blocked_task.result(),
            *(start_task().result() for start_task in task_factories),
        ]
    assert [result.outcome.answer for result in results] == [
        f"The old wooden {result}" for result in item_names
    ]
    assert sum(clip.explanations for clip in workspace.clips()) == len(item_names)
    assert ["was lost" in message for message in notifications] == [True]


def test_row_exceeding_retry_limit_fails_without_affecting_others(
    two_worker_cluster, address, workspace, tmp_path, monkeypatch
):
    monkeypatch.setattr(two_worker_cluster.scheduler, "allowed_failures", 0)
    rows = create_rows(tmp_path, "whale", "boat")
    with closing(answer_rows(workspace, rows, Settings(), address)) as task_factories:
        failing_task = next(task_factories)()
        psutil.Process(wait_until(lambda: get_worker_pids(tmp_path, "whale"))[0]).kill()
        with pytest.raises(SceneproofError, match="were lost while they ran this row"):
            failing_task.result()
        assert next(task_factories)().result().outcome.answer == "The old wooden boat"


def test_disconnecting_from_cluster_cancels_running_rows(address, workspace, tmp_path):
    with closing(
        answer_rows(workspace, create_rows(tmp_path, "whale"), Settings(), address)
    ) as task_factories:
        task = next(task_factories)()
        wait_until(lambda: get_worker_pids(tmp_path, "whale"))
        task.cancel()
        wait_until(lambda: task.done)
    with Client(address) as client:
        get_executing_counts = partial(
            client.run, lambda dask_worker: dask_worker.state.executing_count
        )
        wait_until(lambda: not any(get_executing_counts().values()))


def test_worker_rejects_mismatched_recording_at_clip_path(address, workspace, video):
    clip = workspace.open(video).clip
    video.write_bytes(b"Something else.")
    with connect_to_cluster(address, workspace.engine, Settings(), print) as pool:
        task = Task("Indexing")
        (result,) = pool.submit_rows(
            [(clip.id, lambda engine: engine.run_job(task, jobs.scan_video, clip))]
        )
        with pytest.raises(InputError, match="is another recording"):
            pool.wait_for_result(task, result, task.progress)


def test_workers_with_mismatched_version_are_rejected(address, workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(worker_pool, "__version__", "0.0")
    path = write_rows(tmp_path / "rows.jsonl", [create_question_row("boat", 1)])
    with pytest.raises(SceneproofError, match=r"No worker .* and this is 0\.0"):
        runs.evaluate_file(workspace.engine, path, Settings(), None, [], address).result()


def test_adaptive_cluster_scales_up_from_zero_workers(workspace, tmp_path):
    rows = create_rows(tmp_path, "boat")
    with start_cluster(tmp_path, 0) as cluster:
        cluster.adapt(minimum=0, maximum=1)
        with closing(
            answer_rows(workspace, rows, Settings(), cluster.scheduler_address)
        ) as task_factories:
            assert next(task_factories)().result(120).outcome.answer == "The old wooden boat"


def test_clip_jobs_are_reassigned_after_worker_loss(address, workspace, tmp_path):
    rows = create_rows(tmp_path, "boat", "whale")

    def answer_rows(engine):
        task, clips = Task("Asking"), [open_row(row).clip for row in rows]
        return [
            engine.run_job(
                task, jobs.answer_query, jobs.Snapshot(clip, Settings()), row.query
            ).answer
            for clip, row in zip(clips, rows, strict=True)
        ]

    with connect_to_cluster(address, workspace.engine, Settings(), print) as pool:
        (future,) = pool.submit_rows([("one clip", answer_rows)])
        killed_pid = wait_until(lambda: get_worker_pids(tmp_path, "whale"))[0]
        assert set(get_worker_pids(tmp_path, "boat")) == {killed_pid}
        psutil.Process(killed_pid).kill()
        (tmp_path / "go").touch()
        assert future.result(120) == ["The old wooden boat", "The old wooden whale"]


def test_every_row_fails_when_scheduler_closes(workspace, tmp_path):
    rows = create_rows(tmp_path, "boat", "piano")
    with (
        start_cluster(tmp_path, 0) as empty_cluster,
        closing(
            answer_rows(workspace, rows, Settings(), empty_cluster.scheduler_address)
        ) as task_factories,
    ):
        first_task = next(task_factories)()
        wait_until(lambda: first_task.progress.message == "Waiting for a worker to join")
        empty_cluster.close()
        for task in (first_task, next(task_factories)()):
            with pytest.raises(SceneproofError, match="scheduler was lost"):
                task.result()


def test_unreachable_scheduler_raises_descriptive_error(workspace, monkeypatch):
    monkeypatch.setattr(worker_pool, "CONNECT_TIMEOUT_SECONDS", 0.2)
    connect_to = partial(
        connect_to_cluster, engine=workspace.engine, settings=Settings(), notify=print
    )
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        with pytest.raises(SceneproofError, match="No Dask scheduler answers"):
            connect_to(f"tcp://127.0.0.1:{closed_socket.getsockname()[1]}")
    for address in ("", "nonsense://127.0.0.1", "tcp://127.0.0.1:port"):
        with pytest.raises(InputError, match="cannot be used as a scheduler's address"):
            connect_to(address)
    monkeypatch.setattr("sceneproof.service.cluster.find_spec", lambda _: None)
    with pytest.raises(SceneproofError, match=r"pip install '\.\[cluster\]'"):
        connect_to("")
