"""Tests the rendering of chat template variants with a small model."""

import datetime
from contextlib import ExitStack, closing

import pytest

from sceneproof.inference.chat_model import Message
from sceneproof.inference.llama.chat_template import ChatTemplate
from sceneproof.inference.llama.model import Llama
from tests.inference.tiny_models import TEMPLATE, write_chat_model
from tests.inference.tiny_roles import create_picture

PLAIN_TEMPLATE = (
    "{% for m in messages %}{{ m.role|upper + ': ' + m.content }}\n{% endfor %}ASSISTANT: "
)
THINKING_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.content }}<|im_end|>{% endfor %}<think>\n"
)
JSON_TEMPLATE = (
    "{% for m in messages %}<|im_start|>"
    "{{ m.content if m.content is string else m.content|tojson }}<|im_end|>{% endfor %}<|im_start|>"
)
CHANNEL_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}{{ '/final' if m.role == 'assistant' }}:"
    "{{ m.content }}<|im_end|>{% endfor %}<|im_start|>assistant"
)
NO_SYSTEM_TEMPLATE = (
    "{{ raise_exception('No system role') if messages[0].role == 'system' }}" + PLAIN_TEMPLATE
)


@pytest.fixture
def load_template(tmp_path):
    with ExitStack() as stack:

        def create_template(source):
            weights, _ = write_chat_model(tmp_path, template=source)
            llama = stack.enter_context(closing(Llama(weights, 512)))
            return ChatTemplate(llama), llama.vocabulary.tokenize_markup

        yield create_template


@pytest.mark.parametrize(
    ("source", "expected_prefix", "expected_suffix", "reply_prefix"),
    [
        (PLAIN_TEMPLATE, "USER: ", "\nASSISTANT:", " "),
        (THINKING_TEMPLATE, "<|im_start|>", "<|im_end|><think>\n\n</think>\n\n", ""),
        (JSON_TEMPLATE, "<|im_start|>", "<|im_end|><|im_start|>", ""),
        (CHANNEL_TEMPLATE, "<|im_start|>user:", "<|im_end|><|im_start|>assistant/final:", ""),
    ],
    ids=["no control tokens", "always thinking", "serializes parts", "channel header"],
)
def test_template_variants_are_tokenized_correctly(
    load_template, source, expected_prefix, expected_suffix, reply_prefix
):
    template, tokenize = load_template(source)
    prompt_segments, closing_tokens = template.tokenize_messages(
        [Message("user", "Hi", (create_picture(1),))], lambda _: [-1]
    )
    assert prompt_segments == [*tokenize(expected_prefix), -1, *tokenize("Hi")]
    assert closing_tokens == tokenize(expected_suffix)
    assert template.tokenize_reply("ab") == tokenize(f"{reply_prefix}ab")


def test_prompt_is_independent_of_current_date(load_template, monkeypatch):
    prompts = []
    for day in (1, 2):
        clock = type("Clock", (), {"now": lambda day=day: datetime.datetime(2030, 1, day)})
        monkeypatch.setattr("llama_cpp.llama_chat_format.datetime", clock)
        template, _ = load_template("{{ strftime_now('%d %B %Y') }}" + PLAIN_TEMPLATE)
        prompts.append(template.tokenize_messages([Message("user", "Hi")], None))
    assert prompts[0] == prompts[1]


def test_messages_are_tokenized_with_roles_and_frames(load_template):
    template, tokenize = load_template(TEMPLATE)
    messages = [Message("system", "S"), Message("user", "U"), Message("assistant", "A")]
    messages.append(Message("user", "V", (create_picture(1), create_picture(2))))
    prompt_segments, _ = template.tokenize_messages(messages, lambda frame: [-frame.time])
    history = "system\nS<|im_end|>\n<|im_start|>user\nU<|im_end|>\n<|im_start|>assistant\nA"
    header = tokenize(f"<|im_start|>{history}<|im_end|>\n<|im_start|>user\n")
    assert prompt_segments == [*header, -1, -2, *tokenize("V")]


def test_system_prompt_is_merged_into_user_message_if_unsupported(load_template):
    template, tokenize = load_template(NO_SYSTEM_TEMPLATE)
    prompt_segments, _ = template.tokenize_messages(
        [Message("system", "S"), Message("user", "U")], None
    )
    assert prompt_segments == tokenize("USER: S\n\nU")
