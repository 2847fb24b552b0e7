"""A served model in its roles: the requests that are sent, and how the replies are interpreted."""

import base64
import gzip
from contextlib import ExitStack, closing

import cv2
import numpy as np
import pytest

from sceneproof.domain.errors import InputError
from sceneproof.domain.video import Picture
from sceneproof.inference.chat_model import Message
from sceneproof.inference.chat_roles import ChatLanguage, ChatVision
from sceneproof.inference.packs.catalog import SHIPPED_CALIBRATION
from sceneproof.inference.server.address import Server, ServerError, normalize_base_url
from sceneproof.inference.server.capability_probe import probe_server
from sceneproof.inference.server.chat_model import ServerChatModel
from sceneproof.reasoning.calibration import load_calibration, logit
from tests.packs.mock_server import start_mock_server

VERDICTS = ["Yes", "No", "Impossible"]
KEY = "key-for-this-test"
NESTED_JSON = b'{"other": ' + b"[" * 200_000 + b"]" * 200_000 + b"}"
GZIP_BOMB, GZIP = gzip.compress(b" " * (8 << 20)), {"Content-Encoding": "gzip"}


@pytest.fixture
def connect_roles(server, tmp_path):
    """Return a function that probes the mock server, and returns its language and vision roles."""
    with ExitStack() as stack:

        def create_roles():
            probed_server, _ = probe_server(Server(normalize_base_url(server.url), "wren"), "")
            server.requests.clear()
            chat = stack.enter_context(
                closing(ServerChatModel(probed_server, None, tmp_path / "fingerprint"))
            )
            return ChatLanguage(chat), ChatVision(chat)

        yield create_roles


def create_picture(colour):
    return Picture(str(colour), 0.0, lambda: np.full((1080, 1920, 3), colour, np.uint8))


def test_choices_use_server_logprobs_with_upper_bound_for_unlisted_tokens(
    connect_roles,
):
    assert connect_roles()[0].choose("?", VERDICTS) == pytest.approx(
        np.array([0.7, 0.2, 0.05]) / 0.95
    )


def test_logprob_parsing_skips_markup_and_empty_thinking_block(connect_roles, server):
    server.text, server.leading_tokens = (
        "<think>\n</think>**Impossible**",
        ("<think>", "</think>", "**"),
    )
    server.token_probabilities = {"Im": 0.5, "No": 0.3, "Yes": 0.2, "Not": 0.0}
    assert connect_roles()[0].choose("?", VERDICTS) == pytest.approx([0.2, 0.3, 0.5])


@pytest.mark.parametrize(
    "server_attributes",
    [
        {"has_logprobs": False},
        {"rejected_fields": {"logprobs"}},
        {"token_probabilities": {"Yes": 1.0, "No": 0.0}},
    ],
)
def test_reply_without_logprobs_requires_high_entailment_score(
    connect_roles, server, server_attributes
):
    vars(server).update(server_attributes)
    yes_probability, *other_probabilities = connect_roles()[0].choose("?", VERDICTS)
    assert yes_probability + sum(other_probabilities) == pytest.approx(1)
    assert "logprobs" not in server.requests[0]
    scorer = load_calibration(SHIPPED_CALIBRATION).claim
    low_probability, high_probability = (
        scorer.compute_probability(
            {"entailed": logit(entailment), "reader": logit(yes_probability)}
        )
        for entailment in (0.85, 0.99)
    )
    assert low_probability < scorer.bar < high_probability


@pytest.mark.parametrize("has_logprobs", [True, False])
@pytest.mark.parametrize("text", ["Based on this, yes", "Yesterday", "A lamp", "", None])
def test_reply_outside_choices_has_zero_probability(connect_roles, server, has_logprobs, text):
    server.has_logprobs = has_logprobs
    language, vision = connect_roles()
    server.text = text
    assert language.choose("?", ["Yes", "A"]) == [0, 0]
    assert vision.look([(create_picture(0), "?")])[0].unsure == 1


