"""Greedy sampling under a GBNF grammar, and the grammars for plain lines and for JSON schemas."""

import ctypes
import json
import weakref
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import llama_cpp
import numpy as np
from llama_cpp.llama_grammar import PRIMITIVE_RULES, SchemaConverter
from numpy.typing import NDArray

from sceneproof.inference.chat_model import JsonSchema
from sceneproof.inference.llama.vocabulary import Vocabulary
from sceneproof.inference.roles import Floats

FREE_TEXT_GRAMMAR = r"root ::= [^\x00]*"
# Lines of plain prose, which begin with a word: no tags, emphasis, headings or bullets.
_LINES_GRAMMAR = r"""
root ::= " "? line ("\n"+ line){0,%d} "\n"*
line ::= ["'(“$A-Za-z%s\u00a1-\u1fff\u3040-\ud7ff] [^\x00-\x1f<*`]*
"""
_TOKEN_DATA = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])
_SHORTLIST_SIZE = 64  # Tokens that are checked before the rest of the vocabulary.
_MAX_ENUMERATED_INTEGERS = 1000


@dataclass(frozen=True, slots=True)
class SamplingOptions:
    """The GBNF grammar that a reply follows, and the limits at which it ends."""

    grammar: str
    max_tokens: int
    max_lines: int | None = None
    json_keys: tuple[str, ...] = ()  # The required keys, in order, if the reply is a JSON object.


def build_lines_grammar(max_tokens: int, max_lines: int | None) -> str:
    """Return the grammar of up to `max_lines` lines of prose. A list of lines is not numbered."""
    digits = "" if max_lines and max_lines > 1 else "0-9"
    return _LINES_GRAMMAR % ((max_lines or max_tokens) - 1, digits)


def build_json_options(schema: JsonSchema, max_tokens: int) -> SamplingOptions:
    """Return the options for a reply of up to `max_tokens` tokens that matches `schema`."""
    keys = tuple(key for key in schema.get("properties", ()) if key in schema.get("required", ()))
    return SamplingOptions(build_json_grammar(schema), max_tokens, json_keys=keys)


def build_json_grammar(schema: JsonSchema) -> str:
    """Return the grammar of the JSON texts that match `schema`."""
    converter: Any = _JsonConverter(  # type: ignore[no-untyped-call]
        prop_order={}, allow_fetch=False, dotall=False, raw_pattern=False
    )
    # `resolve_refs` modifies its argument, so it gets a copy.
    converter.visit(converter.resolve_refs(json.loads(json.dumps(schema)), "schema"), "")
    # The converter allows raw control characters in strings, which JSON forbids.
    return str(converter.format_grammar()).replace(r'[^"\\]', r'[^"\\\x00-\x1f]')


class _JsonConverter(SchemaConverter):
    """Adds integer ranges, long strings and constants with escapes, which the base class lacks."""

    def visit(self, schema: Any, name: str) -> Any:
        """Add the rule for `schema` under `name`, and return the rule's name."""
        if schema.get("type") == "integer" and {"minimum", "maximum"} <= schema.keys():
            values = range(schema["minimum"], schema["maximum"] + 1)
            if len(values) <= _MAX_ENUMERATED_INTEGERS:
                schema = {"enum": values} | schema
        if schema.get("type") == "string" and "maxLength" in schema and "enum" not in schema:
            # The base class nests a group for each character, and llama.cpp allows 256 levels.
            self._add_primitive("char", PRIMITIVE_RULES["char"])
            bounds = f"{schema.get('minLength', 0)},{schema['maxLength']}"
            return self._add_rule(
                f"{name}-text" if name else "root", rf'"\"" char{{{bounds}}} "\"" space'
            )  # type: ignore[no-untyped-call]
        return super().visit(schema, name)  # type: ignore[no-untyped-call]

    def _generate_constant_rule(self, value: Any) -> str:
        return json.dumps(json.dumps(value, ensure_ascii=False), ensure_ascii=False)


def _count_json_keys(text: str) -> int | None:
    """Return the number of keys in the JSON object `text`, or None if it is incomplete."""
    if text.endswith("}"):
        with suppress(ValueError):
            return len(json.loads(text))
    return None


class Sampler:
    """Selects the tokens of one reply. The first has the given `rank`; the rest are greedy."""

    def __init__(self, vocabulary: Vocabulary, options: SamplingOptions, rank: int) -> None:
        self._vocabulary, self._options, self._rank = vocabulary, options, rank
        self._grammar = llama_cpp.llama_sampler_init_grammar(
            vocabulary.pointer, options.grammar.encode(), b"root"
        )
        if not self._grammar:
            raise ValueError(f"llama.cpp cannot parse the grammar {options.grammar[:200]!r}.")
        weakref.finalize(self, llama_cpp.llama_sampler_free, self._grammar)
        self.tokens: list[int] = []

    @property
    def text(self) -> str:
        """The reply so far."""
        return self._vocabulary.detokenize(self.tokens)

    def sample_token(self, logits: Floats) -> bool:
        """Append the best allowed token by `logits`, and return whether another may follow."""
        token = next(islice(self._rank_tokens(logits), 0 if self.tokens else self._rank, None))
        if self._vocabulary.is_end_token(token):
            return False
        llama_cpp.llama_sampler_accept(self._grammar, token)
        self.tokens.append(token)
        text = self.text
        if self._options.json_keys and _count_json_keys(text) is not None:
            return False  # Only the end token can follow a complete object.
        # After its last line, the model would emit blank lines up to `max_tokens`.
        line_count = sum(map(bool, text.split("\n")[:-1]))
        return len(self.tokens) < self._options.max_tokens and line_count != self._options.max_lines

    def draft_tokens(self) -> list[int]:
        """Return the tokens of the JSON key that must come next, if there is one."""
        if not (keys := self._options.json_keys):
            return []
        text, key_index = self.text, None
        if not text:
            key_index = 0
        elif text.endswith(","):
            key_index = _count_json_keys(text[:-1] + "}")
        if key_index is None or key_index >= len(keys):
            return []
        key = json.dumps(keys[key_index], ensure_ascii=False)
        tokens = self._vocabulary.tokenize(f" {key}:" if text else f"{{{key}:")
        return tokens[: self._options.max_tokens - len(self.tokens) - 1]

    def _rank_tokens(self, logits: Floats) -> Iterator[int]:
        """Yield the allowed tokens, best first. The vocabulary is sorted and masked on demand."""
        best_token = logits.argmax()
        yield from self._filter_tokens(np.array([best_token]))
        order = np.argsort(-logits)
        for tokens in np.split(order[order != best_token], [_SHORTLIST_SIZE]):
            yield from self._filter_tokens(tokens)

    def _filter_tokens(self, tokens: NDArray[np.intp]) -> Iterator[int]:
        candidates = np.zeros(len(tokens), _TOKEN_DATA)
        candidates["id"] = tokens
        pointer = candidates.ctypes.data_as(llama_cpp.llama_token_data_p)
        array = llama_cpp.llama_token_data_array(pointer, len(tokens), -1, False)
        llama_cpp.llama_sampler_apply(self._grammar, ctypes.pointer(array))
        for token in tokens[candidates["logit"] == 0].tolist():
            # The grammar matches a special token by its spelling, so it may allow one in a string.
            if self._vocabulary.is_end_token(token) or not self._vocabulary.is_special(token):
                yield token
