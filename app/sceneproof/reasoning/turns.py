"""Joining lines into turns, each with a labelled or an inferred speaker."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from sceneproof.domain.clip import Line
from sceneproof.domain.people import Person
from sceneproof.domain.proof import Assumption
from sceneproof.reasoning.lexical import may_be_name, split_words

# These match punctuation and capitals only.
_VOCATIVE = re.compile(r", ([A-Z][a-z]+)(?=[.!?,;]|$)|\b([A-Z][a-z]+),")
_MID_SENTENCE_CAPITAL = re.compile(r"[a-z,] ([A-Z][a-z]+)")
_SENTENCE_END = re.compile(r"(?<!\.\.)[.!?♪][\"”')\]]*$")
_INTERRUPTION_MARKS = ("...", "…", "-", "—")

_MAX_TURN_LINES = 4  # Bounds a turn in a transcript without punctuation.
_MAX_TURN_LENGTH, _CHUNK_LENGTH = 700, 350  # Characters. A longer turn is split into chunks.
_MAX_PAUSE_SECONDS = 6.0  # After a longer pause, a line may belong to another conversation.


@dataclass(frozen=True, slots=True)
class Turn:
    """Consecutive lines that form whole sentences of one speaker."""

    lines: tuple[int, ...]
    text: str
    speaker: str | None = None  # Labelled or confirmed.
    inferred_speaker: str | None = None  # Set only where there is no `speaker`.
    addressee: str | None = None
    sound: bool = False
    voice: str | None = None
    by_voice: bool = False  # `inferred_speaker` is the name of `voice`.
    excluded_speakers: tuple[str, ...] = ()  # Candidates that `voice` rules out.


def build_turns(
    lines: Sequence[Line], cast: Sequence[Assumption] = (), people: Sequence[Person] = ()
) -> list[Turn]:
    """Join `lines` into turns.

    `cast` holds the speakers that the user has confirmed, and `people` the proposed names.
    """
    confirmed_speakers = {
        index: person.name for person in cast if person.name for index in person.lines
    }
    turns: list[Turn] = []
    for index, line in enumerate(lines):
        speaker = line.confirmed_speaker or confirmed_speakers.get(index)
        previous_turn = turns[-1] if turns and _continues_sentence(lines[index - 1], line) else None
        if previous_turn and not speaker and _changes_voice(previous_turn, line, lines):
            previous_turn = None
        if (
            previous_turn
            and speaker in (None, previous_turn.speaker)
            and len(previous_turn.lines) < _MAX_TURN_LINES
        ):
            text = f"{previous_turn.text.removesuffix('...')} {line.text.removeprefix('...')}"
            turns[-1] = replace(previous_turn, lines=(*previous_turn.lines, index), text=text)
        else:
            turns.append(Turn((index,), line.text, speaker, sound=line.sound))
    turns = [replace(turn, voice=_get_voice(turn, lines)) for turn in turns]
    turns = [replace(turn, text=chunk) for turn in turns for chunk in _split_chunks(turn.text)]
    # Every sentence opens with a capital, so a name must also occur in another position.
    names = {name for turn in turns for name in _MID_SENTENCE_CAPITAL.findall(turn.text)}
    speakers = {line.speaker for line in lines} | {turn.speaker for turn in turns}
    names.update(*(split_words(speaker or "") for speaker in speakers))
    turns = [replace(turn, addressee=_find_addressee(turn.text, names)) for turn in turns]
    voices = _VoiceIndex(turns, lines, people)
    return [_infer_speaker(turns, index, lines, voices) for index in range(len(turns))]


class _VoiceIndex:
    """The name and the addressees of each voice."""

    def __init__(
        self, turns: Sequence[Turn], lines: Sequence[Line], people: Sequence[Person]
    ) -> None:
        self._tracked_voices = {person.label for person in people if person.tracks}
        speakers: defaultdict[str, set[str]] = defaultdict(set)
        self._addressees: defaultdict[str | None, set[str | None]] = defaultdict(set)
        for turn in turns:
            self._addressees[turn.voice].add(turn.addressee)
            if turn.voice and turn.speaker:
                speakers[turn.voice].add(turn.speaker)
        # A voice with two labelled speakers has no name, unless the user gave it one.
        self.names = {person.label: name for person in people if (name := person.suggested_name)}
        self.names |= {voice: min(names) for voice, names in speakers.items() if len(names) == 1}
        self.names |= {
            line.voice: line.speaker
            for line in lines
            if line.voice and line.speaker and not line.confirmed_speaker
        }

    def allows_name(self, voice: str | None, name: str) -> bool:
        """Return false if `voice` addresses `name`, or if `name` already has a voice.

        A person with a face gets a name only by a proposal, which also weighs who is present.
        """
        if voice in self._tracked_voices:
            return False
        excluded_names = (*self._addressees[voice], *self.names.values()) if voice else ()
        return not any(
            excluded_name and _is_same_name(name, excluded_name) for excluded_name in excluded_names
        )


def _is_same_name(first: str, second: str) -> bool:
    """Match "Celia" with "Celia Reyes"."""
    first_words, second_words = (set(name.casefold().split()) for name in (first, second))
    return first_words <= second_words or second_words <= first_words


def _get_voice(turn: Turn, lines: Sequence[Line]) -> str | None:
    voices = {lines[index].voice for index in turn.lines} - {None}
    return voices.pop() if len(voices) == 1 else None


def _changes_voice(previous: Turn, line: Line, lines: Sequence[Line]) -> bool:
    """Keep an unfinished sentence from passing its speaker's name to another voice."""
    voice = _get_voice(previous, lines)
    if previous.text.endswith(_INTERRUPTION_MARKS) and not line.starts_mid_sentence:
        return voice != line.voice  # An unassigned line must not take its neighbour's voice.
    is_named = (
        previous.speaker or line.speaker or any(lines[index].speaker for index in previous.lines)
    )
    return bool(
        (is_named or not line.starts_mid_sentence) and voice and line.voice and voice != line.voice
    )