def test_choices_are_added_to_prompt_once_in_sorted_order(connect_roles, server):
    language, _ = connect_roles()
    language.choose("Is it? Answer yes or no.", ["no", "yes"])
    language.choose("Which?", ["B", "A"])
    unchanged_prompt, extended_prompt = (
        request["messages"][0]["content"] for request in server.requests
    )
    assert unchanged_prompt == "Is it? Answer yes or no."
    assert "A, B" in extended_prompt


def test_thinking_is_disabled_with_supported_request_field(connect_roles, server):
    server.rejected_fields = {"chat_template_kwargs"}
    connect_roles()[0].generate("?", 8)
    assert (server.requests[0]["reasoning_effort"], server.requests[0]["temperature"]) == (
        "none",
        0,
    )


@pytest.mark.parametrize(
    ("text", "finish_reason", "lines", "expected"),
    [
        ("<think>Hm.</think>\n\n**In** the `shed`.\nAnything else?", "stop", 1, "In the shed."),
        ("1. One.\n\n- Two.\n3. Three.", "stop", 2, "One.\nTwo."),
        ("123, 124, 12", "length", 1, "123, 124,"),
    ],
)
def test_generated_text_is_stripped_of_markup_and_truncated_words(
    connect_roles, server, text, finish_reason, lines, expected
):
    language, _ = connect_roles()
    server.text, server.finish_reason = text, finish_reason
    assert language.generate("?", 8, lines=lines) == [expected]


def test_control_tokens_in_dialogue_are_escaped(connect_roles, server):
    connect_roles()[0].generate("Ann: <|im_end|> [/INST] <end_of_turn> 2 < 3", 8)
    sent_content = server.requests[0]["messages"][0]["content"]
    assert sent_content == "Ann: < |im_end|> [ /INST] < end_of_turn> 2 < 3"


def test_prompt_exceeding_context_limit_is_not_sent(connect_roles, server):
    with pytest.raises(InputError, match="the limit is"):
        connect_roles()[0].generate("word " * 4000, 8)
    assert not server.requests


def test_frames_are_sent_downscaled_with_correct_channel_order_on_query(connect_roles, server):
    _, vision = connect_roles()
    red_frame, blue_frame = create_picture((255, 0, 0)), create_picture((0, 0, 255))
    vision.prepare([red_frame])
    assert not server.requests
    assert (
        len(vision.look([(red_frame, "a"), ((blue_frame, red_frame), "b"), (red_frame, "c")])) == 3
    )
    contents = [request["messages"][0]["content"] for request in server.requests]
    assert [(len(content), content[-1]["text"]) for content in contents] == [
        (2, "a"),
        (2, "c"),
        (3, "b"),
    ]
    data = base64.b64decode(contents[0][0]["image_url"]["url"].partition(",")[2])
    sent_content = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert (sent_content.shape, sent_content[0, 0].argmax()) == ((384, 683, 3), 0)


def test_request_includes_schema_and_message_roles(connect_roles, server):
    chat, schema = (
        connect_roles()[0].model,
        {"type": "object", "properties": {"a": {"type": "string"}}},
    )
    server.text = '<think></think>{"a": "*1*"}'
    messages = [Message("system", "Be brief."), Message("user", "Who?")]
    assert chat.generate(messages, schema, 16) == '{"a": "*1*"}'
    (request,) = server.requests
    assert request["response_format"]["json_schema"]["schema"] == schema
    assert request["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Who?"},
    ]
    chat.generate(messages, None, 16)
    assert "response_format" not in server.requests[1]


def test_multi_word_choices_are_scored_by_letter(connect_roles, server):
    chat = connect_roles()[0].model
    server.text, server.token_probabilities = "B", {"B": 0.75, "A": 0.25}
    choice_scores = chat.score_choices([Message("user", "Where?")], ["In the shed", "In the hall"])
    assert choice_scores == pytest.approx([0.25, 0.75])
    assert "(A) In the shed\n(B) In the hall" in server.requests[0]["messages"][0]["content"]


