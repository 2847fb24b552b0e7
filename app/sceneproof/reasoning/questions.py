"""Parsing a question, and turning its answers into checked hypotheses."""

from collections.abc import Sequence
from dataclasses import dataclass

from sceneproof.domain.proof import Relation
from sceneproof.reasoning.decomposition import TEMPORAL_RELATIONS
from sceneproof.reasoning.lexical import (
    AUXILIARIES,
    extract_stems,
    format_clause,
    format_sentence,
    get_lemmas_by_tag,
    has_same_stems,
    is_negative,
    normalize_text,
    normalize_word,
    split_words,
)
from sceneproof.reasoning.model_context import ModelContext
from sceneproof.reasoning.options import REASONING_OPTIONS
from sceneproof.reasoning.reasoner import (
    A_REASON,
    CONNECTIVES,
    Decomposition,
)


@dataclass(frozen=True, slots=True)
class Question:
    """A question, separated from the premise that locates it in time."""

    text: str
    main_clause: str  # `text` without the premise.
    answer_type: str  # Such as "a person".
    connective: str = ""  # Joins the premise to the main clause.
    premise: str = ""  # "He is in the kitchen." for "… when he is in the kitchen?"

    @property
    def asks_for_reason(self) -> bool:
        """Whether this is a why question."""
        return self.answer_type == A_REASON

    @property
    def relation(self) -> Relation:
        """The relation that `connective` expresses."""
        return CONNECTIVES[self.connective]


def parse_question(context: ModelContext, text: str) -> Question:
    """Parse `text`. A premise is separated only if both clauses together ask the same."""
    answer_type, clauses = context.reasoner.parse_question(text)
    if clauses and clauses.first and _is_temporal_premise(context, text, clauses):
        premise = format_sentence(clauses.second)
        return Question(text, clauses.first, answer_type, clauses.connective, premise)
    return Question(text, text, answer_type)


def build_hypotheses(context: ModelContext, question: str, answers: Sequence[str]) -> list[str]:
    """Return a statement for each answer, or the question and answer if it is unfaithful."""
    proposals = context.reasoner.write_statements(question, answers)
    statements = [
        _restore_subject(question, *pair) for pair in zip(answers, proposals, strict=True)
    ]
    return [
        format_sentence(statement)
        if _is_faithful(context, statement, question, answer)
        else format_question_and_answer(question, answer)
        for answer, statement in zip(answers, statements, strict=True)
    ]


def build_presupposition(context: ModelContext, question: str) -> str:
    """Return what a `question` that opens with "why" takes for granted, or else ""."""
    question_word, _, polar_question = question.partition(" ")
    for reply in ("yes", "no") if normalize_word(question_word) == "why" else ():
        (statement,) = context.reasoner.write_statements(format_sentence(polar_question), [reply])
        if not statement.endswith("?") and has_same_stems(polar_question, statement):
            return format_sentence(statement)
    return ""


def is_answer_misstated(
    context: ModelContext, question: Question, answer: str, statement: str
) -> bool:
    """Return whether `statement` says something other than that `answer` answers `question`."""
    score = _score_statement(context, statement, question.main_clause, answer)
    return score < REASONING_OPTIONS.max_unfaithful_entailment


def build_yes_no_questions(context: ModelContext, claims: Sequence[str]) -> list[str]:
    """Return a yes/no question for each claim, from a template if the reasoner changes a word."""
    questions = context.reasoner.write_yes_no_questions(claims)
    return [
        question
        if question.endswith("?") and has_same_stems(claim, question)
        else f"Is it true that {format_clause(claim)}?"
        for claim, question in zip(claims, questions, strict=True)
    ]


def format_question_and_answer(question: str, answer: str) -> str:
    """Return the fallback hypothesis: `question` and `answer` as two sentences."""
    return f"{format_sentence(question.rstrip(' .?') + '?')} {format_sentence(answer)}"


def _is_temporal_premise(context: ModelContext, question: str, clauses: Decomposition) -> bool:
    """Reject clauses that ask something else, or of which one only repeats the other."""
    main_stems, premise_stems = extract_stems(clauses.first), extract_stems(clauses.second)
    has_connective = clauses.connective in normalize_text(question).split()
    if (
        clauses.relation not in TEMPORAL_RELATIONS
        or (premise_stems <= main_stems and not has_connective)
        or (len(main_stems) > 2 and main_stems <= premise_stems)
    ):
        return False
    rejoined_question = (
        f"{clauses.first.rstrip('?')} {clauses.connective} {format_clause(clauses.second)}?"
    )
    return (
        has_same_stems(question, rejoined_question)
        or context.verifier.score_entailment(question, rejoined_question)
        > REASONING_OPTIONS.min_restatement_entailment
    )


def _restore_subject(question: str, answer: str, statement: str) -> str:
    """Put `answer` first if `question` asks for the subject, and `statement` swaps the roles."""
    question_word, *predicate = question.rstrip(" ?").split() or [""]
    verb = predicate[0] if normalize_word(question_word) in ("who", "what") and predicate else ""
    is_subject_question = (
        get_lemmas_by_tag(verb).get("VERB", verb) != verb
        and not verb.endswith("ing")
        and AUXILIARIES.isdisjoint(map(normalize_word, predicate[:3]))
    )
    answer_start, statement_start = (
        next(filter(None, map(extract_stems, split_words(text))), None)
        for text in (answer, statement)
    )
    has_verb = extract_stems(verb) <= extract_stems(statement)
    if not (is_subject_question and has_verb) or answer_start in (None, statement_start):
        return statement
    return format_sentence(" ".join([answer.rstrip("."), *predicate]))


def _is_faithful(context: ModelContext, statement: str, question: str, answer: str) -> bool:
    """Require the whole answer, and the NLI model's approval of any new word or negation."""
    statement_stems, answer_stems = extract_stems(statement), extract_stems(answer) - {"yes"}
    order_words = {Relation.BEFORE.value, Relation.AFTER.value} & set(
        normalize_text(answer).split()
    )
    has_order_words = order_words <= set(normalize_text(statement).split())
    if not (
        statement and answer_stems <= statement_stems and has_order_words
    ) or statement.endswith("?"):
        return False
    new_stems = statement_stems - answer_stems - extract_stems(question)
    if not new_stems and is_negative(statement) == is_negative(f"{question} {answer}"):
        return True
    return (
        _score_statement(context, statement, question, answer)
        > REASONING_OPTIONS.min_faithful_entailment
    )


def _score_statement(context: ModelContext, statement: str, question: str, answer: str) -> float:
    if statement == format_question_and_answer(question, answer):
        return 1.0
    return context.verifier.score_entailment(f"Question: {question} Answer: {answer}", statement)
