import pytest

from sceneproof.ui.commands import Command
from tests.ui.conftest import empty_window as empty_window


@pytest.fixture(autouse=True)
def paused_install(packs):
    """Keep the window from installing the compact pack in the background."""
    packs.pause_install()


def test_dialog_installs_offline_pack_and_adds_activates_and_removes_custom_pack(
    empty_window, packs, hub, tmp_path
):
    packs.fetch("compact", tmp_path / "stick").result()
    hub.downloads.clear()
    empty_window.trigger_command(Command.MODELS)
    models_dialog = empty_window.dialog
    empty_window.click_button("From a folder…", models_dialog)
    empty_window.select_file(tmp_path / "stick")
    empty_window.wait_until(
        lambda: "in use · installed" in empty_window.get_visible_text(models_dialog)
    )
    assert not hub.downloads

    empty_window.click_button("Add your own model…", models_dialog)
    empty_window.submit_dialog(**{"Model": "unsloth/Qwen3.5-9B-GGUF", "Pack name": "mine"})
    empty_window.wait_until_idle()
    empty_window.click_button("Use", models_dialog)
    empty_window.wait_until(
        lambda: "Models: mine" in empty_window.main_content.model_status.status_button.text()
    )

    empty_window.click_button("Remove…", models_dialog)
    empty_window.submit_dialog()
    empty_window.wait_until(
        lambda: "Models: compact" in empty_window.main_content.model_status.status_button.text()
    )
    assert "mine" not in empty_window.get_visible_text(models_dialog).splitlines()


def test_remote_server_is_added_only_after_consent(empty_window, server):
    empty_window.trigger_command(Command.MODELS)
    models_dialog = empty_window.dialog
    for has_consent in (False, True):
        empty_window.click_button("Add a server…", models_dialog)
        empty_window.submit_dialog(Address=server.url, Model="wren:cloud")
        assert "will leave this machine" in empty_window.get_visible_text(empty_window.dialog)
        assert not server.requests
        empty_window.click_button("Allow" if has_consent else "Cancel", empty_window.dialog)
        empty_window.wait_until_idle()
    empty_window.wait_until(
        lambda: (
            "sends to Ollama's cloud" in empty_window.main_content.model_status.status_button.text()
        )
    )
    assert "Frames and dialogue go to Ollama's cloud." in empty_window.get_visible_text(
        models_dialog
    )
