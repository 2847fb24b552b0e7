import numpy as np
import pytest

from sceneproof.domain.export_bundle import PROJECT_SUFFIX, ProjectExport
from sceneproof.domain.job import run_to_completion
from sceneproof.export.writer import write_export
from tests.media.videos import AUDIO_SAMPLE_RATE, draw_frame_number, write_video


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    """A four-second video with a tone. Each frame shows its number."""
    tone_samples = np.sin(np.arange(4 * AUDIO_SAMPLE_RATE) / 20) / 2
    path = tmp_path_factory.mktemp("private-folder") / "kitchen.mp4"
    return write_video(
        path, [draw_frame_number(number) for number in range(100)], sounds=[(0, tone_samples)]
    )


@pytest.fixture
def export_file(qapp, tmp_path):
    """A function that exports a bundle to a file with the given suffix, and returns its path."""

    def write_file(bundle, suffix, **options):
        if suffix == PROJECT_SUFFIX:
            bundle = ProjectExport(bundle.clip.title, (bundle,), bundle.codes)
        return run_to_completion(write_export(bundle, tmp_path / f"out{suffix}", **options))

    return write_file
