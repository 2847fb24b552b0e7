"""Resolving a question's references to the previous question."""

from sceneproof.domain.errors import InputError
from sceneproof.reasoning.lexical import extract_stems, is_negative
from sceneproof.reasoning.options import REASONING_OPTIONS
from sceneproof.reasoning.reasoner import Reasoner, Reference


def resolve_references(reasoner: Reasoner, text: str, question: str = "", finding: str = "") -> str:
    """Return `text` with its references to the previous `question` and its `finding` resolved.

    Raises `InputError` if `text` refers to an event that cannot be resolved.
    """
    probabilities = reasoner.classify_reference(text)
    if 1 - probabilities[Reference.NOTHING] < REASONING_OPTIONS.min_reference_probability:
        return text
    resolved_text = question and reasoner.resolve_follow_up(text, question, finding)
    if resolved_text and _is_grounded(resolved_text, text, f"{question} {finding}"):
        return resolved_text
    if probabilities[Reference.EVENT] > REASONING_OPTIONS.min_event_reference_probability:
        cause = (
            "The earlier explanation does not say" if question else "No earlier explanation says"
        )
        raise InputError(f"{cause} what “{text}” refers to. Say more: name who or what you mean.")
    return text


def _is_grounded(resolved_text: str, text: str, previous: str) -> bool:
    """Require a word from `previous`, and no word or negation that is in neither text."""
    new_stems = extract_stems(resolved_text) - extract_stems(text)
    keeps_polarity = (
        is_negative(text) <= is_negative(resolved_text) <= is_negative(f"{text} {previous}")
    )
    return bool(new_stems) and new_stems <= extract_stems(previous) and keeps_polarity
