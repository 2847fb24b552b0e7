import json
import shlex

import pytest
from click.testing import CliRunner

from sceneproof.cli import models as commands
from sceneproof.domain.errors import InputError


@pytest.fixture
def run_command(workspace, monkeypatch):
    monkeypatch.setattr(commands, "open_workspace", lambda: workspace)

    def invoke_command(*arguments, command=commands.models_group):
        return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)

    return invoke_command


def test_fetch_prints_a_valid_offline_install_command(run_command, hub, tmp_path):
    output = run_command("fetch", "gpu-6gb", "--to", tmp_path / "usb stick").stdout
    hub.repositories.clear()
    run_command(*shlex.split(output.partition("sceneproof models ")[2]))
    assert "gpu-6gb (in use, installed)" in run_command("list").stdout


def test_install_reports_reason_for_compact_fallback(run_command, hub, machine):
    machine.free_memory = 7e9
    del hub.repositories["unsloth/Qwen3.5-4B-GGUF"]
    result = run_command("install")
    assert (result.exit_code, result.stdout) == (0, "The compact pack is installed.\n")
    assert "403" in result.stderr


def test_add_registers_pack_and_prints_use_command(run_command):
    run_command("install")
    assert (
        "models use mine" in run_command("add", "unsloth/Qwen3.5-9B-GGUF", "--name", "mine").stdout
    )
    pack_json = json.loads(run_command("list", "--json").stdout)["packs"][-1]
    assert (pack_json["name"], pack_json["own"], pack_json["installed"]) == ("mine", True, True)


def test_doctor_recommends_larger_pack_for_available_gpu_memory(run_command, machine):
    run_command("install", "compact")
    machine.free_memory = 11e9
    assert "models install gpu-10gb" in run_command(command=commands.run_diagnostics).stdout


def test_server_model_is_added_and_listed_with_its_url(run_command, server):
    server.supports_images = False
    result = run_command("add", server.url, "--model", "wren")
    assert "only the language role" in result.stderr
    assert f"language    wren at {server.url}/v1" in run_command("list").stdout


def test_remote_model_requires_allow_remote_flag(run_command, server):
    arguments = "add", server.url, "--model", "wren:cloud"
    with pytest.raises(InputError, match="--allow-remote"):
        run_command(*arguments)
    assert not server.requests
    run_command(*arguments, "--allow-remote")
    assert "Frames and dialogue go to Ollama's cloud." in run_command("list").stdout


def test_server_url_without_model_option_sends_no_request(run_command, server):
    with pytest.raises(InputError, match="--model NAME"):
        run_command("add", server.url)
    assert not server.requests
