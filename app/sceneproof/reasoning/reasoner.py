"""The typed language tasks. Their results are proposals, which count only after a check."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from sceneproof.domain.proof import Listing, Relation

# Answer types that name no class of thing. Any other is a noun phrase, such as "a person".
ANYTHING, A_REASON, YES_OR_NO = "anything", "a reason", "yes or no"

CONNECTIVES = {relation.value: relation for relation in Relation} | {"when": Relation.WHILE}


class Modality(StrEnum):
    """What a claim is about, which determines the evidence that can show it."""

    SPEECH = "speech"
    SOUND = "sound"
    VISUAL = "sight"
    SCREEN_TEXT = "writing"
    OTHER = "other"


class Tone(StrEnum):
    """Whether an utterance asserts its literal content."""

    SINCERE = "meant"
    SARCASM = "sarcasm"
    JOKE = "joke"
    CORRECTED = "corrected"


class Reference(StrEnum):
    """What a question takes from the previous question."""

    NOTHING = "nothing"
    PERSON = "person"  # "What does she buy?" can be answered without a previous question.
    EVENT = "event"  # "And after that?" cannot.


class SearchMode(StrEnum):
    """The form in which a searched text must occur."""

    ANYWHERE = "anywhere"
    SEEN = "seen"
    WRITTEN = "written"
    TOPIC = "topic"  # The dialogue mentions it.
    VERBATIM = "words"  # The dialogue contains these words.
    SPEECH_ACT = "said"  # A claim about what is said or heard: "someone apologises".


@dataclass(frozen=True, slots=True)
class SearchQuery:
    """A text to find, and the form in which it must occur."""

    mode: SearchMode
    text: str


@dataclass(frozen=True, slots=True)
class Decomposition:
    """A claim as two clauses and a key of `CONNECTIVES`. A negation has no `first` clause."""

    first: str
    connective: str
    second: str

    @property
    def relation(self) -> Relation:
        """The relation that `connective` expresses."""
        return CONNECTIVES[self.connective]


@dataclass(frozen=True, slots=True)
class VisualDetails:
    """What to ask of a frame besides the claim itself."""

    objects: tuple[str, ...] = ()  # Noun phrases, such as "two men" and "a boat".
    distractors: tuple[str, ...] = ()  # The claim with another colour, sex or posture.
    states: tuple[str, ...] = ()  # For a state change: the state before it and the state after.


@dataclass(frozen=True, slots=True)
class Argument:
    """A short answer, which is empty if there is none, and the facts that are to prove it."""

    answer: str = ""
    facts: tuple[str, ...] = ()


class Reasoner(Protocol):
    """The tasks of a language model. A `dialogue` has one "Speaker: text" turn on each line."""

    def parse_question(self, question: str) -> tuple[str, Decomposition | None]:
        """Return the answer type, and the question's clauses if it has two."""

    def parse_search(self, text: str) -> SearchQuery | None:
        """Return what the search `text` asks for, or None if it cannot be parsed."""

    def parse_listing(self, question: str) -> tuple[Listing, SearchQuery] | None:
        """Return the list of moments that answers `question`, or None if no list does."""

    def parse_visual_claims(self, claims: Sequence[str]) -> list[VisualDetails]:
        """Return the objects, distractors and states of each claim."""

    def classify_reference(self, text: str) -> Mapping[Reference, float]:
        """Return the probability of each kind of reference to a previous question."""

    def resolve_follow_up(self, text: str, question: str, finding: str) -> str | None:
        """Rewrite `text` with its references to `question` and the proved `finding` resolved."""

    def classify_modalities(self, claims: Sequence[str]) -> list[Modality]:
        """Return the modality of each claim."""

    def classify_tone(self, dialogue: str, claim: str) -> Mapping[Tone, float]:
        """Return the probability of each tone of the utterance that states `claim`."""

    def write_statements(self, question: str, answers: Sequence[str]) -> list[str]:
        """Combine `question` and each answer into one declarative sentence."""

    def write_yes_no_questions(self, claims: Sequence[str]) -> list[str]:
        """Rewrite each claim as a yes/no question."""

    def decompose_claims(self, claims: Sequence[str]) -> list[Decomposition | None]:
        """Split each claim at the relation that it states. An atomic claim gives None."""

    def separate_relative_clause(self, claim: str) -> Decomposition | None:
        """Return the main clause of `claim` and its relative clause as two sentences."""

    def restate_dialogues(self, dialogues: Sequence[str]) -> list[str]:
        """State each dialogue's last turn as a fact in the third person."""

    def preload_dialogue(self, dialogue: str) -> Iterator[None]:
        """Prefill the model's cache for questions about `dialogue`, yielding between chunks."""

    def propose_argument(self, dialogue: str, question: str) -> Argument:
        """Return an answer to `question` from `dialogue`, with the facts behind it."""

    def propose_premises(self, dialogue: str, claim: str) -> tuple[str, ...]:
        """Return the facts, from `dialogue` or general knowledge, from which `claim` follows."""

    def propose_answer(self, text: str, question: str) -> str:
        """Return a short answer to `question`, taken from `text`."""

    def propose_inferences(self, dialogue: str, question: str, count: int) -> list[str]:
        """Return `count` sentences that `dialogue` implies about a yes/no `question`."""

    def extract_visual_events(self, captions: Sequence[str]) -> list[str | None]:
        """Reduce each frame caption to its action. A caption without one gives None."""

    def score_general_fact(self, fact: str) -> float:
        """Return the probability that `fact` is true in general."""

    def score_inference(self, premise: str, conclusion: str) -> float:
        """Return the probability that `conclusion` follows from `premise`."""

    def score_implication(self, dialogue: str, claim: str) -> float:
        """Return the probability that `dialogue` makes `claim` likely, even if it is not stated."""

    def score_claim(self, dialogue: str, claim: str) -> tuple[float, float]:
        """Return a fast estimate that `dialogue` confirms `claim`, and one that it denies it."""

    def score_options(
        self, dialogue: str, question: str, options: Sequence[str]
    ) -> dict[str, float]:
        """Return each option's probability, independent of the order of `options`."""

    def score_answer(self, dialogue: str, question: str, answer: str) -> float:
        """Return the probability that `dialogue` alone shows `answer` to answer `question`."""
