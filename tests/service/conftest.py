import pytest

from tests.media.videos import write_video
from tests.service.sample_clip import store_graph, store_two_part_proof, write_subtitles


@pytest.fixture
def video(tmp_path):
    write_subtitles(tmp_path / "ferry.srt")
    write_video(tmp_path / "ferry.mp4")
    return tmp_path / "ferry.mp4"


@pytest.fixture
def session(workspace, video):
    """The scene with an explanation named "proof" and a graph."""
    clip_session = workspace.open(video)
    store_two_part_proof(clip_session)
    store_graph(clip_session)
    return clip_session
