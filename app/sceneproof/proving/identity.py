"""The assumptions under which cited lines are about the people that a claim names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches

from sceneproof.domain.clip import Line, format_timecode
from sceneproof.domain.people import find_labels, remove_labels
from sceneproof.domain.proof import Assumption
from sceneproof.proving.context import SearchContext
from sceneproof.proving.goal import Passage
from sceneproof.proving.options import BINARY_DECISION_THRESHOLD, DIALOGUE, IDENTITY
from sceneproof.reasoning.lexical import extract_names, extract_stems
from sceneproof.reasoning.turns import Turn


def correct_names(context: SearchContext, claim: str) -> tuple[str, tuple[Assumption, ...]]:
    """Return `claim` with the clip's spelling of its names, and an assumption for each change."""
    passages, assumptions = context.passages, []
    for person in context.people:
        if name := person.name or person.suggested_name:
            claim = re.sub(
                rf"\b{person.label}\b", name.replace("\\", r"\\"), claim, flags=re.IGNORECASE
            )
    for name in extract_names(remove_labels(claim)):
        if any(extract_stems(name) & stems for stems in passages.turn_stems):
            continue
        for match in get_close_matches(
            name.lower(), passages.people, 1, IDENTITY.min_spelling_similarity
        ):
            claim = re.sub(rf"\b{re.escape(name)}\b", match.title(), claim)
            assumptions.append(Assumption(f"“{name}” stands for {match.title()}."))
    return claim, tuple(assumptions)


def find_missing_names(context: SearchContext, claim: str, passage: Passage) -> list[str]:
    """Return the names in `claim` that `passage` lacks; the NLI model matches them to anyone."""
    stems = context.passages.get_stems(passage)
    names = extract_names(remove_labels(claim), context.passages.people)
    voices = {context.passages.turns[index].voice for index in passage}
    return [
        *(name for name in names if extract_stems(name) and not extract_stems(name) & stems),
        *(label for label in find_labels(claim) if label not in voices),
    ]


def find_naming_turns(context: SearchContext, claim: str, turn_index: int) -> list[int]:
    """Return the nearest turn that has each name in `claim` which `turn_index` lacks."""
    passages, distance = context.passages, IDENTITY.max_turn_distance
    neighbours = passages.get_neighbours([turn_index], distance, distance)
    neighbours.sort(key=lambda index: abs(index - turn_index))
    matches = (
        [
            index
            for index in neighbours
            if name == passages.turns[index].voice
            or extract_stems(remove_labels(name)) & passages.turn_stems[index]
        ]
        for name in find_missing_names(context, claim, (turn_index,))
    )
    return [indexes[0] for indexes in matches if indexes]


def build_speaker_assumptions(
    context: SearchContext, claim: str, passage: Passage
) -> tuple[Assumption, ...]:
    """Return an assumption for each inferred speaker in `passage` on which `claim` depends."""
    claim = correct_names(context, claim)[0]
    cited_turns, lines = [context.passages.turns[index] for index in passage], context.clip.lines
    assumptions = [
        Assumption(
            f"{label} speaks {_locate_lines(lines, indexes)}, going by voice or lips.",
            lines=indexes,
            doubt=IDENTITY.voice_error_rate,
        )
        for label in dict.fromkeys(find_labels(claim))
        if (
            indexes := tuple(
                index for turn in cited_turns if turn.voice == label for index in turn.lines
            )
        )
    ]
    claim_stems = extract_stems(claim)
    turns = [
        turn for turn in cited_turns if extract_stems(turn.inferred_speaker or "") & claim_stems
    ]
    speakers = [(turn, turn.inferred_speaker or "") for turn in turns]
    if not _depends_on_speakers(speakers, context, claim, passage):
        return tuple(assumptions)
    proposed_people = {person.label: person for person in context.people if person.suggested_name}
    proposed_lines: defaultdict[str, list[int]] = defaultdict(list)
    for turn in turns:
        if turn.by_voice and turn.voice and turn.voice in proposed_people:
            proposed_lines[turn.voice].extend(turn.lines)
            continue
        text = f"{turn.inferred_speaker} speaks {_locate_lines(lines, turn.lines[:1])}"
        error_rate = (
            IDENTITY.voice_error_rate if turn.by_voice else IDENTITY.inferred_speaker_error_rate
        )
        text += ", going by its voice." if turn.by_voice else "."
        assumptions.append(Assumption(text, turn.inferred_speaker, turn.lines, doubt=error_rate))
    for label, line_indexes in proposed_lines.items():
        proposal, indexes = proposed_people[label].proposal, tuple(dict.fromkeys(line_indexes))
        assert proposal
        text = (
            f"{proposal.name} is {label}, who speaks {_locate_lines(lines, indexes)} "
            f"and {proposal.reason}."
        )
        assumptions.append(
            Assumption(text, proposal.name, indexes, doubt=IDENTITY.proposed_name_error_rate)
        )
    return tuple(assumptions)


def _locate_lines(lines: Sequence[Line], indexes: Sequence[int]) -> str:
    """Return a phrase for the lines at `indexes`, such as "the line at 0:12"."""
    start = lines[indexes[0]].start
    if start is None:
        return f"line {indexes[0] + 1}"
    return f"{'the lines from' if len(indexes) > 1 else 'the line at'} {format_timecode(start)}"


def find_excluded_speaker(context: SearchContext, claim: str, passage: Passage) -> str | None:
    """Return a person whom `claim` needs to speak in `passage`, but whom the voice rules out."""
    turns = [context.passages.turns[index] for index in passage]
    for label in find_labels(claim):
        # The NLI model may confuse two labels. If the claim follows once the label is put on the
        # other people's turns, it is their words that give it.
        other_turns = [f"{label}: {turn.text}" for turn in turns if turn.voice != label]
        if other_turns and (
            context.verifier.score_entailment("\n".join(other_turns), claim)
            > BINARY_DECISION_THRESHOLD
        ):
            return label
    speakers = [
        (turn, name)
        for turn in turns
        for name in turn.excluded_speakers
        if extract_stems(name) & extract_stems(claim)
    ]
    return speakers[0][1] if _depends_on_speakers(speakers, context, claim, passage) else None


def _depends_on_speakers(
    speakers: Sequence[tuple[Turn, str]], context: SearchContext, claim: str, passage: Passage
) -> bool:
    """Return whether `claim` needs a turn of `passage` to be spoken by its name in `speakers`.

    Such turns are left out, not just unlabelled: the NLI model takes a name in a neighbouring line
    for their speaker's. A turn that itself contains the name stays.
    """
    if not speakers:
        return False
    omitted_turns = {
        turn for turn, name in speakers if not extract_stems(name) & extract_stems(turn.text)
    }
    remaining_turns = [
        index for index in passage if context.passages.turns[index] not in omitted_turns
    ]
    text = context.passages.format_turns(remaining_turns, infer_speakers=False)
    return (
        not all(extract_stems(name) & extract_stems(text) for _, name in speakers)
        or context.verifier.score_entailment(text, claim) <= DIALOGUE.min_conclusive_entailment
    )
