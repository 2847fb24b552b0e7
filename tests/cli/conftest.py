from functools import partial

import pytest
from click.testing import CliRunner

from sceneproof.cli.main import root_command
from sceneproof.service.workspace import Workspace
from tests.service.sample_clip import write_subtitles
from tests.word_models import WordModels


@pytest.fixture
def run_cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "sceneproof.service.workspace.Workspace", partial(Workspace, None, WordModels)
    )
    write_subtitles(tmp_path / "ferry.srt")

    def invoke_command(*arguments, status=0, window=None):
        result = CliRunner().invoke(root_command, arguments, obj=window, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke_command
