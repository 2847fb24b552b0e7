"""Shortening an answer that repeats its question."""

import pytest

from sceneproof.reasoning.answer_text import shorten_answer
from sceneproof.reasoning.questions import Question
from sceneproof.reasoning.reasoner import ANYTHING


def shorten_text(question, answer):
    return shorten_answer(Question(question, question, ANYTHING), answer)


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Where did Ida begin her career?", "Ida began her career in Leeds", "in Leeds"),
        ("How does Max describe the gap between them?", "Max describes the gap as wide", "as wide"),
        ("What does Ida threaten to do?", "Ida threatens to sue him", "to sue him"),
        ("Who agrees to help Max?", "Zoe agrees to help Max.", "Zoe"),
    ],
)
def test_repeated_question_is_removed(question, answer, expected):
    assert shorten_text(question, answer) == expected


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What does Max do?", "Max insults her"),
        ("What does Ida think of the plan?", "Ida thinks the plan is silly"),
        ("Where did Ida park?", "Ida did not park anywhere"),
        ("Which did Ida sell, the car or the boat?", "Ida sold the car yesterday"),
        ("Who sold the car?", "Nobody sold the car"),
        ("Who hit Max?", "Max hit Zoe"),
        ("Who paid?", "Zoe"),
    ],
)
def test_answer_is_unchanged_if_shortening_would_alter_it(question, answer):
    assert shorten_text(question, answer) == answer
