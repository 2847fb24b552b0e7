"""The `ChatModel` for an OpenAI-compatible server."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from string import ascii_uppercase
from typing import TypeVar

from sceneproof.atomic_write import write_atomically
from sceneproof.domain.errors import InputError
from sceneproof.domain.video import Picture
from sceneproof.inference.chat_model import Capabilities, JsonSchema
from sceneproof.inference.chat_roles import Conversation
from sceneproof.inference.prompts import Prompts
from sceneproof.inference.roles import Language, Likelihood
from sceneproof.inference.server.address import NeedsConsent, OllamaModel, Server
from sceneproof.inference.server.connection import Completion, Connection
from sceneproof.inference.server.logprobs import compute_probabilities, extract_first_word
from sceneproof.inference.server.messages import (
    LOGPROBS_FEATURE,
    OPTIONAL_REQUEST_FIELDS,
    encode_frame,
    encode_messages,
)
from sceneproof.inference.server.ollama import inspect_model

T = TypeVar("T")

_CONTEXT_TOKENS = 4096  # Ollama's smallest default. No request can raise it.
_MAX_IMAGES = 4
_CHARACTERS_PER_TOKEN = 3
_CHOICE_TOKENS = 6  # Allows for markup, or an empty thinking block, before the word.
_VARIANT_TEMPERATURE = 0.8
_MIN_TRUNCATED_TOKENS = 256  # The prompt length after Ollama truncates it for a 512-token context.
_THINKING_BLOCK = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
_MARKDOWN = re.compile(r"^\s*(?:[-•]|#+)\s+|[*`]", re.MULTILINE)
_NUMBERING = re.compile(r"^\d+[.)]\s+")


class ServerChatModel:
    """A `BatchChatModel` that verifies, for each prompt, which model reads it and how much of it.

    `get_scorer` returns the local model for `score_replies`. `fingerprint_path` stores the first
    fingerprint seen of an Ollama model whose record has none.
    """

    frame_batch_size = 1

    def __init__(
        self,
        server: Server,
        get_scorer: Callable[[], Language],
        fingerprint_path: Path,
        takes_frames: bool = True,
    ) -> None:
        self.capabilities = Capabilities(_CONTEXT_TOKENS, _MAX_IMAGES * takes_frames)
        self._server, self._connection = server, Connection(server)
        self._get_scorer, self._fingerprint_path = get_scorer, fingerprint_path
        self._prompts, self._get_frame_url = Prompts({}), lru_cache(_MAX_IMAGES)(encode_frame)
        self._may_be_ollama = True

    def close(self) -> None:
        """Close the connection."""
        self._connection.close()

    def generate(self, messages: Conversation, schema: JsonSchema | None, max_tokens: int) -> str:
        """Return the greedy reply to `messages`, with `schema` as the `response_format`."""
        self.capabilities.validate_frame_count(messages)
        reply_format = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        fields = {"response_format": reply_format} if schema else {}
        return self._request_reply(messages, max_tokens, fields)[0]

    def score_choices(self, messages: Conversation, choices: Sequence[str]) -> list[float]:
        """Return the probability of each of `choices`, which get letters if they are not words."""
        self.capabilities.validate_frame_count(messages)
        text = messages[-1].text
        if {extract_first_word(choice) for choice in choices} != set(map(str.lower, choices)):
            if len(choices) > len(ascii_uppercase):
                raise InputError(f"A server takes up to 26 phrases as choices, not {len(choices)}.")
            choice_by_letter = dict(zip(ascii_uppercase, choices, strict=False))
            text += (
                "".join(f"\n({letter}) {choice}" for letter, choice in choice_by_letter.items())
                + "\n"
            )
            choices = list(choice_by_letter)
        # No grammar restricts the reply, so the last line must name the choices.
        if not set(choices) <= set(re.findall(r"\w+", text.rpartition("\n")[2])):
            text = self._prompts("one_of", prompt=text, replies=", ".join(sorted(choices)))
        prompt = [*messages[:-1], replace(messages[-1], text=text)]
        return self._score_words(prompt, [[choice] for choice in choices])

    def encode_frames(self, pictures: Sequence[Picture]) -> None:
        """Do nothing: a frame is sent only with a question about it."""

    def score_batch(
        self, conversations: Sequence[Conversation], word_groups: Sequence[Sequence[str]]
    ) -> list[list[float]]:
        """Return, for each conversation, the probability of a reply from each of `word_groups`."""
        return _map_by_frames(conversations, lambda prompt: self._score_words(prompt, word_groups))

    def generate_lines(
        self,
        conversations: Sequence[Conversation],
        max_tokens: int,
        max_lines: int | None,
        variants: Sequence[int] = (0,),
    ) -> list[str]:
        """Return replies with their markup removed. A variant other than 0 is a sampling seed."""

        def generate_variant(messages: Conversation, variant: int) -> str:
            fields = {"temperature": _VARIANT_TEMPERATURE, "seed": variant} if variant else {}
            reply, completion = self._request_reply(messages, max_tokens, fields)
            if completion.choices[0].finish_reason == "length":
                reply = re.sub(r"\s\S*\w\Z", "", reply)  # The last word or number may be truncated.
            lines = list(filter(None, map(str.strip, _MARKDOWN.sub("", reply).splitlines())))
            if max_lines and max_lines > 1:
                lines = [_NUMBERING.sub("", line) for line in lines]
            return "\n".join(lines[:max_lines])

        groups = _map_by_frames(
            conversations, lambda prompt: [generate_variant(prompt, seed) for seed in variants]
        )
        return [reply for group in groups for reply in group]

    def score_replies(self, messages: Conversation, replies: Sequence[str]) -> list[Likelihood]:
        """Return the local model's likelihoods, since a server scores only what it generates."""
        prompt = "\n\n".join(message.text for message in messages)
        return self._get_scorer().likelihoods(prompt, replies)

    def _score_words(self, messages: Conversation, groups: Sequence[Sequence[str]]) -> list[float]:
        has_logprobs = LOGPROBS_FEATURE in self._server.features
        fields = OPTIONAL_REQUEST_FIELDS[LOGPROBS_FEATURE] if has_logprobs else {}
        reply, completion = self._request_reply(messages, _CHOICE_TOKENS, fields)
        if has_logprobs and extract_first_word(reply) and not completion.tokens:
            raise self._connection.create_error(
                "no longer gives log-probabilities, to which the thresholds were fitted. Add the "
                "model again."
            )
        return compute_probabilities(reply, completion.tokens if has_logprobs else (), groups)

    def _request_reply(
        self, messages: Conversation, max_tokens: int, fields: Mapping[str, object]
    ) -> tuple[str, Completion]:
        character_count = sum(len(message.text) for message in messages)
        if character_count > (
            max_characters := (_CONTEXT_TOKENS - max_tokens) * _CHARACTERS_PER_TOKEN
        ):
            raise InputError(
                f"A text has {character_count} characters; the limit is {max_characters}."
            )
        is_ollama = self._may_be_ollama and self._verify_ollama_model()
        completion = self._request_completion(messages, {"max_tokens": max_tokens, **fields})
        if self._is_truncated(messages, completion.prompt_tokens, is_ollama):
            raise self._connection.create_error(
                f"read only {completion.prompt_tokens:,} tokens of a longer prompt. Raise its "
                "context length (in Ollama, OLLAMA_CONTEXT_LENGTH or num_ctx), and ask again."
            )
        (choice,), usage = completion.choices, completion.usage
        reply = _THINKING_BLOCK.sub("", choice.message.content or "").strip()
        hit_limit = choice.finish_reason == "length"
        if hit_limit and not reply:
            raise self._connection.create_error(
                "sent a reply that was cut off before it began. If the model thinks before it "
                "answers, switch that off on the server, or use one that does not."
            )
        ended_early = hit_limit and usage and 0 < (usage.completion_tokens or 0) < max_tokens // 2
        if ended_early or choice.finish_reason in (None, "content_filter", "abort", "error"):
            raise self._connection.create_error(
                "sent a reply that was cut off. See that it allows a context of "
                f"{_CONTEXT_TOKENS:,} tokens, and ask again."
            )
        return reply, completion

    def _request_completion(self, messages: Conversation, fields: dict[str, object]) -> Completion:
        for name in self._server.features:
            fields |= OPTIONAL_REQUEST_FIELDS[name] if name != LOGPROBS_FEATURE else {}
        completion = self._connection.request_completion(
            encode_messages(messages, self._get_frame_url), {"temperature": 0, **fields}
        )
        if completion.model != self._server.reported_model:
            raise self._create_model_changed_error()
        return completion

    def _verify_ollama_model(self) -> bool:
        """Return whether the server is Ollama, after verifying that its model is unchanged.

        A name can be pointed at other weights or at a cloud model at any time, and a completion
        only repeats the name. So this runs before every prompt.
        """
        try:
            model = inspect_model(self._connection)
        except NeedsConsent as error:
            raise NeedsConsent(
                f"{error} Nothing was sent. To agree, add the model again."
            ) from None
        if isinstance(self._server.ollama, OllamaModel):
            if model != self._server.ollama:
                raise self._create_model_changed_error()
        elif model:
            if not self._fingerprint_path.exists():
                write_atomically(self._fingerprint_path, model.fingerprint.encode())
            if self._fingerprint_path.read_bytes() != model.fingerprint.encode():
                raise self._create_model_changed_error()
        self._may_be_ollama = bool(model) or not self._server.allow_remote
        return bool(model)

    def _is_truncated(self, messages: Conversation, prompt_tokens: int, is_ollama: bool) -> bool:
        """Return whether the server dropped a part of `messages`, of which it read `prompt_tokens`.

        Ollama drops the oldest messages, then the start of the rest, and reports neither. Only if
        it dropped nothing does a longer first user message raise the count.
        """
        if not prompt_tokens:
            return False
        # A word is at least one token, apart from a few tokenizers' multi-word tokens.
        if prompt_tokens < sum(len(message.text.split()) for message in messages) // 2:
            return True
        index = int(messages[0].role == "system")
        is_single_turn = index == len(messages) - 1
        if not is_ollama or (is_single_turn and prompt_tokens < _MIN_TRUNCATED_TOKENS):
            return False
        padded_messages = list(messages)
        padded_messages[index] = replace(
            padded_messages[index], text=f"{padded_messages[index].text.strip()} 0 0"
        )
        return (
            self._request_completion(padded_messages, {"max_tokens": 1}).prompt_tokens
            <= prompt_tokens
        )

    def _create_model_changed_error(self) -> Exception:
        return self._connection.create_error(
            "now answers with another model than the one that was added and checked. Put "
            f"{self._server.reported_model or self._server.model} back, or add the model again."
        )


def _map_by_frames(
    conversations: Sequence[Conversation], request: Callable[[Conversation], T]
) -> list[T]:
    """Call `request` on those with the same frames in a row, since a server caches one prompt."""
    keys = [[frame.key for frame in messages[-1].frames] for messages in conversations]
    order = sorted(range(len(keys)), key=lambda index: keys.index(keys[index]))
    results = {index: request(conversations[index]) for index in order}
    return [results[index] for index in range(len(keys))]
