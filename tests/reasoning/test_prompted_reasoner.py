from types import SimpleNamespace

import pytest

from sceneproof.domain.proof import Listing
from sceneproof.inference.prompts import Prompts
from sceneproof.reasoning.prompted_reasoner import PromptedReasoner
from sceneproof.reasoning.reasoner import (
    Argument,
    Decomposition,
    Modality,
    SearchMode,
    SearchQuery,
    Tone,
)


class FixedReplyLanguageModel:
    """A language model that gives one reply to every prompt, and records the prompts."""

    def __init__(self, reply):
        self.reply, self.prompts = reply, []

    def generate(self, prompt, max_tokens, count=1, lines=1):
        self.prompts.append(prompt)
        return [self.reply] * count

    def choose(self, prompt, replies):
        self.prompts.append(prompt)
        return [1 / len(replies)] * len(replies)


def create_reasoner(reply, **prompt_overrides):
    language = FixedReplyLanguageModel(reply)
    models = SimpleNamespace(language=language, capable=False)
    return PromptedReasoner(models, Prompts(prompt_overrides)), language


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Bo left. [because] It rained.", Decomposition("Bo left.", "because", "It rained.")),
        ("[not] Bo left.", Decomposition("", "not", "Bo left.")),
        ("[single]", None),
        ("", None),
    ],
)
def test_split_reply_is_parsed_into_decomposition(reply, expected):
    assert create_reasoner(reply)[0].decompose_claims(["Any claim."]) == [expected]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("[first] [seen] a kite", (Listing.FIRST, SearchQuery(SearchMode.SEEN, "a kite"))),
        ("[summary]", (Listing.SUMMARY, SearchQuery(SearchMode.ANYWHERE, "When?"))),
        ("[first] a kite", None),
        ("[none]", None),
    ],
)
def test_listing_reply_is_parsed_into_search_query(reply, expected):
    assert create_reasoner(reply)[0].parse_listing("When?") == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"facts": ["Bo left."], "answer": "Bo"}', Argument("Bo", ("Bo left.",))),
        ('{"facts": [], "answer": ""}', Argument()),
        ('{"facts": ["Bo left."], "answer": "the man who', Argument()),
        ("""{"facts": [], "answer": "he says 'Bye!'}"}""", Argument("he says 'Bye!'")),
        ("Bo", Argument("Bo")),
    ],
)
def test_argument_reply_is_parsed_and_never_truncated(reply, expected):
    assert create_reasoner(reply)[0].propose_argument("Bo: Bye.", "Who left?") == expected


def test_preloaded_text_is_prefix_of_argument_prompt():
    reasoner, language = create_reasoner("")
    dialogue = "\n".join(f"Bo: Remark number {number}." for number in range(40))
    list(reasoner.preload_dialogue(dialogue))
    reasoner.propose_argument(dialogue, "Who left?")
    *chunks, prompt = language.prompts
    assert all(map(prompt.startswith, chunks))
    assert dialogue in chunks[-1]


def test_empty_result_markers_are_parsed_as_none():
    assert create_reasoner("[nothing]")[0].extract_visual_events(["A lawn."]) == [None]
    assert create_reasoner("[none]")[0].resolve_follow_up("Why?", "Who left?", "") is None


def test_classification_returns_defaults_without_rewriter():
    reasoner, _ = create_reasoner("no label")
    assert reasoner.classify_tone("Bo: Great.", "It is great.")[Tone.SINCERE] == 1
    assert reasoner.classify_modalities(["A dog runs."]) == [Modality.VISUAL]


def test_overridden_prompt_is_sent_once_for_repeated_input():
    reasoner, language = create_reasoner("A dog runs.", happening="Action of {caption}")
    for _ in range(2):
        assert reasoner.extract_visual_events(["a lawn", "a lawn"]) == ["A dog runs."] * 2
    assert language.prompts == ["Action of a lawn"]
