"""The reasoner's tasks as prompts for a pack's `rewriter` and `language` roles."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from string import ascii_uppercase

import msgspec

from sceneproof.domain.proof import Listing
from sceneproof.inference.chat_model import JsonSchema
from sceneproof.inference.prompts import Prompts
from sceneproof.inference.roles import Models, Rewriter
from sceneproof.reasoning.json_replies import (
    TEXT_SCHEMA,
    build_array_schema,
    build_object_schema,
    generate_json,
)
from sceneproof.reasoning.lexical import format_clause
from sceneproof.reasoning.reasoner import (
    ANYTHING,
    Argument,
    Decomposition,
    Modality,
    Reference,
    SearchMode,
    SearchQuery,
    Tone,
    VisualDetails,
)

# The reply formats on which the rewriter was trained, in models/recipes.
_DECOMPOSITION_PATTERN = re.compile(r"(.*?)\s*\[(and|before|after|while|when|because|not)]\s*(.+)")
_SEARCH_QUERY_PATTERN = re.compile(rf"\[({'|'.join(SearchMode)})]\s*(.+)")
_LISTING_PATTERN = re.compile(rf"\[({'|'.join(Listing)})]\s*(.*)")
_NO_EVENT, _NO_MATCH = "[nothing]", "[none]"

_ANSWER_TOKENS, _INFERENCE_TOKENS, _JSON_TOKENS = 48, 24, 200
_PRELOAD_CHARACTERS = 200  # A question that arrives during a preload waits for one such chunk.
_YES_NO = ("yes", "no")
_ARGUMENT_SCHEMA = build_object_schema(facts=build_array_schema(TEXT_SCHEMA, 3), answer=TEXT_SCHEMA)
_CLAUSES_SCHEMA = build_object_schema(first=TEXT_SCHEMA, second=TEXT_SCHEMA)


class _Clauses(msgspec.Struct):
    first: str
    second: str


class PromptedReasoner:
    """Implements `Reasoner`. Replies and scores are cached by prompt."""

    def __init__(self, models: Models, prompts: Prompts) -> None:
        self._models, self._prompts = models, prompts
        self._replies: dict[str, str] = {}
        self._score_choices = cache(lambda *arguments: models.language.choose(*arguments))
        self._json_replies: dict[str, str] = {}
        self._score_labels = cache(self._compute_label_scores)

    def parse_question(self, question: str) -> tuple[str, Decomposition | None]:
        """Run the `split` and `asks` prompts in one batch."""
        reply, answer_type = self._rewrite_all(
            [self._prompts("split", claim=question), self._prompts("asks", question=question)]
        )
        return answer_type or ANYTHING, _parse_decomposition(reply)

    def parse_search(self, text: str) -> SearchQuery | None:
        """Run the `search` prompt."""
        return _parse_search_query(self._rewrite_one("search", text=text))

    def parse_listing(self, question: str) -> tuple[Listing, SearchQuery] | None:
        """Run the `moments` prompt."""
        if not (
            match := _LISTING_PATTERN.fullmatch(self._rewrite_one("moments", question=question))
        ):
            return None
        if (listing := Listing(match[1])) is Listing.SUMMARY:
            return listing, SearchQuery(SearchMode.ANYWHERE, question)
        return (listing, query) if (query := _parse_search_query(match[2])) else None

    def parse_visual_claims(self, claims: Sequence[str]) -> list[VisualDetails]:
        """Run the `things`, `rivals` and `change` prompts for all claims in one batch."""
        names = ("things", "rivals", "change")
        prompts = [self._prompts(name, claim=claim) for claim in claims for name in names]
        replies = iter(self._rewrite_all(prompts))
        return [VisualDetails(*(_parse_list(next(replies)) for _ in names)) for _ in claims]

    def classify_reference(self, text: str) -> Mapping[Reference, float]:
        """Score the `refers` prompt. Without a rewriter, no text has a reference."""
        scores = self._score_labels(self._prompts("refers", text=text), tuple(Reference))
        return dict(zip(Reference, scores or (1, 0, 0), strict=True))

    def resolve_follow_up(self, text: str, question: str, finding: str) -> str | None:
        """Run the `follow_up` prompt."""
        reply = self._rewrite_one(
            "follow_up", asked=question, found=finding or _NO_MATCH, text=text
        )
        return None if reply == _NO_MATCH else reply

    def classify_modalities(self, claims: Sequence[str]) -> list[Modality]:
        """Run the `subject` prompt. A reply that is no label counts as visual."""
        replies = self._rewrite_each("subject", "claim", claims)
        return [
            Modality(reply) if reply in list(Modality) else Modality.VISUAL for reply in replies
        ]

    def classify_tone(self, dialogue: str, claim: str) -> Mapping[Tone, float]:
        """Score the `tone` prompt. Without a rewriter, every utterance is sincere."""
        prompt = self._prompts("tone", dialogue=dialogue, claim=claim)
        return dict(zip(Tone, self._score_labels(prompt, tuple(Tone)) or (1, 0, 0, 0), strict=True))

    def write_statements(self, question: str, answers: Sequence[str]) -> list[str]:
        """Run the `claim` prompt."""
        return self._rewrite_each("claim", "answer", answers, question=question)

    def write_yes_no_questions(self, claims: Sequence[str]) -> list[str]:
        """Run the `question` prompt."""
        return self._rewrite_each("question", "claim", claims)

    def decompose_claims(self, claims: Sequence[str]) -> list[Decomposition | None]:
        """Run the `split` prompt."""
        return list(map(_parse_decomposition, self._rewrite_each("split", "claim", claims)))

    def separate_relative_clause(self, claim: str) -> Decomposition | None:
        """Run the `clauses` prompt."""
        reply = self._generate_json(self._prompts("clauses", claim=claim), _CLAUSES_SCHEMA)
        try:
            clauses = msgspec.json.decode(reply, type=_Clauses)
        except msgspec.DecodeError:
            return None
        return Decomposition(clauses.first, "and", clauses.second)

    def restate_dialogues(self, dialogues: Sequence[str]) -> list[str]:
        """Run the `restate` prompt."""
        return self._rewrite_each("restate", "dialogue", dialogues)

    def preload_dialogue(self, dialogue: str) -> Iterator[None]:
        """Score ever longer prefixes of the `argument` prompt, which the model's cache keeps."""
        prefix = self._prompts("argument", dialogue=dialogue, question="")
        for end in range(
            _PRELOAD_CHARACTERS, len(prefix) + _PRELOAD_CHARACTERS, _PRELOAD_CHARACTERS
        ):
            yield
            self._models.language.choose(prefix[:end], _YES_NO)

    def propose_argument(self, dialogue: str, question: str) -> Argument:
        """Run the `argument` prompt. A reply that is not JSON counts as an answer without facts."""
        prompt = self._prompts("argument", dialogue=dialogue, question=question)
        reply = self._generate_json(prompt, _ARGUMENT_SCHEMA)
        try:
            argument = msgspec.json.decode(reply, type=Argument)
        except msgspec.DecodeError:
            return Argument("" if "{" in reply else reply)  # Truncated JSON has no whole answer.
        # After a quotation, the model may try to close the object inside the string.
        return Argument(argument.answer.rstrip("} "), argument.facts)

    def propose_premises(self, dialogue: str, claim: str) -> tuple[str, ...]:
        """Run the `argument` prompt on the `whether` question."""
        question = self._prompts("whether", claim=format_clause(claim))
        return self.propose_argument(dialogue, question).facts

    def propose_answer(self, text: str, question: str) -> str:
        """Run the `answer` prompt."""
        prompt = self._prompts("answer", dialogue=text, question=question)
        return self._models.language.generate(
            f"{prompt}\n{self._prompts('brief')}", _ANSWER_TOKENS
        )[0]

    def propose_inferences(self, dialogue: str, question: str, count: int) -> list[str]:
        """Run the `inference` prompt."""
        prompt = self._prompts("inference", dialogue=dialogue, question=question)
        return self._models.language.generate(prompt, _INFERENCE_TOKENS, count)

    def extract_visual_events(self, captions: Sequence[str]) -> list[str | None]:
        """Run the `happening` prompt."""
        return list(map(_parse_event, self._rewrite_each("happening", "caption", captions)))

    def score_general_fact(self, fact: str) -> float:
        """Score the `known` prompt."""
        return float(self._score_choices(self._prompts("known", fact=fact), _YES_NO)[0])

    def score_inference(self, premise: str, conclusion: str) -> float:
        """Score the `follows` prompt."""
        prompt = self._prompts("follows", premise=premise, claim=conclusion.rstrip("."))
        return float(self._score_choices(prompt, _YES_NO)[0])

    def score_implication(self, dialogue: str, claim: str) -> float:
        """Score the `implied` prompt."""
        prompt = self._prompts("implied", dialogue=dialogue, claim=format_clause(claim))
        return float(self._score_choices(prompt, _YES_NO)[0])

    def score_claim(self, dialogue: str, claim: str) -> tuple[float, float]:
        """Score the `verdict` prompt, with the rewriter if there is one."""
        prompt = self._prompts("verdict", dialogue=dialogue, claim=claim.rstrip("."))
        labels = ("Yes", "No", "Impossible")
        scores = self._score_labels(prompt, labels) or self._score_choices(prompt, labels)
        return scores[0], scores[1]

    def score_options(
        self, dialogue: str, question: str, options: Sequence[str]
    ) -> dict[str, float]:
        """Score the letters of the `choose` prompt."""
        sorted_options = sorted(set(options), reverse=True)
        letters = dict(zip(ascii_uppercase, sorted_options, strict=False))
        rows = "\n".join(f"({letter}) {text}" for letter, text in letters.items())
        prompt = self._prompts("choose", dialogue=dialogue, question=question, options=rows)
        scores = self._score_choices(f"{prompt}\n{self._prompts('letter')}", tuple(letters))
        return dict(zip(sorted_options, scores, strict=True))

    def score_answer(self, dialogue: str, question: str, answer: str) -> float:
        """Score the `fits` prompt."""
        prompt = self._prompts("fits", dialogue=dialogue, question=question, answer=answer)
        return float(self._score_choices(prompt, _YES_NO)[0])

    def _generate_json(self, prompt: str, schema: JsonSchema) -> str:
        if prompt not in self._json_replies:
            self._json_replies[prompt] = generate_json(self._models, prompt, schema, _JSON_TOKENS)
        return self._json_replies[prompt]

    def _compute_label_scores(self, prompt: str, labels: Sequence[str]) -> list[float] | None:
        """Return None without a rewriter, since an untrained model's scores are noise."""
        rewriter: Rewriter | None = getattr(self._models, "rewriter", None)
        return rewriter.choose(prompt, list(map(str, labels))) if rewriter else None

    def _rewrite_one(self, name: str, **fields: str) -> str:
        return self._rewrite_all([self._prompts(name, **fields)])[0]

    def _rewrite_each(
        self, name: str, field: str, values: Sequence[str], **fields: str
    ) -> list[str]:
        return self._rewrite_all(
            [self._prompts(name, **{field: value}, **fields) for value in values]
        )

    def _rewrite_all(self, prompts: Sequence[str]) -> list[str]:
        if uncached_prompts := [
            prompt for prompt in dict.fromkeys(prompts) if prompt not in self._replies
        ]:
            max_tokens = (
                16 + max(map(len, uncached_prompts)) // 2
            )  # About twice the prompt's token count.
            if rewriter := getattr(self._models, "rewriter", None):
                replies = rewriter.rewrite(uncached_prompts, max_tokens)
            else:
                replies = [
                    self._models.language.generate(prompt, max_tokens)[0]
                    for prompt in uncached_prompts
                ]
            self._replies.update(zip(uncached_prompts, replies, strict=True))
        return [self._replies[prompt] for prompt in prompts]


def _parse_decomposition(reply: str) -> Decomposition | None:
    return (
        Decomposition(*match.groups())
        if (match := _DECOMPOSITION_PATTERN.fullmatch(reply))
        else None
    )


def _parse_search_query(reply: str) -> SearchQuery | None:
    match = _SEARCH_QUERY_PATTERN.fullmatch(reply)
    return SearchQuery(SearchMode(match[1]), match[2]) if match else None


def _parse_list(reply: str) -> tuple[str, ...]:
    items = () if reply.startswith("[") else map(str.strip, reply.split(";"))
    return tuple(dict.fromkeys(filter(None, items)))


def _parse_event(reply: str) -> str | None:
    return None if reply == _NO_EVENT else reply
