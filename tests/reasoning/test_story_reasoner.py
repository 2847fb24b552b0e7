from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from sceneproof.inference.prompts import Prompts
from sceneproof.reasoning.story_reasoner import PromptedStoryReasoner, Reason


def create_reasoner(reply):
    generate = Mock(return_value=reply)
    models = SimpleNamespace(chat=SimpleNamespace(generate=generate))
    return PromptedStoryReasoner(models, Prompts({})), generate


def test_replies_are_parsed_and_limited():
    reasoner, _ = create_reasoner(
        '{"events": ["A.", "B.", "C."], "reasons": [{"cause": "A.", "effect": "B."}], "why": "W."}'
    )
    assert reasoner.extract_events("Bo: Hi.", 2) == ["A.", "B."]
    assert reasoner.extract_reasons("Bo: Hi.") == [Reason("A.", "B.")]
    assert reasoner.explain_link("A.", "B.") == "W."


@pytest.mark.parametrize("reply", ['{"events": ["Trunc', '{"events": [1]}', "[]", "{}", "Prose."])
def test_malformed_reply_proposes_nothing(reply):
    reasoner, _ = create_reasoner(reply)
    assert (reasoner.extract_events("Bo: Hi.", 2), reasoner.explain_link("A.", "B.")) == ([], "")


def test_tasks_about_one_beat_share_the_dialogue_as_their_prefix():
    reasoner, generate = create_reasoner("{}")
    reasoner.extract_events("Bo: I {sold} the boat.", 2)
    reasoner.extract_reasons("Bo: I {sold} the boat.")
    first, second = (call.args[0][0].text for call in generate.call_args_list)
    assert second.startswith(first[: first.index("{sold} the boat.")] + "{sold} the boat.")


def test_long_event_is_truncated_in_a_prompt():
    reasoner, generate = create_reasoner("{}")
    reasoner.summarize_events(["word " * 10_000] * 24, 80)
    assert len(generate.call_args.args[0][0].text) < 6000
