"""A GGUF's chat template, as the tokens that surround the frames and texts of messages.

The template is rendered with placeholders only, so no user's text is ever parsed as markup.
"""

import datetime
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import jinja2
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from sceneproof.domain.errors import ModelError
from sceneproof.domain.video import Picture
from sceneproof.inference.chat_model import Message
from sceneproof.inference.llama.model import Llama
from sceneproof.inference.llama.prefix_cache import PromptElement

_Layout: TypeAlias = tuple[tuple[str, int], ...]  # Each message's role and number of images.

_TEXT_MARKER = "\ue000"  # A private-use character, which no template emits.
_UNKNOWN_FIELD = "sceneproof_probe"
_TEMPLATE_ERRORS = (jinja2.TemplateError, TypeError, ValueError)
# For templates that print the date. The real one would change scores and expire cached prefixes.
_PROMPT_DATE = datetime.datetime(2026, 1, 1)


class TemplateTokens(NamedTuple):
    """What a template emits for one layout of messages."""

    # Before each message: markup tokens, then plain text that is tokenized with the message.
    headers: list[tuple[list[int], str]]
    closing: list[int]  # From the end of the last message to the start of the reply.
    reply_prefix: str  # The space, if any, with which a reply begins.


class _FixedDateFormatter(Jinja2ChatFormatter):
    strftime_now = staticmethod(_PROMPT_DATE.strftime)  # type: ignore[assignment]


class ChatTemplate:
    """Tokenizes conversations and replies with a model's own chat template."""

    def __init__(self, llama: Llama) -> None:
        self._vocabulary = vocabulary = llama.vocabulary
        self._path = llama.path
        if not vocabulary.chat_template:
            raise ModelError(f"{llama.path} has no chat template. Use a chat or instruct model.")
        try:
            self._formatter = _FixedDateFormatter(
                vocabulary.chat_template,
                eos_token=vocabulary.get_token_text(vocabulary.eos_token),
                bos_token=vocabulary.get_token_text(vocabulary.bos_token),
            )
        except _TEMPLATE_ERRORS as error:
            raise self._create_error(error) from error
        self._takes_parts = True
        self._takes_parts = self._can_render((("user", 0),))
        # Some templates reject a system message, and some drop it once the assistant has replied.
        layout = ("system", 0), ("user", 0), ("assistant", 0)
        self._takes_system = self._can_render(layout[:2]) and self._can_render(layout)
        self._get_template_tokens = cache(self._compile_layout)
        _, self.closing, self._reply_prefix = self._get_template_tokens((("user", 0),))

    def tokenize_messages(
        self, messages: Sequence[Message], embed_frame: Callable[[Picture], list[PromptElement]]
    ) -> tuple[list[PromptElement], list[int]]:
        """Return the pieces up to the end of the last of `messages`, and the closing tokens."""
        if messages[0].role == "system" and not self._takes_system:
            system_message, user_message, *remaining_messages = messages
            merged_text = f"{system_message.text.strip()}\n\n{user_message.text.strip()}"
            messages = [
                Message("user", merged_text, system_message.frames + user_message.frames),
                *remaining_messages,
            ]
        layout = tuple((message.role, min(len(message.frames), 1)) for message in messages)
        headers, closing_tokens, _ = self._get_template_tokens(layout)
        elements: list[PromptElement] = []
        for message, (markup, plain_text) in zip(messages, headers, strict=True):
            elements += markup
            if message.frames:
                elements += self._vocabulary.tokenize(plain_text)
                elements += [element for frame in message.frames for element in embed_frame(frame)]
                plain_text = ""
            elements += self._vocabulary.tokenize(plain_text + message.text.strip())
        return elements, closing_tokens

    def tokenize_reply(self, text: str) -> list[int]:
        """Return the tokens of a reply that begins with `text`."""
        # After a line break, since some tokenizers put a space before a text's first word.
        newline_count = len(self._vocabulary.tokenize("\n"))
        tokens = self._vocabulary.tokenize(f"\n{self._reply_prefix}{text.strip()}")
        return tokens[newline_count:] or [self._vocabulary.eos_token]

    def get_first_tokens(self, words: Sequence[str]) -> list[int]:
        """Return the tokens that begin a reply of one of `words`, capitalized or as given."""
        forms = [form for word in words for form in (word, word.capitalize())]
        return sorted({self.tokenize_reply(form)[0] for form in forms})

    def _compile_layout(self, layout: _Layout) -> TemplateTokens:
        vocabulary, text_layout = self._vocabulary, tuple((role, 0) for role, _ in layout)
        try:
            *_, closing_text = self._render_segments(text_layout)
            reply_header = self._render_segments((*text_layout, ("assistant", 0)))[-2]
            one_image = self._render_segments(layout)
            two_images = self._render_segments(
                tuple((role, 2 * frame_count) for role, frame_count in layout)
            )
        except _TEMPLATE_ERRORS as error:
            raise self._create_error(error) from error
        if reply_header.startswith(
            closing_text
        ):  # Such as gpt-oss, whose replies have a channel header.
            closing_text = reply_header
        if closing_text.rstrip().endswith("<think>"):  # The template has no switch for thinking.
            closing_text = f"{closing_text.rstrip()}\n\n</think>\n\n"
        # The projector's tokens replace the template's placeholder, which a second image repeats.
        headers = [
            self._split_header(
                one_image_text.removesuffix(two_image_text.removeprefix(one_image_text))
            )
            for one_image_text, two_image_text in zip(one_image[:-1], two_images[:-1], strict=True)
        ]
        opening_tokens, _ = headers[0]
        if vocabulary.needs_bos_token and opening_tokens[:1] != [vocabulary.bos_token]:
            opening_tokens.insert(0, vocabulary.bos_token)
        closing_tokens = vocabulary.tokenize_markup(closing_text.rstrip(" "))
        return TemplateTokens(headers, closing_tokens, " " * reply_header.endswith(" "))

    def _split_header(self, header: str) -> tuple[list[int], str]:
        vocabulary = self._vocabulary
        special_tokens = filter(vocabulary.is_special, vocabulary.tokenize_markup(header))
        last_special = vocabulary.get_token_text([-1, *special_tokens][-1])
        plain_text = header.rpartition(last_special)[2] if last_special else header
        return vocabulary.tokenize_markup(header.removesuffix(plain_text)), plain_text

    def _can_render(self, layout: _Layout) -> bool:
        try:
            self._render_segments(layout)
        except _TEMPLATE_ERRORS:
            return False
        return True

    def _render_segments(self, layout: _Layout) -> list[str]:
        """Return the template's output before, between and after the texts of the messages."""
        messages: Any = [
            {"role": role, "content": self._build_content(image_count)}
            for role, image_count in layout
        ]
        prompt = self._formatter(messages=messages, enable_thinking=False, thinking=False).prompt
        # A template for plain strings may print a list of parts whole, such as through `tojson`.
        if prompt.count(_TEXT_MARKER) != len(layout) or _UNKNOWN_FIELD in prompt:
            raise ValueError("it does not print each message's text exactly once.")
        return prompt.split(_TEXT_MARKER)

    def _build_content(self, image_count: int) -> Any:
        text_part = {"type": "text", "text": _TEXT_MARKER, _UNKNOWN_FIELD: True}
        return (
            [{"type": "image"}] * image_count + [text_part] if self._takes_parts else _TEXT_MARKER
        )

    def _create_error(self, cause: Exception) -> ModelError:
        return ModelError(f"The chat template of {self._path} does not work: {cause}")
