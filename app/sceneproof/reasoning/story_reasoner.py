"""The chat model's tasks for a clip's story: events, causes, rationales and summaries."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import Protocol, TypeVar

import msgspec

from sceneproof.inference.chat_model import JsonSchema
from sceneproof.inference.prompts import Prompts
from sceneproof.inference.roles import Models
from sceneproof.reasoning.json_replies import (
    TEXT_SCHEMA,
    build_array_schema,
    build_object_schema,
    generate_json,
)
from sceneproof.reasoning.model_context import ModelContext

T = TypeVar("T")

_MAX_EVENT_LENGTH = 200  # In characters.
_SENTENCE_TOKENS = 40
_MAX_REASON_COUNT, _MAX_ACTIVITY_COUNT = 2, 3
_WORDS_PER_SENTENCE = 8


@dataclass(frozen=True, slots=True)
class Reason:
    """A cause and its effect, each as a sentence."""

    cause: str
    effect: str


class StoryReasoner(Protocol):
    """Proposals that count only after a check. A `dialogue` has one turn on each line."""

    def extract_events(self, dialogue: str, max_count: int) -> list[str]:
        """Return up to `max_count` sentences for the key events of `dialogue`."""

    def extract_reasons(self, dialogue: str) -> list[Reason]:
        """Return the reasons that the speakers of `dialogue` give."""

    def score_link(self, cause: str, effect: str) -> float:
        """Return the probability that `cause` leads to `effect`."""

    def explain_link(self, cause: str, effect: str) -> str:
        """Return a general fact by which `cause` leads to `effect`."""

    def summarize_events(self, events: Sequence[str], max_words: int) -> list[str]:
        """Return the sentences of a summary of about `max_words`, with the main point first."""

    def propose_activities(self, objects: Sequence[str]) -> list[str]:
        """Return what a person might do with `objects`, as phrases such as "riding a bicycle"."""


class PromptedStoryReasoner:
    """Implements `StoryReasoner`. A reply that does not match its schema proposes nothing."""

    def __init__(self, models: Models, prompts: Prompts) -> None:
        self._models, self._prompts = models, prompts

    def extract_events(self, dialogue: str, max_count: int) -> list[str]:
        """Run the `list_events` task of the `beat` prompt."""
        task = self._prompts("list_events", count=str(max_count))
        prompt = self._prompts("beat", dialogue=dialogue, task=task)
        return self._generate_sentences(prompt, "events", max_count)

    def extract_reasons(self, dialogue: str) -> list[Reason]:
        """Run the `list_reasons` task of the `beat` prompt."""
        prompt = self._prompts("beat", dialogue=dialogue, task=self._prompts("list_reasons"))
        schema = build_array_schema(
            build_object_schema(cause=TEXT_SCHEMA, effect=TEXT_SCHEMA), _MAX_REASON_COUNT
        )
        schema = build_object_schema(reasons=schema)
        return self._generate_field(prompt, "reasons", schema, list[Reason], 2 * _MAX_REASON_COUNT)

    def score_link(self, cause: str, effect: str) -> float:
        """Score the `link` prompt."""
        prompt = self._prompts("link", cause=_shorten_event(cause), effect=_shorten_event(effect))
        return float(self._models.language.choose(prompt, ("yes", "no"))[0])

    def explain_link(self, cause: str, effect: str) -> str:
        """Run the `rationale` prompt."""
        prompt = self._prompts(
            "rationale", cause=_shorten_event(cause), effect=_shorten_event(effect)
        )
        return self._generate_field(prompt, "why", build_object_schema(why=TEXT_SCHEMA), str, 1)

    def summarize_events(self, events: Sequence[str], max_words: int) -> list[str]:
        """Run the `summary` prompt."""
        text = "\n".join(map(_shorten_event, events))
        prompt = self._prompts("summary", events=text, count=str(max_words))
        max_count = max(max_words // _WORDS_PER_SENTENCE, 1)
        schema = build_object_schema(
            topic=TEXT_SCHEMA, summary=build_array_schema(TEXT_SCHEMA, max_count)
        )
        return self._generate_field(prompt, "summary", schema, list[str], max_count)[:max_count]

    def propose_activities(self, objects: Sequence[str]) -> list[str]:
        """Run the `activities` prompt."""
        prompt = self._prompts("activities", objects=", ".join(objects))
        return self._generate_sentences(prompt, "activities", _MAX_ACTIVITY_COUNT)

    def _generate_sentences(self, prompt: str, key: str, max_count: int) -> list[str]:
        schema = build_object_schema(**{key: build_array_schema(TEXT_SCHEMA, max_count)})
        return self._generate_field(prompt, key, schema, list[str], max_count)[:max_count]

    def _generate_field(
        self, prompt: str, key: str, schema: JsonSchema, value_type: type[T], sentence_count: int
    ) -> T:
        """Return the value of `key` in the JSON reply to `prompt`, or an empty `value_type`."""
        reply = generate_json(self._models, prompt, schema, _SENTENCE_TOKENS * (sentence_count + 1))
        try:
            return msgspec.convert(msgspec.json.decode(reply, type=dict).get(key), value_type)
        except msgspec.DecodeError:
            return value_type()


def create_story_reasoner(context: ModelContext) -> StoryReasoner:
    """Return the story reasoner on the models of `context`, or `models.story_reasoner` if set."""
    replacement = getattr(context.models, "story_reasoner", None)
    return replacement or PromptedStoryReasoner(context.models, context.prompts)


def _shorten_event(text: str) -> str:
    return shorten(text, _MAX_EVENT_LENGTH, placeholder=" …")
