import pytest

from sceneproof.service.workspace import Workspace
from tests.media.videos import draw_frame_number, write_video


@pytest.fixture
def multi_shot_video(tmp_path):
    """A video with eight shots."""
    shots = [draw_frame_number(0b10101010 if shot % 2 else 0b01010101) for shot in range(8)]
    return write_video(tmp_path / "film.mp4", [shot for shot in shots for _ in range(25)])


@pytest.mark.models
def test_search_after_restart_reuses_prefetched_index(home, multi_shot_video):
    def collect_messages(task):
        progress_messages = []
        task.on_progress(lambda progress: progress_messages.append(progress.message)).result()
        return set(progress_messages)

    indexing_messages = {"Indexing the frames", "Reading what is written"}
    with Workspace(home) as workspace:
        assert indexing_messages <= collect_messages(
            workspace.open(multi_shot_video).prepare_frames()
        )
    with Workspace(home) as workspace:
        assert not indexing_messages & collect_messages(
            workspace.open(multi_shot_video).find("a whale")
        )


def test_prefetch_without_installed_models_does_not_start_worker(
    home, multi_shot_video, tmp_path, monkeypatch
):
    monkeypatch.setenv("SCENEPROOF_MODELS", str(tmp_path / "no models"))
    with Workspace(home) as workspace:
        workspace.open(multi_shot_video).prepare_frames().result()
        workspace.warm_up().result()
        assert workspace.engine.worker.pid is None
