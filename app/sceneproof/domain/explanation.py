"""Records for a query, its outcome and its provenance."""

import re
from dataclasses import dataclass
from enum import StrEnum

from sceneproof.domain.clip import LineIdRuns, Span
from sceneproof.domain.errors import InputError
from sceneproof.domain.moments import Moment, list_proved_moments
from sceneproof.domain.proof import Candidate, Listing, Step
from sceneproof.domain.settings import Settings

MAX_QUESTION_LENGTH = 1000
MAX_OPTIONS = 26
EXAMPLE_NOTICE = "Example: a stored result that is shipped with Sceneproof."


class QueryKind(StrEnum):
    QUESTION = "question"
    CLAIM = "claim"
    SEARCH = "search"


@dataclass(frozen=True, slots=True)
class Query:
    """A question with or without options, a claim to check, or a text to find."""

    text: str
    options: tuple[str, ...] = ()
    is_claim: bool = False
    span: Span | None = None  # Only evidence in this interval counts.
    listing: Listing | None = None  # `EVERY` for a search; a question's is parsed from `text`.
    typed: str = ""  # The user's original input, if `text` is its resolved form.
    across: str = ""  # "@NAME" or a directory, for a multi-clip query.

    def __post_init__(self) -> None:
        if len(self.options) > MAX_OPTIONS:
            raise InputError(f"There are {len(self.options)} options; the limit is {MAX_OPTIONS}.")
        kind = "claim" if self.is_claim else "text to find" if self.listing else "question"
        labelled_texts = [(f"The {kind}", self.text)]
        labelled_texts += [
            (f"Option {number}", text) for number, text in enumerate(self.options, 1)
        ]
        for name, text in labelled_texts:
            validate_text(text, name)

    @property
    def kind(self) -> QueryKind:
        """Return whether this is a question, a claim or a search."""
        if self.listing is Listing.EVERY:
            return QueryKind.SEARCH
        return QueryKind.CLAIM if self.is_claim else QueryKind.QUESTION


def create_query(text: str, kind: QueryKind, options: tuple[str, ...] = ()) -> Query:
    """Return the query of `kind` for `text`. Only a question has `options`."""
    listing = Listing.EVERY if kind is QueryKind.SEARCH else None
    return Query(text, options, kind is QueryKind.CLAIM, listing=listing)


def get_punctuated_kind(text: str) -> QueryKind | None:
    """Return `QueryKind.QUESTION` if `text` ends with a question mark, and otherwise None."""
    return QueryKind.QUESTION if text.rstrip().endswith(("?", "？", "؟")) else None


def validate_text(text: str, name: str = "The claim") -> str:
    """Return `text` with normalized whitespace.

    Raises `InputError`, with `name` as its subject, if `text` is empty, too long or not UTF-8.
    """
    if re.search("[\ud800-\udfff]", text):
        raise InputError(f"{name} is not valid UTF-8 text.")
    if not text.strip():
        raise InputError(f"{name} is empty.")
    if len(text) > MAX_QUESTION_LENGTH:
        raise InputError(f"{name} has {len(text)} characters; the limit is {MAX_QUESTION_LENGTH}.")
    return " ".join(text.split())


def create_summary_query(span: Span | None = None) -> Query:
    """Return the query for a summary of `span`, or of the whole clip."""
    return Query("What happens?", span=span, listing=Listing.SUMMARY)


@dataclass(frozen=True, slots=True)
class Outcome:
    """The candidates (never none; in the order of the options) and the index of the best one."""

    query: Query
    candidates: tuple[Candidate, ...]
    best: int
    judge: str = ""  # The model that gave the steps their `quality`.
    declined: bool = False  # The best candidate is below the threshold for an unproven answer.

    @property
    def proof(self) -> Step:
        """Return the best candidate's proof."""
        return self.candidates[self.best].proof

    @property
    def probability(self) -> float:
        """Return the probability that the best candidate is the answer."""
        return self.candidates[self.best].probability

    @property
    def answer(self) -> str | None:
        """Return the best answer, which may be unproven; None for a claim or no answer."""
        if self.query.is_claim or self.declined:
            return None
        return self.candidates[self.best].text or None

    @property
    def moments(self) -> tuple[Moment, ...]:
        """Return the proved moments of a search or a time or count question, in order."""
        return list_proved_moments(self.proof)

    @property
    def choice(self) -> int | None:
        """Return the chosen option's index, or None if the answer is not one of the options."""
        options, best_candidate = self.query.options, self.candidates[self.best]
        if best_candidate.by_user:
            return options.index(best_candidate.text) if best_candidate.text in options else None
        return self.best if options else None

    @property
    def by_user(self) -> bool:
        """Return whether the user wrote the best answer."""
        return self.candidates[self.best].by_user


@dataclass(frozen=True, slots=True)
class ModelVersion:
    role: str
    name: str
    version: str


@dataclass(frozen=True, slots=True)
class Provenance:
    clip_id: str
    revision: str
    app_version: str
    pack: str
    models: tuple[ModelVersion, ...]
    settings: Settings
    created: str  # ISO 8601, in UTC.
    seconds: float
    line_ids: LineIdRuns = ()  # The lines to which the result's line indexes refer.
    example: bool = False  # The result is shipped with the sample clip, and was not computed here.


@dataclass(frozen=True, slots=True)
class Explanation:
    id: str
    outcome: Outcome
    provenance: Provenance
    stale: bool = False  # Whether cited evidence has changed since creation.
