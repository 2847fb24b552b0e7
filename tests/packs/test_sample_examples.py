"""The sample clip's stored results. After a failure, run models/recipes/sample_examples.py."""

import pytest

from sceneproof.service.sample import load_examples, load_sample
from sceneproof.service.workspace import Workspace
from sceneproof.ui.commands import Command
from tests.ui.conftest import empty_window as empty_window


@pytest.fixture(autouse=True)
def paused_install(packs):
    packs.pause_install()


def test_every_sample_query_has_a_current_example_from_the_compact_pack(workspace, packs):
    session = workspace.open_sample()
    examples = {item.outcome.query: item for item in session.explanations()}
    assert set(examples) == set(load_sample().queries)
    for example in examples.values():
        provenance = example.provenance
        assert (provenance.example, provenance.pack, example.stale) == (True, "compact", False)
        assert [model.name for model in provenance.models] == [
            model.name for model in packs.active().models
        ]
    assert len(workspace.open_sample().explanations()) == len(load_examples())


def test_sample_gets_no_examples_once_the_models_are_installed(workspace, packs):
    packs.install("compact").result()
    assert not workspace.open_sample().explanations()


def test_example_is_marked_in_an_export_and_after_an_import(workspace, tmp_path):
    session = workspace.open_sample()
    for name in ("proof.md", "proof.json"):
        workspace.export(session.explanations()[0].id, tmp_path / name).result()
    assert "Example: a stored result" in (tmp_path / "proof.md").read_text(encoding="utf-8")
    workspace.delete(session.id)
    (example,) = workspace.import_file(tmp_path / "proof.json").explanations()
    assert example.provenance.example


class TestWithWorkerProcess:
    @pytest.fixture
    def workspace(self, home, models_directory, monkeypatch):
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        with Workspace(home) as workspace_instance:
            yield workspace_instance

    def test_suggested_query_shows_its_example_and_installs_no_model(
        self, empty_window, workspace, models_directory
    ):
        query = load_sample().queries[1]
        empty_window.click_button(query.text)
        assert empty_window.selection.explanation.outcome.query == query
        assert "Example: a stored result" in empty_window.get_visible_text(empty_window.window)
        assert empty_window.window.commands[Command.RUN_AGAIN].isEnabled()
        empty_window.wait_until(lambda: not workspace.tasks())
        assert [path.name for path in models_directory.iterdir()] == ["install-paused"]
