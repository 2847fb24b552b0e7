"""The language and vision roles as adapters over a chat model, whichever backend runs it."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

from sceneproof.domain.video import Picture
from sceneproof.inference.chat_model import ChatModel, Message
from sceneproof.inference.roles import Likelihood, Sighting, View
from sceneproof.inference.vision_constants import SIGHTING_WORDS

Conversation: TypeAlias = Sequence[Message]


class BatchChatModel(ChatModel, Protocol):
    """A `ChatModel` with the batched operations that the language and vision roles need."""

    @property
    def frame_batch_size(self) -> int:
        """The number of frames that one call processes efficiently."""

    def encode_frames(self, pictures: Sequence[Picture]) -> None:
        """Encode and cache `pictures`, if the backend can do so ahead of a prompt."""

    def score_batch(
        self, conversations: Sequence[Conversation], word_groups: Sequence[Sequence[str]]
    ) -> list[list[float]]:
        """Return, for each conversation, the probability of a reply from each of `word_groups`."""

    def generate_lines(
        self,
        conversations: Sequence[Conversation],
        max_tokens: int,
        max_lines: int | None,
        variants: Sequence[int] = (0,),
    ) -> list[str]:
        """Return each of the `variants` of the reply to each conversation, as lines of plain prose.

        Variant 0 is the greedy reply. A `max_lines` of None sets no limit.
        """

    def score_replies(self, messages: Conversation, replies: Sequence[str]) -> list[Likelihood]:
        """Return the log-probability that the reply to `messages` begins with each of `replies`."""


class ChatLanguage:
    """The `Language` role, with each prompt as one user message."""

    def __init__(self, model: BatchChatModel) -> None:
        self.model = model
        self.context = model.capabilities.context_tokens

    def generate(self, prompt: str, max_tokens: int, count: int = 1, lines: int = 1) -> list[str]:
        """Return the greedy reply to `prompt` and `count - 1` others, of up to `lines` lines."""
        conversations = [[Message("user", prompt)]]
        # A batch rounds differently, so the greedy reply is decoded alone to not depend on `count`.
        return [
            *self.model.generate_lines(conversations, max_tokens, lines),
            *self.model.generate_lines(conversations, max_tokens, lines, range(1, count)),
        ]

    def likelihoods(self, prompt: str, replies: Sequence[str]) -> list[Likelihood]:
        """Return the log-probability of each of `replies` to `prompt`."""
        return self.model.score_replies([Message("user", prompt)], replies)

    def choose(self, prompt: str, replies: Sequence[str]) -> list[float]:
        """Return the probability of each of the one-word `replies` to `prompt`."""
        return self.model.score_choices([Message("user", prompt)], replies)


class ChatVision:
    """The `Vision` role, with each view and its text as one user message."""

    def __init__(self, model: BatchChatModel) -> None:
        self.model = model

    @property
    def frames_at_once(self) -> int:
        """The number of frames that one call processes efficiently."""
        return self.model.frame_batch_size

    def prepare(self, pictures: Sequence[Picture]) -> None:
        """Encode `pictures` ahead of the questions about them."""
        self.model.encode_frames(pictures)

    def look(self, questions: Sequence[tuple[View, str]]) -> list[Sighting]:
        """Return the probabilities of yes, no and unsure for each view and question."""
        rows = self.model.score_batch(_build_conversations(questions), SIGHTING_WORDS)
        return [Sighting(*row) if any(row) else Sighting(0.0, 0.0, 1.0) for row in rows]

    def describe(self, prompts: Sequence[tuple[View, str]], max_tokens: int) -> list[str]:
        """Return a reply of up to `max_tokens` tokens for each view and prompt."""
        return self.model.generate_lines(_build_conversations(prompts), max_tokens, None)


def _build_conversations(requests: Sequence[tuple[View, str]]) -> list[Conversation]:
    return [
        [Message("user", text, view if isinstance(view, tuple) else (view,))]
        for view, text in requests
    ]
