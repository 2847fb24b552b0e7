"""The `ChatModel` for GGUF files, which llama.cpp runs."""

from collections.abc import Sequence
from functools import cache
from typing import Protocol, cast

import numpy as np

from sceneproof.domain.video import Picture
from sceneproof.inference.chat_model import Capabilities, JsonSchema, Message
from sceneproof.inference.chat_roles import Conversation
from sceneproof.inference.llama import sampling
from sceneproof.inference.llama.chat_template import ChatTemplate
from sceneproof.inference.llama.decoding import BatchDecoder, Prompt
from sceneproof.inference.llama.frame_encoder import FrameEncoder
from sceneproof.inference.llama.model import Llama, Tile
from sceneproof.inference.llama.prefix_cache import PromptElement
from sceneproof.inference.llama.sampling import SamplingOptions
from sceneproof.inference.llama.state_store import StateStore
from sceneproof.inference.roles import Floats, Likelihood

_MAX_IMAGES = 8


class Decoder(Protocol):
    """The part of `BatchDecoder` that another runtime can implement for the same weights."""

    def compute_logits(self, prompts: Sequence[Prompt], tokens: Sequence[int]) -> Floats:
        """Return the logits of `tokens`, with one row for each of `prompts`."""

    def generate_replies(self, prompts: Sequence[Prompt], options: SamplingOptions) -> list[str]:
        """Return the reply to each of `prompts`, within the grammar and limits of `options`."""


class LlamaChatModel:
    """A `BatchChatModel`. It takes frames only if it has a `frame_encoder`."""

    def __init__(
        self,
        llama: Llama,
        frame_encoder: FrameEncoder | None,
        decoder: Decoder | None = None,
        state_store: StateStore | None = None,
    ) -> None:
        self.llama, self.frame_encoder = llama, frame_encoder
        self._template, self._llama_decoder = ChatTemplate(llama), BatchDecoder(llama, state_store)
        self._decoder = decoder or self._llama_decoder
        template_tokens = self._build_prompt([Message("user", "")]).token_count
        self.capabilities = Capabilities(
            llama.context_tokens - template_tokens, _MAX_IMAGES if frame_encoder else 0
        )

    @property
    def frame_batch_size(self) -> int:
        """The number of frames that one call processes efficiently."""
        return (
            max(1, self.llama.max_sequences // 8)
            if self.llama.memory_config.gpu_fraction == 1
            else 1
        )

    def generate(self, messages: Conversation, schema: JsonSchema | None, max_tokens: int) -> str:
        """Return the greedy reply to `messages` under the grammar of `schema`, if there is one."""
        self.capabilities.validate_frame_count(messages)
        options = (
            sampling.build_json_options(schema, max_tokens)
            if schema
            else SamplingOptions(sampling.FREE_TEXT_GRAMMAR, max_tokens)
        )
        return self._decoder.generate_replies([self._build_prompt(messages)], options)[0].strip()

    def score_choices(self, messages: Conversation, choices: Sequence[str]) -> list[float]:
        """Return the probability of each of `choices`, by its first token where that suffices."""
        self.capabilities.validate_frame_count(messages)
        token_groups = [self._template.get_first_tokens([choice]) for choice in choices]
        are_distinct = len(set().union(*token_groups)) == sum(map(len, token_groups))
        if are_distinct and all(len(choice.split()) == 1 for choice in choices):
            return self._score_first_tokens([self._build_prompt(messages)], token_groups)[0]
        totals = np.array([reply.total for reply in self.score_replies(messages, choices)])
        masses = np.exp(totals - totals.max())
        # The replies that begin with "1" include those that begin with "12", so subtract these.
        replies = [self._template.tokenize_reply(choice) for choice in choices]
        for index, reply in sorted(enumerate(replies), key=lambda item: -len(item[1])):
            extensions = [
                other_reply != reply and other_reply[: len(reply)] == reply
                for other_reply in replies
            ]
            masses[index] = max(masses[index] - masses[extensions].sum(), 0)
        return list(map(float, masses / masses.sum()))

    def encode_frames(self, pictures: Sequence[Picture]) -> None:
        """Run the vision encoder on those of `pictures` that are not cached."""
        for picture in pictures:
            self._embed_frame(picture)

    def score_batch(
        self, conversations: Sequence[Conversation], word_groups: Sequence[Sequence[str]]
    ) -> list[list[float]]:
        """Return, for each conversation, the probability of a reply from each of `word_groups`."""
        token_groups = [self._template.get_first_tokens(words) for words in word_groups]
        return self._score_first_tokens(self._build_batch(conversations), token_groups)

    def generate_lines(
        self,
        conversations: Sequence[Conversation],
        max_tokens: int,
        max_lines: int | None,
        variants: Sequence[int] = (0,),
    ) -> list[str]:
        """Return replies in plain prose. A variant is the rank of the reply's first token."""
        prompts = self._build_batch(conversations)
        grammar = sampling.build_lines_grammar(max_tokens, max_lines)
        replies = self._decoder.generate_replies(
            [prompt._replace(rank=variant) for prompt in prompts for variant in variants],
            SamplingOptions(grammar, max_tokens, max_lines),
        )
        return ["\n".join(filter(None, map(str.strip, reply.split("\n")))) for reply in replies]

    def score_replies(self, messages: Conversation, replies: Sequence[str]) -> list[Likelihood]:
        """Score `replies` without an end token, since a chat model prefers to continue."""
        token_lists = [self._template.tokenize_reply(reply) for reply in replies]
        return self._llama_decoder.score_replies(self._build_prompt(messages), token_lists)

    def _score_first_tokens(
        self, prompts: Sequence[Prompt], token_groups: Sequence[Sequence[int]]
    ) -> list[list[float]]:
        tokens = [token for group in token_groups for token in group]
        starts = np.cumsum([0, *map(len, token_groups[:-1])])
        scores = np.logaddexp.reduceat(self._decoder.compute_logits(prompts, tokens), starts, 1)
        probabilities = np.exp(scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True))
        return list(probabilities.tolist())

    def _embed_frame(self, picture: Picture) -> list[PromptElement]:
        assert self.frame_encoder
        return self.frame_encoder.embed_frame(picture)

    def _build_prompt(self, messages: Conversation) -> Prompt:
        """Tokenize `messages`, with as much of them in the prefix as a later call can reuse."""
        elements, closing_tokens = self._template.tokenize_messages(messages, self._embed_frame)
        # A recurrent state is reusable only whole, so it ends before the paragraph that varies.
        question = messages[-1].text.strip().rpartition("\n\n")[2]
        question_length = len(self.llama.vocabulary.tokenize(question)) * self.llama.is_recurrent
        return self._split_prompt(
            [*elements, *closing_tokens], max(len(elements) - question_length, 0)
        )

    def _build_batch(self, conversations: Sequence[Conversation]) -> list[Prompt]:
        """Tokenize `conversations`, so that those about the same frames have the same prefix."""
        embed_frame, prompts = cache(self._embed_frame), []
        for messages in conversations:
            if not messages[-1].frames:
                prompts.append(self._build_prompt(messages))
                continue
            elements, closing_tokens = self._template.tokenize_messages(messages, embed_frame)
            last_tile = max(
                index for index, element in enumerate(elements) if isinstance(element, Tile)
            )
            prompts.append(self._split_prompt([*elements, *closing_tokens], last_tile + 1))
        return prompts

    def _split_prompt(self, elements: list[PromptElement], prefix_length: int) -> Prompt:
        prompt = Prompt(tuple(elements[:prefix_length]), cast(list[int], elements[prefix_length:]))
        self.llama.validate_length(prompt.token_count)
        return prompt
