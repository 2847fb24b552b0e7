"""Ollama's forwarded models, replaced models and truncated prompts, on a mock server."""

import json
from contextlib import ExitStack, closing

import pytest

from sceneproof.inference.chat_model import Message
from sceneproof.inference.loader import LoadedModels
from sceneproof.inference.packs import catalog
from sceneproof.inference.server.address import NeedsConsent, ServerError

QUESTION = [Message("user", "Does Ann have the key?")]
CLOUD_MODEL = 200, {"remote_host": "https://cloud.invalid:443", "remote_model": "wren:120b"}


def build_show_response(digest="a", directory="/models"):
    modelfile = f"FROM {directory}/blobs/sha256-{digest * 64}\nPARAMETER top_k 20\n"
    return 200, {"modelfile": modelfile, "template": "{{ .Prompt }}", "modified_at": directory}


@pytest.fixture
def load_chat(packs, tmp_path):
    with ExitStack() as stack:
        yield (
            lambda: (
                stack.enter_context(closing(LoadedModels(catalog.find_pack("wren"), tmp_path))).chat
            )
        )


@pytest.fixture(params=["current record", "record without a fingerprint"])
def chat(request, packs, server, load_chat):
    """The chat model of a pack that was added with or without a request to /api/show."""
    if request.param == "current record":
        server.show_response = build_show_response()
    packs.add_server(server.url, "wren").result()
    server.show_response = build_show_response()
    server.requests.clear()
    return load_chat()


def test_aliased_cloud_model_requires_consent(packs, server, load_chat):
    server.show_response = CLOUD_MODEL
    with pytest.raises(NeedsConsent, match=r"leave this machine for https://cloud\.invalid"):
        packs.add_server(server.url, "wren")
    assert (server.inspections, server.requests) == ([{"model": "wren"}], [])
    assert "wren" not in catalog.load_packs()
    pack = packs.add_server(server.url, "wren", allow_remote=True).result()
    assert pack.sends_to == "https://cloud.invalid:443"
    assert load_chat().generate(QUESTION, None, 8) == "Yes."


@pytest.mark.parametrize("earlier_questions", [0, 1])
def test_model_remapped_to_cloud_receives_no_prompt(chat, server, earlier_questions):
    for _ in range(earlier_questions):
        chat.generate(QUESTION, None, 8)
    server.show_response = CLOUD_MODEL
    with pytest.raises(NeedsConsent, match="add the model again"):
        chat.score_choices(QUESTION, ["yes", "no"])
    assert len(server.requests) == earlier_questions


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ((500, {"error": "busy"}), "500: busy"),
        ((200, b'{"remote_host": "https://clo'), "cut off"),
        ((200, b'{"details": ' + b"[" * 100_000), "nested too deeply"),
    ],
    ids=["server error", "incomplete", "nested"],
)
def test_prompt_is_not_sent_when_model_inspection_fails(chat, server, response, message):
    server.show_response = response
    with pytest.raises(ServerError, match=message):
        chat.generate(QUESTION, None, 8)
    assert not server.requests


def test_changed_model_digest_is_rejected(chat, packs, server, load_chat):
    chat.generate(QUESTION, None, 8)
    server.show_response = build_show_response(directory="/moved")
    assert chat.generate(QUESTION, None, 8) == "Yes."
    server.show_response = build_show_response(digest="b")
    for client in (chat, load_chat()):
        with pytest.raises(ServerError, match="another model than the one that was added"):
            client.generate(QUESTION, None, 8)
    assert len(server.requests) == 2
    packs.add_server(server.url, "wren").result()
    assert load_chat().generate(QUESTION, None, 8) == "Yes."


@pytest.mark.parametrize("earlier_turns", [[], [Message("assistant", "Yes."), *QUESTION]])
def test_reply_to_truncated_prompt_is_rejected(chat, server, earlier_turns):
    messages = [Message("user", "门是锁着的。" * 600), *earlier_turns]
    assert chat.generate(messages, None, 8) == "Yes."
    server.context_tokens = 1024
    with pytest.raises(ServerError, match=r"read only \d+ tokens .* context length"):
        chat.generate(messages, None, 8)


def test_prompt_truncation_is_detected_on_non_ollama_servers(packs, server, load_chat):
    server.show_response = 200, {"error": "Unexpected endpoint or method."}
    packs.add_server(server.url, "wren").result()
    server.context_tokens = 512
    assert load_chat().generate(QUESTION, None, 8) == "Yes."
    with pytest.raises(ServerError, match="read only 258 tokens"):
        load_chat().generate([Message("user", "word " * 1000)], None, 8)


def test_version_0_3_pack_record_resolves_to_same_directory(models_directory):
    stored_server = {"url": "http://localhost:11434/v1", "model": "wren", "may_leave": True}
    stored_server |= {"answers_as": "wren", "switches": ["logprobs"]}
    record = {"name": "wren", "roles": ["language"], "repository": "", "licence": ""}
    (models_directory / "packs").mkdir(parents=True)
    (models_directory / "packs" / "wren.json").write_text(
        json.dumps(record | {"build": "server", "server": stored_server})
    )
    model = catalog.find_pack("wren").custom_model
    assert (model.server.allow_remote, model.server.features) == (True, ("logprobs",))
    assert model.directory.name == "server-131545b5cf33"