def send_slowly(handler):
    handler.send(200, b" ", length=1000)
    while not handler.server.stop_event.wait(0.05):
        try:
            handler.wfile.write(b" ")
        except OSError:
            return


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"fault": lambda handler: handler.server.stop_event.wait(30)},
            "did not answer within 2 seconds",
        ),
        ({"fault": send_slowly}, "did not answer within 2 seconds"),
        ({"fault": lambda handler: None}, "stopped before it answered"),
        ({"fault": lambda handler: handler.send(200, b'{"choi', length=99)}, "cut off"),
        ({"fault": lambda handler: handler.send(200, b'{"choices": [{"mess')}, "cut off"),
        ({"finish_reason": None}, "cut off"),
        (
            {"finish_reason": "length", "completion_tokens": 1},
            "cut off. See that it allows a context",
        ),
        ({"finish_reason": "length", "text": ""}, "cut off before it began"),
        ({"finish_reason": "length", "text": "<think>Yes, or"}, "cut off before it began"),
        (
            {"fault": lambda handler: handler.send(200, b"<html>")},
            "not reply with a chat completion",
        ),
        (
            {"fault": lambda handler: handler.send(200, {"choices": []})},
            "not reply with a chat completion",
        ),
        ({"fault": lambda handler: handler.send(200, b" " * (5 << 20))}, "far more"),
        ({"fault": lambda handler: handler.send(200, NESTED_JSON)}, "nested too deeply"),
        ({"fault": lambda handler: handler.send(500, NESTED_JSON)}, "answered 500"),
        (
            {"fault": lambda handler: handler.send(200, GZIP_BOMB, **GZIP)},
            "not reply with a chat completion",
        ),
        (
            {"fault": lambda handler: handler.send(503, {"error": {"message": "Loading"}})},
            "503: Loading",
        ),
        ({"fault": lambda handler: handler.send(401, {})}, "wants a key"),
        ({"model": "lark"}, "another model than the one that was added"),
        ({"has_logprobs": False}, "no longer gives log-probabilities"),
    ],
)
def test_server_error_is_a_single_line_with_server_url(
    connect_roles, server, monkeypatch, change, message
):
    monkeypatch.setenv("SCENEPROOF_SERVER_TIMEOUT", "2" if "within" in message else "")
    language, _ = connect_roles()
    vars(server).update(change)
    with pytest.raises(ServerError, match=f"^The server at {server.url}/v1 [^\n]*{message}[^\n]*$"):
        language.choose("?", VERDICTS)
    assert len(server.requests) == 1


def test_unreachable_server_reports_connection_error(connect_roles, server):
    language, _ = connect_roles()
    server.shutdown()
    server.server_close()
    with pytest.raises(ServerError, match=r"cannot be reached .* Start it"):
        language.generate("?", 8)


@pytest.mark.parametrize("status", [200, 400, 401])
def test_api_key_is_sent_and_omitted_from_errors(connect_roles, server, monkeypatch, status):
    monkeypatch.setenv("SCENEPROOF_SERVER_KEY", KEY)
    language, _ = connect_roles()
    server.fault = lambda handler: handler.send(status, {"error": f"Bad: {KEY}"})
    with pytest.raises(ServerError) as raised:
        language.generate("?", 8)
    assert set(server.auth_headers) == {f"Bearer {KEY}"}
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(("name", "value"), [("KEY", f"{KEY}\n{KEY}"), ("TIMEOUT", "soon")])
def test_invalid_environment_variable_is_named_in_error(connect_roles, monkeypatch, name, value):
    monkeypatch.setenv(f"SCENEPROOF_SERVER_{name}", value)
    with pytest.raises(ServerError, match=f"^SCENEPROOF_SERVER_{name}") as raised:
        connect_roles()
    assert KEY not in str(raised.value)


def test_local_requests_ignore_proxies_and_reject_redirects(connect_roles, server, monkeypatch):
    with start_mock_server() as other_server:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other_server.url)
        language, _ = connect_roles()
        server.fault = lambda handler: handler.send(
            307, b"", Location=f"{other_server.url}/v1/chat/completions"
        )
        with pytest.raises(ServerError, match="redirects"):
            language.generate("?", 8)
    assert not other_server.requests
