"""The interface of a chat model, which every backend that runs one implements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeAlias

from sceneproof.domain.errors import InputError
from sceneproof.domain.video import Picture

JsonSchema: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Message:
    """One message of a conversation. Its frames precede its text, which is never read as markup."""

    role: Literal["system", "user", "assistant"]
    text: str
    frames: tuple[Picture, ...] = ()


@dataclass(frozen=True, slots=True)
class Capabilities:
    """The limits of a chat model's input."""

    context_tokens: int  # The maximum length of a prompt and its reply together.
    max_images: int = 0  # The maximum number of frames in one call; 0 for a text-only model.

    def validate_frame_count(self, messages: Sequence[Message]) -> None:
        """Raise `InputError` if `messages` hold more than `max_images` frames."""
        if (frame_count := sum(len(message.frames) for message in messages)) > self.max_images:
            raise InputError(f"A prompt has {frame_count} frames; the limit is {self.max_images}.")


class ChatModel(Protocol):
    """A chat model with greedy decoding and with thinking disabled.

    `messages` are an optional system message, then alternating user and assistant messages, of
    which the first and the last are the user's. A prefix that is shared with a recent call is not
    evaluated again, so put the scene first and the question in the last paragraph. Both methods
    raise `InputError` if `messages` exceed the `capabilities`.
    """

    @property
    def capabilities(self) -> Capabilities:
        """The context length and the image limit."""

    def generate(
        self, messages: Sequence[Message], schema: JsonSchema | None, max_tokens: int
    ) -> str:
        """Return the reply to `messages`: JSON that matches `schema`, or free text if it is None.

        The reply ends after `max_tokens` tokens, even if that leaves the JSON incomplete. The
        schema constrains decoding but is not shown to the model, so describe it in the prompt.
        """

    def score_choices(self, messages: Sequence[Message], choices: Sequence[str]) -> list[float]:
        """Return the probability that the reply to `messages` is each of `choices`.

        The probabilities sum to 1, or are all 0 if a server's model replies with none of the
        choices. One-word choices cost a single decoding step.
        """
