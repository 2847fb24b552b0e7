"""The first run: models are installed in the background, or when a job first loads them."""

import shutil

import pytest

from sceneproof.domain.errors import ModelError
from sceneproof.domain.job import run_to_completion
from sceneproof.inference.packs import catalog, download, install, readiness
from sceneproof.service.runtime.scheduler import TaskPriority
from sceneproof.service.task import Cancelled
from sceneproof.service.worker.resources import Resources
from tests.ui.conftest import empty_window as empty_window


def get_model(role):
    return catalog.find_pack("compact").models[role]


def list_missing_names():
    return [model.name for model in install.list_missing_models(catalog.find_pack("compact"))]


@pytest.fixture
def blocked_language_model(hub, models_directory, monkeypatch):
    monkeypatch.setattr(download, "_RETRY_DELAYS_SECONDS", ())
    hub.gated_repositories.add(get_model("language").repository)
    hub.download_gate.clear()
    yield
    hub.download_gate.set()


@pytest.fixture
def submit_job(workspace, monkeypatch):
    """Return a function that submits a job, which opens the models of `roles` in this process."""
    engine, resources = workspace.engine, Resources(workspace.engine.cache_dir)
    monkeypatch.delattr(engine, "run_job")  # The `workspace` fixture bypasses `Engine.run_job`.
    monkeypatch.setattr(
        engine.worker,
        "run_job",
        lambda _task, _priority, job, *arguments: run_to_completion(job(resources, *arguments)),
    )

    def open_models(job_resources, roles):
        yield from ()
        return [job_resources.load_pack().get_model_directory(role) for role in roles]

    def submit(*roles, priority=TaskPriority.QUESTION):
        def run_task(task):
            engine.ensure_installed(task)
            return engine.run_job(task, open_models, roles)

        return engine.submit_task(priority, "Asking", run_task)

    return submit


def test_small_text_models_are_installed_first_and_each_model_once(packs, machine, hub):
    packs.install_in_background().result()
    roles = [role for _, role in machine.checked_roles]
    assert roles[:3] == ["encoder", "rewriter", "entailment"]
    assert roles[-2:] == ["language", "ranker"]
    assert len(hub.downloads) == len(catalog.find_pack("compact").unique_models)
    assert packs.active().installed


def test_job_installs_and_checks_only_the_models_that_it_loads(packs, machine, submit_job):
    packs.pause_install()
    packs.install_in_background(restart=False).result()
    assert submit_job("entailment", "detector").result() == [
        get_model(role).directory for role in ("entailment", "detector")
    ]
    assert [role for _, role in machine.checked_roles] == ["entailment", "detector"]
    assert len(list_missing_names()) == len(catalog.find_pack("compact").unique_models) - 2


def test_job_waits_for_a_running_download_and_names_the_model(
    blocked_language_model, packs, hub, submit_job, qtbot
):
    install_task = packs.install_in_background()
    qtbot.waitUntil(lambda: "SmolLM3-3B" in install_task.progress.message)
    assert submit_job("entailment", "ranker").result(30)
    task = submit_job("language")
    qtbot.waitUntil(lambda: task.progress.message.startswith("Waiting for the model SmolLM3-3B"))
    hub.download_gate.set()
    assert task.result(30) == [get_model("language").directory]
    install_task.result(30)
    assert len(hub.downloads) == len(catalog.find_pack("compact").unique_models)


def test_prefetch_downloads_nothing(packs, hub, submit_job):
    packs.pause_install()
    packs.install_in_background(restart=False).result()
    with pytest.raises(Cancelled):
        submit_job("embedder", priority=TaskPriority.INDEX).result()
    assert not hub.downloads


