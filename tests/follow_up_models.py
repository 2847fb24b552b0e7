"""The word models, with a script for what a follow-up means."""

from sceneproof.domain.errors import InputError
from tests.word_models import WordModels


def _resolve_follow_up(_, question, previous):
    if "THAT" not in question:
        return question
    if not (previous and previous.answer):
        raise InputError("Say what “THAT” refers to.")
    return question.replace("THAT", previous.answer)


def create_follow_up_models():
    """Called in the worker, which is the only process that it changes."""
    from sceneproof.proving.prover import Prover

    Prover.resolve_follow_up = _resolve_follow_up
    return WordModels()
