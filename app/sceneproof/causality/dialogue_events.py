"""Events from dialogue: the reasoner writes them for a whole beat, and the prover checks each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from textwrap import shorten

from sceneproof.causality.context import AnalysisContext
from sceneproof.causality.options import DIALOGUE_EVENTS
from sceneproof.domain.causal import UNKNOWN_SPEAKER, Event, Link, compute_event_id
from sceneproof.domain.clip import Clip, Span
from sceneproof.domain.formatting import describe_evidence, format_origin_tags
from sceneproof.domain.job import Job, Progress
from sceneproof.domain.people import find_labels, remove_labels
from sceneproof.domain.proof import Step, Verdict, create_line_evidence
from sceneproof.reasoning.lexical import extract_stems, format_sentence, split_words
from sceneproof.reasoning.story_reasoner import Reason, create_story_reasoner
from sceneproof.reasoning.turns import Turn


@dataclass(frozen=True, slots=True)
class TimedTurn:
    """The turn at `index` of the prover's turns, with its span."""

    index: int
    turn: Turn
    span: Span


def list_timed_turns(clip: Clip, turns: Sequence[Turn], is_timed: bool) -> list[TimedTurn]:
    """Return the `turns` that have a span: in seconds, or in line indexes unless `is_timed`."""
    timed_turns = []
    for index, turn in enumerate(turns):
        spans = [span for line in turn.lines if (span := clip.lines[line].span)]
        if not is_timed:
            timed_turns.append(TimedTurn(index, turn, Span(turn.lines[0], turn.lines[-1] + 1)))
        elif spans:
            end = max(span.end for span in spans)
            timed_turns.append(TimedTurn(index, turn, Span(spans[0].start, end)))
    return timed_turns


