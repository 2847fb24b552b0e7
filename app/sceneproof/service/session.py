"""The use cases for one open clip."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from sceneproof.domain.causal_paths import filter_causal_links
from sceneproof.domain.clip import Clip, Span
from sceneproof.domain.explanation import (
    Explanation,
    Outcome,
    Provenance,
    Query,
    create_summary_query,
    validate_text,
)
from sceneproof.domain.library import CastMember, StepRef, Topic, TranscriptChoice
from sceneproof.domain.people import Person, add_descriptions
from sceneproof.domain.proof import Candidate, Listing, create_user_step
from sceneproof.domain.settings import Settings
from sceneproof.domain.source import Track
from sceneproof.service import prefetch, query_input
from sceneproof.service.causes import Causes, ensure_causal_graph
from sceneproof.service.corrections.editor import Editor
from sceneproof.service.library import cross_references, transcripts
from sceneproof.service.library.handle import ClipHandle
from sceneproof.service.people import People
from sceneproof.service.runtime.scheduler import TaskPriority
from sceneproof.service.task import Task
from sceneproof.service.voices import Voices
from sceneproof.service.worker import jobs
from sceneproof.store import explanations

if TYPE_CHECKING:
    from sceneproof.service.playback import FrameReader

PreviousQuestion: TypeAlias = str | Task[Explanation] | None


class ClipSession:
    """An open clip. Every result has the user's corrections applied."""

    def __init__(
        self, handle: ClipHandle, settings: Callable[[], Settings], warnings: tuple[str, ...] = ()
    ) -> None:
        self.id = handle.id
        self.warnings = warnings
        self.handle = handle
        self.causes = Causes(handle, settings)
        self.people = People(handle, settings)
        self.voices = Voices(handle, self.people)
        self.edit = Editor(handle)
        self._get_settings = settings

    @property
    def clip(self) -> Clip:
        return self.handle.get_view().clip

    @property
    def origin(self) -> str | None:
        """Where the lines came from: a file's name, a track's label or a speech model."""
        return self.handle.get_view().transcript.origin

    def cast(self) -> tuple[CastMember, ...]:
        """Return the speakers, and the people whom the user added or confirmed."""
        return self.handle.get_view().dialogue.build_cast()

    def ask(
        self,
        question: str | Query,
        options: Sequence[str] = (),
        span: Span | None = None,
        settings: Settings | None = None,
        after: PreviousQuestion = None,
        verbatim: bool = False,
    ) -> Task[Explanation]:
        """Answer `question`, choosing among any `options`, from the evidence within `span`.

        `after`, an explanation's id or an earlier task, makes it a follow-up. An unresolved
        reference raises `UnclearQuestion` unless `verbatim` is true.
        """
        query = (
            question if isinstance(question, Query) else Query(question, tuple(options), span=span)
        )
        query, effective_settings = replace(query, across=""), settings or self._get_settings()
        if isinstance(after, str):
            self.explanation(after)
        return self.handle.submit_task(
            TaskPriority.QUESTION,
            query.text,
            lambda task: self._answer_query(task, query, effective_settings, after, verbatim),
        )

    def check(
        self,
        claim: str,
        span: Span | None = None,
        settings: Settings | None = None,
        after: PreviousQuestion = None,
    ) -> Task[Explanation]:
        """Prove or refute `claim`. The other parameters are those of `ask`."""
        return self.ask(Query(claim, is_claim=True, span=span), settings=settings, after=after)

    def find(
        self, text: str, span: Span | None = None, settings: Settings | None = None
    ) -> Task[Explanation]:
        """Find every moment in `span` that says or shows `text`, as `outcome.moments`."""
        return self.ask(Query(text, span=span, listing=Listing.EVERY), settings=settings)

    def summary(self, span: Span | None = None) -> Task[Explanation]:
        """Summarize `span` or the clip. Each sentence is a child of `outcome.proof`."""
        return self.ask(create_summary_query(span))

    def suggest_questions(self, download: bool = True) -> Task[tuple[str, ...]]:
        """Write up to three questions about the dialogue. `download` installs missing models."""
        return query_input.suggest_questions(self.handle, self._get_settings(), download)

    def argue(self, text: str, answer: str | None = None) -> StepRef:
        """Start the user's argument for the claim `text`, or for `answer` to the question `text`.

        Runs no search, and returns the root step.
        """
        query = Query(
            validate_text(text, "The claim" if answer is None else "The question"),
            is_claim=answer is None,
        )
        root = create_user_step(
            query.text if answer is None else validate_text(answer, "The answer")
        )
        outcome = Outcome(query, (Candidate(root.claim, 1.0, root, by_user=True),), 0)
        snapshot = jobs.Snapshot(self.clip, self._get_settings())
        provenance = replace(
            self.handle.build_provenance(snapshot, time.monotonic()), pack="none", models=()
        )
        return self.edit.start_argument(Explanation(secrets.token_hex(5), outcome, provenance))

    def explanations(self) -> tuple[Explanation, ...]:
        """Return the stored explanations, newest first."""
        stored_explanations = self.handle.get_view().explanations
        return tuple(
            cross_references.update_staleness(self.handle.library, item)
            for item in stored_explanations.values()
        )

    def explanation(self, explanation_id: str) -> Explanation:
        """Return the explanation with `explanation_id`. Raises `InputError` if there is none."""
        return cross_references.update_staleness(
            self.handle.library, self.handle.get_view().get_explanation(explanation_id)
        )

    def run_again(self, explanation_id: str) -> Task[Explanation]:
        """Answer the query of `explanation_id` on the current evidence, as a new explanation."""
        return self.ask(self.explanation(explanation_id).outcome.query, verbatim=True)

    def delete_explanation(self, explanation_id: str) -> None:
        """Delete the explanation with `explanation_id`."""
        self.explanation(explanation_id)
        topics = Topic.EXPLANATIONS | Topic.EDITS | Topic.LIBRARY
        self.handle.write_clip(
            topics, lambda db: explanations.delete_explanation(db, explanation_id)
        )

    def index(self) -> Task[None]:
        """Find the video's shots and keyframes in the background."""

        def run_task(task: Task[None]) -> None:
            if self.clip.has_picture:
                from sceneproof.media.scan import is_scanned
                from sceneproof.media.video_source import get_clip_cache_directory

                self.handle.require_video()
                if not is_scanned(get_clip_cache_directory(self.id, self.handle.engine.cache_dir)):
                    self.handle.engine.run_job(task, jobs.scan_video, replace(self.clip, lines=()))

        return self.handle.submit_task(TaskPriority.INDEX, "Indexing the video", run_task)

    def prepare_frames(self) -> Task[None]:
        """Build the rest of the index, whenever the models are idle."""
        return prefetch.build_index(self.handle, self._get_settings())

    def prepare_dialogue(self) -> Task[None]:
        """Let the language model read the dialogue in the background, ahead of a question."""
        return prefetch.preload_dialogue(self.handle, self._get_settings())

    def transcripts(self) -> tuple[TranscriptChoice, ...]:
        """Return the stored transcripts, the files beside the video, and its subtitle tracks."""
        return transcripts.list_choices(self.handle)

    def use_transcript(self, key: str) -> None:
        """Switch to the transcript with `key`, from `transcripts`."""
        self.warnings = transcripts.select_choice(self.handle, key)

    def load_subtitles(self, path: Path | str) -> None:
        """Switch to the subtitle or transcript file at `path`."""
        self.use_transcript(f"file:{path}")

    def transcribe(
        self,
        translate: bool = False,
        remember: bool = True,
        terms: Sequence[str] = (),
        model: str | None = None,
        language: str | None = None,
    ) -> Task[Clip]:
        """If `remember`, the clip opens with this version from now on.

        `model` is one of `Packs.speech_models`, and is downloaded on its first use.
        `language` is the ISO 639 code of the speech, such as `de`. None detects it.
        """
        terms = [terms] if isinstance(terms, str) else terms

        def run_task(task: Task[Clip]) -> Clip:
            overrides = translate or bool(terms or model or language) or not self.needs_transcript
            self.handle.transcribe_audio(
                task, translate, remember and overrides, terms, model, language
            )
            return self.clip

        return self.handle.submit_task(
            TaskPriority.QUESTION, "Translating" if translate else "Transcribing", run_task
        )

    def align(self) -> Task[Clip]:
        """Give untimed lines the times at which they are said."""

        def run_task(task: Task[Clip]) -> Clip:
            self.handle.align_transcript(task)
            return self.clip

        return self.handle.submit_task(TaskPriority.QUESTION, "Aligning the transcript", run_task)

    @property
    def needs_alignment(self) -> bool:
        return self.handle.needs_alignment()

    @property
    def needs_transcript(self) -> bool:
        return self.handle.needs_transcript()

    @property
    def needs_translation(self) -> bool:
        return self.clip.language not in (None, "English")

    def video_problem(self) -> str | None:
        """Return why the video cannot be played, or None if it can."""
        return self.handle.video_problem()

    def frames(self) -> "FrameReader":
        """Return a new reader of the frames that the models see. The caller closes it."""
        return self.handle.open_frame_reader()

    def waveform(self) -> Iterator[bytes]:
        """Yield one chunk for each second, with `PEAKS_PER_SECOND` levels from 0 to 255."""
        from sceneproof.service.waveform import read_levels

        return read_levels(self.handle)

    def audio(
        self, start: float = 0, speed: float = 1, track: int | None = None
    ) -> Iterator[bytes]:
        """Yield 48 kHz 16-bit stereo chunks of `track` from `start` seconds, at the rate
        `speed`.
        """
        from sceneproof.media.audio import read_playback_chunks

        return read_playback_chunks(self.handle.require_video(), start, speed, track)

    def audio_tracks(self) -> tuple[Track, ...]:
        """Return the recording's audio tracks, or none if it cannot be played."""
        from sceneproof.media.container import list_tracks

        if self.video_problem():
            return ()
        return tuple(
            track for track in list_tracks(self.handle.require_video()) if track.kind == "audio"
        )

    def _get_previous_outcome(self, after: PreviousQuestion) -> Outcome | None:
        if isinstance(after, Task):  # Queries run sequentially, so the previous task is complete.
            after = None if after.error else after.result().id
        return None if after is None else self.explanation(after).outcome

    def _answer_query(
        self,
        task: Task[Explanation],
        query: Query,
        settings: Settings,
        after: PreviousQuestion,
        verbatim: bool,
    ) -> Explanation:
        handle = self.handle
        snapshot, start_time = handle.prepare_snapshot(task, settings, query), time.monotonic()
        analysis, scope = handle.get_view().transcript.analysis, None
        has_whole_graph = analysis and not analysis.graph.partial
        needs_graph = query.listing is Listing.SUMMARY and not has_whole_graph
        if not needs_graph:
            previous = None if verbatim else self._get_previous_outcome(after)
            outcome, scope = handle.engine.run_job(
                task, jobs.answer_typed_query, snapshot, query, previous, verbatim
            )
            if _assumes_untracked_identity(outcome) and handle.find_needed_people(task, settings):
                snapshot = handle.build_snapshot(settings)
                outcome = handle.engine.run_job(task, jobs.answer_query, snapshot, outcome.query)
            query = outcome.query
            needs_graph = outcome.proof.listing is Listing.SUMMARY and not has_whole_graph
        if needs_graph or scope:
            graph = ensure_causal_graph(handle, task, settings, scope=scope)
            if needs_graph or filter_causal_links(graph):
                snapshot = replace(snapshot, graph=graph)
                outcome = handle.engine.run_job(task, jobs.answer_query, snapshot, query)
        outcome = _describe_answers(outcome, snapshot.people)
        return self._store_explanation(outcome, handle.build_provenance(snapshot, start_time))

    def _store_explanation(self, outcome: Outcome, provenance: Provenance) -> Explanation:
        result = Explanation(secrets.token_hex(5), outcome, provenance)
        topics = Topic.EXPLANATIONS | Topic.LIBRARY
        self.handle.write_clip(topics, lambda db: explanations.save_explanation(db, result))
        return self.explanation(result.id)


def _assumes_untracked_identity(outcome: Outcome) -> bool:
    """Return whether the proof takes whoever is in a frame for a named person."""
    return any(item.name and item.time is not None for item in outcome.proof.assumes)


def _describe_answers(outcome: Outcome, people: Sequence[Person]) -> Outcome:
    """Add descriptions to the labels in answers that the user did not write."""
    if outcome.query.is_claim or outcome.query.options:
        return outcome
    candidates = (
        replace(item, text=add_descriptions(item.text, people)) for item in outcome.candidates
    )
    return replace(outcome, candidates=tuple(candidates))
