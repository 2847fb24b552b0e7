"""The goals for a query: one for each option or proposed answer, or for yes and no."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from sceneproof.domain.proof import Relation
from sceneproof.proving.context import SearchContext
from sceneproof.proving.goal import AnswerSet, Expansion, Goal, SearchState
from sceneproof.reasoning.decomposition import join_clauses
from sceneproof.reasoning.lexical import format_clause, format_sentence, normalize_word
from sceneproof.reasoning.questions import (
    Question,
    build_hypotheses,
    build_presupposition,
    format_question_and_answer,
)
from sceneproof.reasoning.reasoner import Argument

# The last two arguments are the answers with their facts, and whether a model proposed them.
GoalBuilder: TypeAlias = Callable[
    [SearchContext, SearchState, Question, Sequence[Argument], bool], list[Goal]
]


def build_claim_goal(claim: str) -> Goal:
    """Return the root goal for a `claim` as the user typed it."""
    return Goal(format_sentence(claim.replace("’", "'")))


def build_yes_no_goals(
    context: SearchContext, state: SearchState, question: Question, answers: Sequence[str]
) -> list[Goal]:
    """Return a goal for each of `answers`. The goal for "no" negates the goal for "yes"."""
    yes_goal = Goal(_build_unsplit_claims(context, question, ["yes"])[0], answer="Yes")
    no_goal = Goal(f"It is not true that {format_clause(yes_goal.claim)}.", answer="No")
    state.add_output(Expansion(no_goal, Relation.NOT, (yes_goal,), is_stated=True))
    return [yes_goal if normalize_word(answer) == "yes" else no_goal for answer in answers]


def build_goals_with_premise(
    context: SearchContext,
    state: SearchState,
    question: Question,
    arguments: Sequence[Argument],
    is_proposed: bool,
) -> list[Goal]:
    """Return a goal for each answer, with the question's premise as a separate sub-goal."""
    answers = tuple(argument.answer for argument in arguments)
    effect = build_presupposition(context, question.main_clause) if is_proposed else ""
    if effect and all(answer.lower().startswith("because ") for answer in answers):
        claims = tuple(
            join_clauses(effect, "because", answer.partition(" ")[2]) for answer in answers
        )
    else:
        claims = tuple(build_hypotheses(context, question.main_clause, answers))
    answer_set = AnswerSet(question, answers, claims, is_proposed, effect)
    goals = [
        Goal(claim, answer_set=answer_set, answer=argument.answer, premises=argument.facts)
        for argument, claim in zip(arguments, claims, strict=True)
    ]
    if not question.premise:
        return goals
    is_presupposed = (
        not is_proposed or question.relation is Relation.WHILE or _is_plausible(context, question)
    )
    premise, roots = Goal(question.premise, 1, given=is_presupposed), []
    for goal in goals:
        roots.append(Goal(_add_premise(question, goal.answer, goal.claim), answer=goal.answer))
        child = replace(goal, depth=1, anchor=(question.relation, premise.claim))
        state.add_output(Expansion(roots[-1], question.relation, (child, premise), is_stated=True))
    return roots


def build_unsplit_goals(
    context: SearchContext,
    _state: SearchState,
    question: Question,
    arguments: Sequence[Argument],
    _is_proposed: bool,
) -> list[Goal]:
    """Return a goal for each answer, whose claim includes the question's premise."""
    answers = [argument.answer for argument in arguments]
    claims = _build_unsplit_claims(context, question, answers)
    return [Goal(claim, answer=answer) for answer, claim in zip(answers, claims, strict=True)]


def _is_plausible(context: SearchContext, question: Question) -> bool:
    """Allow assuming the premise if a video might show it, or a line shares a stem with it."""
    passages = context.passages
    dialogue_stems = passages.get_stems(passages.citable_turns)
    return bool(context.footage or passages.extract_topic(question.premise) & dialogue_stems)


def _build_unsplit_claims(
    context: SearchContext, question: Question, answers: Sequence[str]
) -> list[str]:
    claims = build_hypotheses(context, question.main_clause, answers)
    return [_add_premise(question, *pair) for pair in zip(answers, claims, strict=True)]


def _add_premise(question: Question, answer: str, claim: str) -> str:
    if claim == format_question_and_answer(question.main_clause, answer):
        return format_question_and_answer(question.text, answer)
    return join_clauses(claim, question.connective, question.premise) if question.premise else claim
