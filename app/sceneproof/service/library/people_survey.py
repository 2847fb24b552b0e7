"""Deciding when a clip's people must be found, and storing them under stable numbers."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from sqlite_utils import Database

from sceneproof.domain.clip import Span
from sceneproof.domain.library import Change
from sceneproof.domain.people import format_person_label
from sceneproof.domain.people_survey import PeopleSurvey, SurveyLevel
from sceneproof.domain.settings import Settings
from sceneproof.domain.voices import HeardLine
from sceneproof.service.corrections.view import ClipView
from sceneproof.service.library.access import CLIP_CONTENT_TOPICS, Library
from sceneproof.service.runtime.engine import Engine
from sceneproof.service.task import Task
from sceneproof.service.worker import people_jobs
from sceneproof.service.worker.people_jobs import FoundPerson, SurveyRequest, SurveyResult
from sceneproof.store import people, voices


@dataclass(frozen=True)
class Surveyor:
    """Finds the people of the clip that `get_view` returns."""

    library: Library
    engine: Engine
    get_view: Callable[[], ClipView]

    def build_request(
        self, settings: Settings, minutes: frozenset[int] | None = None
    ) -> SurveyRequest | None:
        """Return what must be surveyed to cover `minutes` or the whole clip, or None if nothing.

        A survey only grows: the request includes the minutes and the level of the stored one.
        """
        view = self.get_view()
        survey, clip, heard_lines = view.survey, view.clip, view.dialogue.heard_lines
        if not (clip.video and settings.find_people and self.library.load_settings().find_people):
            return None
        if minutes is None:
            ends = [clip.duration or 0, *(line.end or 0 for line in clip.lines)]
            minutes = people_jobs.list_minutes(Span(0, max(ends)))
        level = SurveyLevel.VOICES
        if self.engine.can_provide_models(settings):
            uses_faces = clip.has_picture and settings.use_vision
            level = max(survey.level, SurveyLevel.FACES if uses_faces else SurveyLevel.NAMES)
        lines = tuple(replace(line, speaker=line.confirmed_speaker) for line in clip.lines)
        request = SurveyRequest(
            replace(clip, lines=lines),
            settings,
            level,
            minutes | survey.minutes,
            view.row.has_sound,
        )
        are_heard = all(
            index in heard_lines and line.span == heard_lines[index].span
            for index, line in request.lines.items()
        )
        if not minutes or (are_heard and minutes <= survey.minutes and level <= survey.level):
            return None
        has_voices = any(entry.voice for entry in heard_lines.values())
        if are_heard and has_voices and not self._load_voice_model(view):
            # Voices from microphones or an import are better than, or must outlive, an estimate.
            numbers = {index: entry.voice for index, entry in heard_lines.items()}
            lines = tuple(
                replace(line, speaker=format_person_label(number) if number else None)
                for index, line in enumerate(lines)
                for number in [numbers.get(index)]
            )
            return replace(request, clip=replace(clip, lines=lines), has_fixed_voices=True)
        return request

    def update_survey(
        self, task: Task[Any], settings: Settings, minutes: frozenset[int] | None = None
    ) -> None:
        """Survey `minutes` or the whole clip as part of `task`, unless that has been done."""
        if not (request := self.build_request(settings, minutes)):
            return
        view = self.get_view()
        result = self.engine.run_job(task, people_jobs.survey_people, request)
        with self.engine.acquire_lock(task, f"people of {view.row.id}", "Waiting for the people"):
            # Another task or the user may have changed the lines or the setting meanwhile.
            current_view = self.get_view()
            if (
                self.build_request(settings, minutes)
                and current_view.survey.minutes <= request.minutes
                and _get_line_keys(view) == _get_line_keys(current_view)
            ):
                self._store_result(current_view, request, result)

    def _load_voice_model(self, view: ClipView) -> str:
        with self.library.file.begin_read() as db:
            return voices.load_model_name(db, view.row.id, view.transcript.revision)

    def _store_result(self, view: ClipView, request: SurveyRequest, result: SurveyResult) -> None:
        numbered_people = dict(
            zip(_assign_numbers(view, result.people), result.people, strict=True)
        )
        survey = PeopleSurvey(
            request.level,
            request.minutes,
            tuple(
                replace(track, person=number)
                for number, person in numbered_people.items()
                for track in person.tracks
            ),
            {number: person.description for number, person in numbered_people.items()},
            result.mentions,
        )
        numbers = {
            line: number for number, person in numbered_people.items() for line in person.lines
        }
        line_ids, key = view.dialogue.layout.ids, (view.row.id, view.transcript.revision)
        entries = [
            HeardLine(line_ids[index], span.start, span.end, numbers.get(index))
            for index, line in request.lines.items()
            if (span := line.span)
        ]
        embeddings = {line_ids[index]: vector for index, vector in result.embeddings.items()}

        def write_survey(db: Database) -> None:
            people.save_survey(db, *key, survey)
            if not request.has_fixed_voices:
                voices.save_voices(db, *key, entries, result.voice_model, embeddings)

        self.library.write_clip(Change(CLIP_CONTENT_TOPICS, view.row.id), write_survey)


def _get_line_keys(view: ClipView) -> tuple[object, ...]:
    return view.transcript.revision, [line.span for line in view.clip.lines]


def _assign_numbers(view: ClipView, found_people: Sequence[FoundPerson]) -> list[int]:
    """Return a number for each of `found_people`.

    A person keeps their number across surveys, since corrections refer to it.
    """
    previous_numbers: dict[int | str, int | None] = {
        **{item.track.key: item.person for item in view.survey.tracks},
        **{index: entry.voice for index, entry in view.dialogue.heard_lines.items()},
    }
    # Members that no earlier survey covered say nothing about who a person was.
    known_members = [
        [
            previous_numbers[key]
            for key in (person.lines or [item.track.key for item in person.tracks])
            if key in previous_numbers
        ]
        for person in found_people
    ]
    overlap_counts = Counter(
        (position, number)
        for position, members in enumerate(known_members)
        for number in members
        if number
    )
    numbers: dict[int, int] = {}
    for (position, number), overlap_count in overlap_counts.most_common():
        # A name must not pass to a group that is mostly other lines.
        is_majority = 2 * overlap_count >= len(known_members[position])
        if is_majority and position not in numbers and number not in numbers.values():
            numbers[position] = number
    unused_numbers = count(view.next_person_number)
    return [numbers.get(position) or next(unused_numbers) for position in range(len(found_people))]
