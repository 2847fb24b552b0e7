"""The people of a clip: their tracks, their lines and their names."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from sceneproof.domain.clip import Span
from sceneproof.domain.proof import Assumption, Box, BoxTrack, Evidence

_MAX_APPEARANCE_GAP_SECONDS = 1.0
_PORTRAIT_HEIGHT = 0.4  # A face of this fraction of the frame is large enough.
_IDENTITY_ERROR_RATE = 0.2  # The probability that a face with an unconfirmed name is another's.
_PERSON_LABEL = re.compile(r"\bPerson (\d{1,9})\b", re.IGNORECASE)

FaceTrack: TypeAlias = BoxTrack


@dataclass(frozen=True, slots=True)
class NameProposal:
    """A name that the clip gives a person."""

    name: str
    reason: str  # A phrase for the user, such as "is addressed by that name at 0:03".
    evidence: tuple[Evidence, ...] = ()


@dataclass(frozen=True, slots=True)
class Person:
    """One individual in a clip. `number` is stable, and `label` is the `voice` of their lines."""

    number: int
    lines: tuple[int, ...] = ()
    tracks: tuple[FaceTrack, ...] = ()
    description: str = ""  # Such as "in the red jacket".
    name: str | None = None  # From the user or the transcript.
    proposal: NameProposal | None = None
    speaking_seconds: float = 0.0
    # What a proof assumes if it finds this person in a frame by name, until the user confirms it.
    assumption: Assumption | None = None

    @property
    def label(self) -> str:
        """Return the label, such as "Person 2"."""
        return format_person_label(self.number)

    @property
    def suggested_name(self) -> str | None:
        """Return the proposed name, or None if there is none or the person is named."""
        return self.proposal.name if self.proposal and not self.name else None

    @property
    def is_confirmed(self) -> bool:
        """Return whether the user has confirmed the name for all lines and frames."""
        return bool(self.name) and self.assumption is None

    @property
    def display_name(self) -> str:
        """Return the name, or else the label with the description."""
        return self.name or ", ".join(filter(None, (self.label, self.description)))

    @property
    def appearances(self) -> tuple[Span, ...]:
        """Return the intervals in which the person's face is on screen, in order."""
        spans: list[Span] = []
        for span in sorted((track.span for track in self.tracks), key=lambda span: span.start):
            if spans and spans[-1].overlaps(span, _MAX_APPEARANCE_GAP_SECONDS):
                spans[-1] = Span(spans[-1].start, max(spans[-1].end, span.end))
            else:
                spans.append(span)
        return tuple(spans)

    @property
    def portrait(self) -> tuple[float, Box] | None:
        """Return the time in seconds and the box of a large, long-held view of the face."""

        def rate_track(track: FaceTrack) -> float:
            face = track.middle_sample[1]
            return min(face.bottom - face.top, _PORTRAIT_HEIGHT) * min(track.seconds, 4.0)

        return max(self.tracks, key=rate_track).middle_sample if self.tracks else None

    def get_assumption(self, name: str) -> Assumption | None:
        """Return what a proof assumes by calling this person `name`. A label assumes nothing."""
        return None if find_labels(name) else self.assumption

    def get_face(self, time: float) -> Box | None:
        """Return the box of the person's face at `time` seconds, or None if it is not visible."""
        return next(filter(None, (track.get_box(time) for track in self.tracks)), None)


def format_person_label(number: int) -> str:
    """Return the label of the person `number`."""
    return f"Person {number}"


def find_labels(text: str) -> list[str]:
    """Return the labels of people in `text`."""
    return [format_person_label(int(number)) for number in _PERSON_LABEL.findall(text)]


def remove_labels(text: str) -> str:
    """Return `text` with "someone" in place of each label, which is not a name."""
    return _PERSON_LABEL.sub("someone", text)


def add_descriptions(text: str, people: Iterable[Person]) -> str:
    """Return `text` with each unnamed person's description after the first use of their label."""
    for person in people:
        # A possessive is skipped, since the description would separate it from its label.
        match = re.search(rf"\b{person.label}(?:( )|(?=[.,;:!?]|$))", text)
        if match and person.description and not (person.name or person.display_name in text):
            phrase = person.display_name + ", " * bool(match[1])
            text = text[: match.start()] + phrase + text[match.end() :]
    return text


def parse_person_label(label: str) -> int | None:
    """Return the number in `label`, such as "Person 2" or "Voice 2", or None if it is no label."""
    match = _PERSON_LABEL.fullmatch(label.replace("Voice", "Person"))
    return int(match[1]) if match else None


def build_identity_assumption(label: str, name: str) -> Assumption:
    """Return the assumption that the person with `label` is called `name`."""
    return Assumption(f"{label} is {name}.", name, doubt=_IDENTITY_ERROR_RATE)


def list_distinct_assumptions(assumptions: Iterable[Assumption]) -> list[Assumption]:
    """Return `assumptions` with only the first that gives each person their proposed name.

    The others differ in the lines that they cite, and confirming one confirms all.
    """
    assumptions_by_key: dict[object, Assumption] = {}
    for assumption in assumptions:
        labels = find_labels(assumption.text) if assumption.name else []
        key = (assumption.name, *labels) if labels else assumption
        assumptions_by_key.setdefault(key, assumption)
    return list(assumptions_by_key.values())


def expand_face_box(face: Box, sides: float, above: float, below: float) -> Box:
    """Return `face` with margins, given as multiples of its size, that stay within the frame."""
    width, height = face.right - face.left, face.bottom - face.top
    return replace(
        face,
        left=max(face.left - sides * width, 0.0),
        top=max(face.top - above * height, 0.0),
        right=min(face.right + sides * width, 1.0),
        bottom=min(face.bottom + below * height, 1.0),
    )


def match_person(people: Iterable[Person], name: str) -> Person | None:
    """Return the one person with face tracks whose label, name or part of a name is `name`."""
    words = set(name.casefold().split())
    matches = [
        person
        for person in people
        if person.tracks and words
        if name.casefold() == person.label.casefold()
        or words <= set((person.name or person.suggested_name or "").casefold().split())
    ]
    return matches[0] if len(matches) == 1 else None


def list_visible_people(people: Iterable[Person], time: float) -> list[tuple[Person, Box]]:
    """Return those of `people` whose face is on screen at `time` seconds, with its box."""
    return [(person, face) for person in people if (face := person.get_face(time))]


def find_person_in_box(people: Sequence[Person], time: float, body: Box) -> Person | None:
    """Return the person whose face is inside `body` at `time` seconds, if there is exactly one."""
    matches = [
        person
        for person, face in list_visible_people(people, time)
        if body.left <= (face.left + face.right) / 2 <= body.right
        and body.top <= (face.top + face.bottom) / 2 <= body.bottom
    ]
    return matches[0] if len(matches) == 1 else None
