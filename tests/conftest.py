import os

import pytest

from sceneproof.service.workspace import Workspace
from tests.word_models import WordModels

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test ever touches the user's own library."""
    monkeypatch.setenv("SCENEPROOF_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def workspace(home):
    """The whole service with its worker process, on models that only compare words."""
    with Workspace(home, WordModels) as open_workspace:
        yield open_workspace
