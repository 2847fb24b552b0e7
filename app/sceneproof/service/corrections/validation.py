"""Validation of the text and times that the user enters."""

from sceneproof.domain.errors import InputError

MAX_TEXT_LENGTH = 20_000


def strip_valid_text(text: str, field_name: str, may_be_empty: bool = False) -> str:
    """Return `text` stripped. Raise `InputError` about `field_name` if it is too long or empty."""
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(
            f"{field_name} has {len(text)} characters; the limit is {MAX_TEXT_LENGTH}."
        )
    if not text.strip() and not may_be_empty:
        raise InputError(f"{field_name} is empty.")
    return text.strip()


def normalize_speaker_name(name: str | None) -> str | None:
    """Return `name` validated and stripped, or None if it is blank."""
    return strip_valid_text(name or "", "The name", may_be_empty=True) or None


def check_times(start: float, end: float) -> None:
    """Raise `InputError` unless `start` and `end`, in seconds, are a finite span from 0 on."""
    if not 0 <= start <= end < float("inf"):
        raise InputError(
            "The start cannot be before 0:00, nor after the end: "
            f"the start is {start:g} s and the end is {end:g} s."
        )