def _split_chunks(text: str) -> list[str]:
    if len(text) <= _MAX_TURN_LENGTH:
        return [text]
    chunks = [""]
    for sentence in re.split(r"(?<=[.!?]) ", text):
        for part in textwrap.wrap(sentence, _MAX_TURN_LENGTH):
            if chunks[-1] and len(chunks[-1]) + len(part) > _CHUNK_LENGTH:
                chunks.append("")
            chunks[-1] = f"{chunks[-1]} {part}".lstrip()
    return chunks


def _continues_sentence(previous: Line, line: Line) -> bool:
    is_unfinished = not _SENTENCE_END.search(previous.text)
    return is_unfinished and not (previous.sound or line.sound) and _are_adjacent(previous, line)


def _are_adjacent(first: Line, second: Line) -> bool:
    return (
        first.end is None or second.start is None or second.start - first.end < _MAX_PAUSE_SECONDS
    )


def _find_addressee(text: str, names: set[str]) -> str | None:
    vocatives: list[str] = [
        trailing_name or leading_name for trailing_name, leading_name in _VOCATIVE.findall(text)
    ]
    return next((name for name in vocatives if name in names and may_be_name(name)), None)


def _infer_speaker(
    turns: Sequence[Turn], index: int, lines: Sequence[Line], voices: _VoiceIndex
) -> Turn:
    """Prefer the voice's name, then a neighbour's addressee, then the previous speaker."""
    turn = turns[index]
    if turn.speaker or turn.sound:
        return turn
    if name := voices.names.get(turn.voice or ""):
        if turn.addressee and _is_same_name(name, turn.addressee):
            return replace(turn, excluded_speakers=(name,))
        return replace(turn, inferred_speaker=name, by_voice=True)
    neighbours = [
        first_turn if second_turn is turn else second_turn
        for first_turn, second_turn in pairwise(turns[max(0, index - 1) : index + 2])
        if _are_adjacent(lines[first_turn.lines[-1]], lines[second_turn.lines[0]])
    ]
    hints = [neighbour.addressee for neighbour in neighbours]
    hints += [neighbour.speaker for neighbour in neighbours if neighbour.lines < turn.lines]
    candidates = tuple(name for name in hints if name and name != turn.addressee)
    speaker = next((name for name in candidates if voices.allows_name(turn.voice, name)), None)
    return replace(turn, inferred_speaker=speaker, excluded_speakers=() if speaker else candidates)