def test_model_that_fails_its_self_check_is_never_loaded_until_a_retry_passes(
    packs, machine, submit_job
):
    machine.failing_models.add(get_model("entailment").name)
    with pytest.raises(ModelError, match="self-check"):
        packs.install_in_background().result()
    machine.failing_models.clear()
    packs.install_in_background(restart=False).result()
    with pytest.raises(ModelError, match="gives no verdicts"):
        submit_job("entailment").result()
    packs.install_in_background().result()
    assert submit_job("entailment").result()


def test_worker_rejects_an_unchecked_model(packs, machine, tmp_path):
    run_to_completion(install.install_pack(catalog.find_pack("compact")))
    with pytest.raises(readiness.MissingModelError, match="self-check"):
        Resources(tmp_path).load_pack().load_role("entailment")


def test_upgrade_downloads_only_the_new_models_and_states_their_size(packs, hub, monkeypatch):
    packs.install("compact").result()
    new_models = [get_model(role) for role in ("language", "voice", "faces")]
    for model in new_models:
        shutil.rmtree(model.directory)
    hub.downloads.clear()
    monkeypatch.setattr(install, "format_size", "{} bytes".format)
    size_bytes = sum(model.size for model in new_models)
    assert packs.active().to_download == size_bytes
    task = packs.install_in_background()
    task.result()
    assert task.progress.message == f"Installing the models ({size_bytes} bytes): SmolLM3-3B"
    assert (len(hub.downloads), packs.active().installed) == (3, True)


def test_removed_pack_is_not_downloaded_again_at_the_next_start(packs, hub):
    packs.install("compact").result()
    packs.remove("compact")
    hub.downloads.clear()
    packs.install_in_background(restart=False).result()
    assert not hub.downloads


@pytest.mark.parametrize("error_message", ["", "llama.cpp was not compiled."])
def test_chat_models_wait_for_the_llama_build(packs, monkeypatch, tmp_path, qtbot, error_message):
    status_path = tmp_path / "llama-status"
    status_path.touch()
    monkeypatch.setenv(readiness.LLAMA_STATUS_VARIABLE, str(status_path))
    task = packs.install_in_background()
    qtbot.waitUntil(lambda: "llama.cpp" in task.progress.message)
    assert set(list_missing_names()) == {
        get_model(role).name for role in ("vision", "language", "ranker")
    }
    if error_message:
        status_path.write_text(error_message)
        with pytest.raises(ModelError, match=error_message):
            task.result(30)
    else:
        status_path.unlink()
        task.result(30)
        assert packs.active().installed


def test_window_shows_progress_and_a_failure_that_can_be_retried(
    blocked_language_model, empty_window, packs, hub
):
    def get_window_text():
        return empty_window.get_visible_text(empty_window.window)

    empty_window.wait_until(lambda: "MB): SmolLM3-3B" in get_window_text())
    empty_window.open_clip(empty_window.workspace.sample().video.with_suffix(".srt"))
    assert not packs.background_task.is_cancel_requested
    hub.error_statuses.append(503)
    hub.download_gate.set()
    empty_window.wait_until(lambda: "the hub answered 503" in get_window_text())
    empty_window.click_button("Retry", empty_window.window.notifications)
    status_button = empty_window.main_content.model_status.status_button
    empty_window.wait_until(lambda: status_button.text() == "Models: compact · installed")
    empty_window.wait_until(lambda: packs.background_task.done)
    assert "503" not in get_window_text()
    assert not empty_window.main_content.model_download.toggle_button.isVisible()


def test_pause_persists_across_windows_until_resume(
    blocked_language_model, empty_window, packs, hub
):
    empty_window.wait_until(lambda: "SmolLM3-3B" in packs.background_task.progress.message)
    empty_window.click_button("Pause")
    hub.download_gate.set()
    empty_window.wait_until(lambda: packs.background_task.done)
    empty_window.close_window()
    empty_window.open_window()
    empty_window.wait_until(
        lambda: "is paused" in empty_window.get_visible_text(empty_window.window)
    )
    assert not packs.active().installed
    empty_window.click_button("Resume")
    empty_window.wait_until(lambda: packs.active().installed)