def split_beats(turns: Sequence[TimedTurn]) -> list[Sequence[TimedTurn]]:
    """Halve `turns` at the longest pause near the middle, until each part fits in a prompt."""
    length = sum(len(item.turn.text) + DIALOGUE_EVENTS.speaker_length for item in turns)
    is_short = length <= DIALOGUE_EVENTS.max_beat_length
    if (is_short and len(turns) <= DIALOGUE_EVENTS.max_beat_turns) or len(turns) < 2:
        return [turns] if turns else []
    middle = len(turns) // 2
    boundary = max(
        range(max(len(turns) // 3, 1), len(turns) * 2 // 3 + 1),
        key=lambda index: (
            turns[index].span.start - turns[index - 1].span.end,
            -abs(index - middle),
        ),
    )
    return split_beats(turns[:boundary]) + split_beats(turns[boundary:])


class BeatExtractor:
    """Collects the `events` of `beat` beyond `known_events`, and the `links` that it states."""

    def __init__(
        self, context: AnalysisContext, beat: Sequence[TimedTurn], known_events: Sequence[Event]
    ) -> None:
        self.events, self.links = list[Event](), list[Link]()
        self._context, self._turns = context, {item.index: item for item in beat}
        lines = {line for item in beat for line in item.turn.lines}
        self._known_events = [event for event in known_events if lines.intersection(event.lines)]

    def extract_events(self, claims: Sequence[str]) -> Job[None]:
        """Fill `events` from `claims` and the reasoner, with a `Progress` after each proposal."""
        for claim in claims:
            yield from self._add_event(claim)
        if any(_is_quotable(item.turn) for item in self._turns.values()):
            yield from self._add_proposals()
        yield Progress("Checking the events")

    def _add_proposals(self) -> Job[None]:
        context, reasoner = self._context, create_story_reasoner(self._context)
        dialogue = context.prover.format_turns(list(self._turns))
        max_count = len(split_words(dialogue)) // DIALOGUE_EVENTS.words_per_event
        max_count = min(max(max_count, DIALOGUE_EVENTS.min_events), DIALOGUE_EVENTS.max_events)
        yield Progress("Reading the dialogue")
        proposals, rejected_proposals = reasoner.extract_events(dialogue, max_count), []
        for position, proposal in enumerate(proposals):
            yield Progress("Checking the events", position, len(proposals))
            if not (self._is_vacuous(proposal) or (yield from self._add_event(proposal))):
                rejected_proposals.append(proposal)
        yield Progress("Looking for stated reasons")
        for reason in reasoner.extract_reasons(dialogue):
            yield from self._add_reason(reason)
        for proposal in rejected_proposals:
            self._quote_turn(context.prover.find_closest_turn(proposal, list(self._turns)))

    def _add_event(self, text: str) -> Job[bool]:
        """Add the event `text` unless it is a duplicate, and return whether it is proved."""
        if event := (yield from self._prove_event(text)):
            self._append_event(event)
        return event is not None

    def _add_reason(self, reason: Reason) -> Job[None]:
        """Add both events only if the link is stated, since the reasoner also invents reasons."""
        cause = yield from self._prove_event(reason.cause)
        effect = (yield from self._prove_event(reason.effect)) if cause else None
        if not (cause and effect and cause.proof and effect.proof) or cause.id == effect.id:
            return
        yield Progress("Checking the reason")
        # An existing event may be reported speech, between which the NLI model finds no direction.
        if lines := self._context.prover.find_stated_reason(
            replace(cause.proof, claim=format_sentence(reason.cause)),
            replace(effect.proof, claim=format_sentence(reason.effect)),
        ):
            quotes = "; ".join(f"{line.display_text}, {describe_evidence(line)}" for line in lines)
            rationale = f"The dialogue gives the reason: {quotes}."
            self._append_event(cause)
            self._append_event(effect)
            self.links.append(Link(cause.id, effect.id, 1.0, True, rationale, stated=True))

    def _prove_event(self, text: str) -> Job[Event | None]:
        """Return the event that already says `text`, or a new one if `text` is proved."""
        claim = self._remove_guessed_labels(format_sentence(text))
        if not split_words(claim):
            return None
        if duplicate := self._find_duplicate(claim):
            return duplicate
        proof = yield from self._context.prover.prove_on_turns(claim, list(self._turns))
        return self._build_event(proof) if proof else None

    def _remove_guessed_labels(self, claim: str) -> str:
        """Among more than two speakers, keep only the subject's label.

        No line uses a label, so any other is a guess at the addressee, which the NLI model accepts.
        """
        speakers = {item.turn.voice for item in self._turns.values()} - {None}
        if len(speakers) <= 2:
            return claim
        subject = next(filter(claim.startswith, find_labels(claim)), "")
        return subject + remove_labels(claim.removeprefix(subject))

    def _append_event(self, event: Event) -> None:
        if event not in self._list_events():
            self.events.append(event)

    def _quote_turn(self, turn_index: int) -> None:
        """Quote the turn of a proposal that failed its check, unless an event already covers it."""
        turn = self._turns[turn_index].turn
        is_covered = any(turn.lines[0] in event.lines for event in self._list_events())
        if is_covered or not _is_quotable(turn):
            return
        text = shorten(turn.text, DIALOGUE_EVENTS.max_quote_length, placeholder=" …")
        claim = (
            f"We hear: [{text.strip('[]() ')}]"
            if turn.sound
            else f"{turn.speaker or UNKNOWN_SPEAKER} says: “{text}”"
        )
        evidence = tuple(create_line_evidence(self._context.clip, line) for line in turn.lines)
        proof = Step(claim, Verdict.SUPPORTED, 1.0, "It is quoted.", evidence=evidence)
        self._append_event(self._build_event(proof))

    def _build_event(self, proof: Step) -> Event:
        """Return the event of `proof`, without a distant turn that it cites only for a name."""
        cited_lines = {item.line for item in proof.evidence}
        indexes = [
            index for index, item in self._turns.items() if item.turn.lines[0] in cited_lines
        ]
        subject_indexes = [
            index for index in indexes if _is_subject(self._turns[index].turn, proof.claim)
        ]
        closest_index = self._context.prover.find_closest_turn(
            proof.claim, subject_indexes or indexes
        )
        turns = [self._turns[index] for index in indexes if abs(index - closest_index) <= 1]
        start, end = turns[0].span.start, max(item.span.end for item in turns)
        text = proof.claim + format_origin_tags(any(item.machine for item in proof.evidence))
        lines = tuple(dict.fromkeys(line for item in turns for line in item.turn.lines))
        return Event(compute_event_id(start, text), start, end, text, lines=lines, proof=proof)

    def _list_events(self) -> list[Event]:
        return [*self._known_events, *self.events]

    def _find_duplicate(self, claim: str) -> Event | None:
        """Return an event that entails `claim`, or that `claim` entails."""
        context = self._context
        for event in self._list_events():
            if event.claim == claim:
                return event
            vector, event_vector = context.index.lines.embed_texts([claim, event.claim])
            if vector @ event_vector > DIALOGUE_EVENTS.min_duplicate_cosine and any(
                context.verifier.score_entailment(*pair) > DIALOGUE_EVENTS.min_entailment
                for pair in ((event.claim, claim), (claim, event.claim))
            ):
                return event
        return None

    def _is_vacuous(self, text: str) -> bool:
        """Return whether `text`, without its speakers' names, is true of any conversation."""
        context = self._context
        for item in self._turns.values():
            if name := item.turn.speaker or item.turn.inferred_speaker:
                text = re.sub(rf"\b{re.escape(name)}\b", "someone", text)
        claim = format_sentence(remove_labels(text))
        return (
            len(extract_stems(claim)) <= DIALOGUE_EVENTS.max_vacuous_stems
            and context.verifier.score_entailment(context.prompts("any_dialogue"), claim)
            > DIALOGUE_EVENTS.min_entailment
        )


def _is_subject(turn: Turn, claim: str) -> bool:
    """Return whether `claim` begins with the name or label of the speaker of `turn`."""
    return claim.startswith(f"{turn.speaker or turn.inferred_speaker or turn.voice} ")


def _is_quotable(turn: Turn) -> bool:
    return len(extract_stems(turn.text)) >= DIALOGUE_EVENTS.min_quoted_stems
