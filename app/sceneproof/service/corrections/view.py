"""The state of a clip with the user's corrections applied."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from sceneproof.domain.causal import CausalGraph, Event, Link
from sceneproof.domain.clip import Clip, Line
from sceneproof.domain.correction import (
    AnswerCorrection,
    CorrectedOutcome,
    Correction,
    EventCorrection,
    LineCorrection,
    LinkCorrection,
    ProofCorrection,
    ReworkCorrection,
    SpliceCorrection,
    StepCorrection,
    TimingCorrection,
    TrackCorrection,
    VoiceCorrection,
    VoiceNameCorrection,
)
from sceneproof.domain.errors import InputError
from sceneproof.domain.explanation import Explanation, Outcome
from sceneproof.domain.library import Edit
from sceneproof.domain.people import Person, find_labels
from sceneproof.domain.people_survey import PeopleSurvey
from sceneproof.domain.proof import Assumption, Comment, Evidence
from sceneproof.domain.records import Records, Transcript
from sceneproof.domain.revisions import get_base_revision
from sceneproof.service.corrections.comments import CommentedOutcome
from sceneproof.service.corrections.dialogue import (
    CorrectedDialogue,
    correct_dialogue,
    is_speaker_assumption,
    matches_speaker,
)
from sceneproof.service.corrections.graph import correct_graph
from sceneproof.service.corrections.line_references import convert_result_to_ids, convert_to_indexes
from sceneproof.service.corrections.outcomes import OutcomeReplay
from sceneproof.service.corrections.people import build_people
from sceneproof.service.corrections.proofs import mark_named_speakers, mark_reworked_steps
from sceneproof.store.clips import ClipRow

T = TypeVar("T")


class ClipView:
    """An immutable snapshot of one clip and one of its transcripts, with corrections applied."""

    def __init__(
        self,
        row: ClipRow,
        records: Records,
        transcript: Transcript,
        survey: PeopleSurvey | None = None,
    ) -> None:
        self.row = row
        self.survey = survey or PeopleSurvey()
        self.records = records
        self.transcript = transcript
        self.dialogue = correct_dialogue(transcript, records)
        self.clip = Clip(
            id=row.id,
            title=row.title,
            lines=self.dialogue.lines,
            video=row.video,
            duration=row.duration,
            revision=self.dialogue.revision,
            language=transcript.language,
            sound_only=row.sound_only,
            digest=row.digest,
            file_signatures=row.file_signatures,
            line_ids=self.dialogue.layout.runs,
        )
        self._dialogues = {transcript.revision: self.dialogue}
        # Each explanation is corrected lazily, on first access.
        self._replays: dict[str, OutcomeReplay] = {}
        self._comments: dict[str, CommentedOutcome] = {}
        self._explanations: dict[str, Explanation] = {}

    @cached_property
    def people(self) -> tuple[Person, ...]:
        """The people, with the names that the clip proposes for them."""
        return build_people(self.clip, self.dialogue, self.survey, self.next_person_number)

    @property
    def next_person_number(self) -> int:
        """A number that no model and no correction has given to a person."""
        return max(
            [self.dialogue.next_voice_number, *(key + 1 for key in self.survey.descriptions)]
        )

    @cached_property
    def graph(self) -> CausalGraph | None:
        """The corrected causal graph, or None if there is no analysis and no event of the
        user's.
        """
        return correct_graph(self.transcript, self.records, self.clip.lines, self.spliced_dialogues)

    @cached_property
    def spliced_dialogues(self) -> dict[str, CorrectedDialogue]:
        """By revision, the dialogue of each transcript whose line indexes have ever moved."""
        records = self.records
        provenances = [explanation.provenance for explanation in records.explanations]
        if (analysis := self.transcript.analysis) and analysis.provenance:
            provenances.append(analysis.provenance)
        revisions = {get_base_revision(item.revision) for item in provenances if item.line_ids}
        revisions.update(
            correction.target[0]
            for correction in records.iter_active_corrections()
            if isinstance(correction, SpliceCorrection)
        )
        return {
            transcript.revision: self.get_dialogue(transcript)
            for transcript in records.transcripts
            if transcript.revision in revisions
        }

    def get_dialogue(self, transcript: Transcript) -> CorrectedDialogue:
        """Return the corrected dialogue of `transcript`, which is any of the clip's."""
        if transcript.revision not in self._dialogues:
            self._dialogues[transcript.revision] = correct_dialogue(transcript, self.records)
        return self._dialogues[transcript.revision]

    @cached_property
    def events(self) -> dict[str, Event]:
        """The corrected events by ID."""
        return {event.id: event for event in self.graph.events} if self.graph else {}

    @cached_property
    def links(self) -> dict[tuple[str, str], Link]:
        """The corrected links by the IDs of their cause and effect."""
        return {(link.cause, link.effect): link for link in self.graph.links} if self.graph else {}

    @cached_property
    def originals(self) -> dict[str, Explanation]:
        """The uncorrected explanations by ID, newest first. They refer to lines by ID."""
        return {
            explanation.id: convert_result_to_ids(explanation, explanation.provenance)
            for explanation in self.records.explanations
        }

    @property
    def explanations(self) -> dict[str, Explanation]:
        """The corrected explanations by ID, newest first."""
        return {key: self.get_explanation(key) for key in self.originals}

    @property
    def comments(self) -> dict[str, Comment]:
        """The stored comments that a step now shows, by key."""
        return dict(
            pair for key in self.originals for pair in self.get_comments(key).used_comments.items()
        )

    @property
    def outcomes(self) -> dict[str, CorrectedOutcome]:
        """The corrected outcomes that the explanations now show, by key."""
        return dict(
            pair for key in self.originals for pair in self.get_replay(key).current_outcomes.items()
        )

    def get_replay(self, explanation_id: str) -> OutcomeReplay:
        """Return the outcomes of `explanation_id` after its corrections, without display marks."""
        if explanation_id not in self.originals:
            raise InputError(f"{self.row.title} has no explanation {explanation_id!r}.")
        if explanation_id not in self._replays:
            self._replays[explanation_id] = OutcomeReplay(
                self.originals[explanation_id],
                self._proof_corrections.get(explanation_id, ()),
                self.records.outcomes,
                lambda assumption: self._is_settled(self.originals[explanation_id], assumption),
            )
        return self._replays[explanation_id]

    def get_edited_outcome(self, explanation_id: str) -> Outcome:
        """Return the outcome of `explanation_id` from which edits start, with all assumptions."""
        outcome = self.get_replay(explanation_id).edited_outcome
        return self._convert_to_indexes(explanation_id, outcome)

    def recover_outcomes(
        self, exported_explanations: Iterable[Explanation]
    ) -> dict[str, CorrectedOutcome]:
        """Return the outcomes to store so that `exported_explanations` keep their verdicts.

        A file of an earlier release has that release's verdicts, but no stored outcomes.
        """
        outcomes: dict[str, CorrectedOutcome] = {}
        for explanation in exported_explanations:
            # A tree of another shape is computed again from its corrections.
            with suppress(InputError, ValueError):
                outcomes |= self.get_replay(explanation.id).recover_outcome(explanation.outcome)
        return outcomes

    def get_comments(self, explanation_id: str) -> CommentedOutcome:
        """Return the outcome of `explanation_id` with its comments, and the requests for more."""
        if explanation_id not in self._comments:
            outcome = self.get_replay(explanation_id).final_outcome
            outcome = self._convert_to_indexes(explanation_id, outcome)
            self._comments[explanation_id] = CommentedOutcome(
                outcome, self.clip, lambda: self.links, self.records.comments
            )
        return self._comments[explanation_id]

    def get_explanation(self, explanation_id: str) -> Explanation:
        """Return the corrected explanation `explanation_id`, or raise `InputError`."""
        if explanation_id not in self._explanations:
            self._explanations[explanation_id] = self._correct_explanation(explanation_id)
        return self._explanations[explanation_id]

    def get_line(self, index: int) -> Line:
        """Return the corrected line at `index`, or raise `InputError`."""
        if not 0 <= index < len(self.clip.lines):
            raise InputError(f"{self.row.title} has no line {index}.")
        return self.clip.lines[index]

    def get_event(self, event_id: str) -> Event:
        """Return the corrected event `event_id`, or raise `InputError`."""
        if event_id not in self.events:
            raise InputError(f"{self.row.title} has no event {event_id!r}.")
        return self.events[event_id]

    def uses_current_transcript(self, explanation: Explanation) -> bool:
        """Return whether `explanation` was made from this view's transcript."""
        return get_base_revision(explanation.provenance.revision) == self.transcript.revision

    def list_edits(self) -> tuple[Edit, ...]:
        """List the edits in force, oldest first, each with whether it still applies."""
        return tuple(
            Edit(edit.label, edit.created, any(map(self._is_applicable, edit.corrections)))
            for edit in self.records.edits
            if not edit.undone
        )

    @cached_property
    def _proof_corrections(self) -> dict[str, list[tuple[str, ProofCorrection]]]:
        """By explanation ID, the corrections in force, each with the time of its edit."""
        groups = defaultdict(list)
        for edit in self.records.edits:
            for correction in edit.corrections:
                if not edit.undone and isinstance(correction, ProofCorrection):
                    groups[correction.target.explanation].append((edit.created, correction))
        return groups

    def _convert_to_indexes(self, explanation_id: str, value: T) -> T:
        """Return `value`, a part of `explanation_id`, with present indexes for its line IDs."""
        original, corrections = self.originals[explanation_id], self._proof_corrections
        proofs = [candidate.proof for candidate in original.outcome.candidates]
        proofs += filter(None, (change.after for _, change in corrections.get(explanation_id, ())))
        citations = (evidence for proof in proofs for evidence in proof.all_evidence)
        revision = get_base_revision(original.provenance.revision)
        return convert_to_indexes(value, revision, self.spliced_dialogues, citations)

    def _correct_explanation(self, explanation_id: str) -> Explanation:
        replay, original = self.get_replay(explanation_id), self.originals[explanation_id]
        outcome = self.get_comments(explanation_id).outcome
        same_dialogue, is_proved = (
            self.uses_current_transcript(original),
            outcome.proof.verdict.holds,
        )
        settled_assumptions = self._convert_to_indexes(explanation_id, tuple(replay.settled))
        named_indexes = {
            index
            for assumption in map(self._resolve_label, settled_assumptions)
            if is_speaker_assumption(assumption)
            for index in assumption.lines
        }
        # The other candidates' evidence counts too, unless the answer holds without it.
        proofs = (
            [outcome.proof] if is_proved else [candidate.proof for candidate in outcome.candidates]
        )
        stale = not (same_dialogue or is_proved) or any(
            self.has_changed(evidence, named_indexes)
            for proof in proofs
            for evidence in proof.all_evidence
        )
        if same_dialogue:
            outcome = mark_named_speakers(outcome, self.clip.lines, named_indexes)
        outcome = mark_reworked_steps(outcome, replay.applied_corrections)
        dialogue = self.spliced_dialogues.get(get_base_revision(original.provenance.revision))
        provenance = replace(original.provenance, line_ids=dialogue.layout.runs if dialogue else ())
        return replace(original, outcome=outcome, provenance=provenance, stale=stale)

    def _is_settled(self, explanation: Explanation, assumption: Assumption) -> bool:
        if assumption.lines and not self.uses_current_transcript(explanation):
            return False
        if assumption.link:
            link = self.links.get(assumption.link)
            return bool(link and link.by_user and link.causal)
        if is_speaker_assumption(speaker_assumption := self._resolve_label(assumption)):
            assumption = self._convert_to_indexes(explanation.id, speaker_assumption)
            return bool(assumption.lines) and matches_speaker(assumption, self.clip.lines)
        return assumption in self.dialogue.confirmed_assumptions

    def _resolve_label(self, assumption: Assumption) -> Assumption:
        """Return `assumption`, with the name of the person whose label it gives to some lines."""
        if assumption.name or not (assumption.lines and (labels := find_labels(assumption.text))):
            return assumption
        return replace(assumption, name=self.dialogue.voice_names.get(labels[0]))

    def has_changed(self, evidence: Evidence, settled_indexes: Collection[int] = ()) -> bool:
        """Return whether the line or link that `evidence` cites has changed since.

        `settled_indexes` are the lines whose speaker is now the one that the proof assumed.
        """
        if evidence.clip:
            return False
        if evidence.link:
            link = self.links.get(evidence.link)
            if not self.graph or not link:
                return True
            events = self.events[link.cause], self.events[link.effect]
            times = min(event.start for event in events), max(event.end for event in events)
            return evidence.revision != self.graph.revision and (
                not link.causal
                or (evidence.by_user and not link.by_user)
                or any(event.by_user and event.text not in evidence.text for event in events)
                or (evidence.start, evidence.end) not in (times, (None, None))
            )
        if evidence.line is None or evidence.revision == self.clip.revision:
            return evidence.is_deleted
        if not 0 <= evidence.line < len(self.clip.lines):
            return True
        line = self.clip.lines[evidence.line]
        return (line.text, line.start, line.end) != (
            evidence.text,
            evidence.start,
            evidence.end,
        ) or (_has_other_speaker(line, evidence) and evidence.line not in settled_indexes)

    def _is_applicable(self, correction: Correction) -> bool:
        match correction:
            case (
                LineCorrection((revision, _))
                | SpliceCorrection((revision, _))
                | VoiceCorrection((revision, _))
                | VoiceNameCorrection((revision, _))
                | TrackCorrection((revision, _))
                | TimingCorrection(revision)
            ):
                return revision == self.transcript.revision
            case StepCorrection(ref) | ReworkCorrection(ref) | AnswerCorrection(ref):
                return (
                    ref.explanation in self.originals
                    and correction in self.get_replay(ref.explanation).applied_corrections
                )
            case EventCorrection(event_id, before, None):
                analysis = self.transcript.analysis
                model_events = analysis.graph.events if analysis else ()
                return bool(before and before.by_user) or any(
                    event.id == event_id for event in model_events
                )
            case LinkCorrection(pair):
                return self.events.keys() >= set(pair)
        return True


def _has_other_speaker(line: Line, evidence: Evidence) -> bool:
    """Return whether the speaker differs, or was explicit and is now only inferred from a voice."""
    return line.speaker != evidence.speaker or line.named == "voice" != evidence.named
