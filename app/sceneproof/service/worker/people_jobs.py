"""The worker jobs that find a clip's people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, cast

from sceneproof.domain.clip import Clip, Line, Span
from sceneproof.domain.explanation import Query
from sceneproof.domain.job import Job, Progress
from sceneproof.domain.people import find_labels
from sceneproof.domain.people_survey import NameMention, SurveyedTrack, SurveyLevel
from sceneproof.domain.proof import Listing
from sceneproof.domain.settings import Settings
from sceneproof.service.worker.jobs import load_model_context
from sceneproof.service.worker.resources import Resources

if TYPE_CHECKING:
    from sceneproof.indexing.index import ClipIndex
    from sceneproof.indexing.people.faces import ShotPart
    from sceneproof.indexing.people.grouping import PersonGroup
    from sceneproof.inference.roles import Floats

_MAX_WHOLE_CLIP_MINUTES = 4  # A query about a longer clip waits only for the relevant minutes.
_RELEVANT_LINE_COUNT, _CONTEXT_SECONDS = 3, 30
_MAX_DETAILED_PEOPLE = 40  # The most prominent people get a description and a caption search.


@dataclass(frozen=True, slots=True)
class SurveyRequest:
    """The part of `clip` to survey. If `has_fixed_voices`, its lines are grouped by `speaker`."""

    clip: Clip
    settings: Settings
    level: SurveyLevel
    minutes: frozenset[int]
    has_sound: bool
    has_fixed_voices: bool = False

    @property
    def lines(self) -> dict[int, Line]:
        """The spoken lines that start within `minutes`, by index."""
        return {
            index: line
            for index, line in enumerate(self.clip.lines)
            if (span := line.span) and not line.sound and span.start // 60 in self.minutes
        }


@dataclass(frozen=True, slots=True)
class FoundPerson:
    """A person without a number yet, so the `person` of each track is 0."""

    lines: tuple[int, ...]
    tracks: tuple[SurveyedTrack, ...] = ()
    description: str = ""


@dataclass(frozen=True, slots=True)
class SurveyResult:
    people: list[FoundPerson]
    voice_model: str = ""
    embeddings: dict[int, bytes] = field(default_factory=dict)  # Vectors of 32-bit floats.
    mentions: dict[str, tuple[NameMention, ...]] = field(default_factory=dict)


def list_minutes(span: Span) -> frozenset[int]:
    """Return the minutes of a recording, counted from 0, that `span` overlaps."""
    return frozenset(range(int(max(span.start, 0) // 60), int(span.end // 60) + 1))


def select_query_minutes(
    resources: Resources, clip: Clip, settings: Settings, query: Query
) -> Job[frozenset[int]]:
    """Return the minutes of `clip` whose people `query` needs before it is answered.

    A count and a search for a name need all. Otherwise only lines without a speaker need any, and
    not for a claim that names no one.
    """
    from sceneproof.proving.people_count import asks_for_count
    from sceneproof.reasoning.lexical import extract_names

    yield Progress("Reading the claim" if query.is_claim else "Reading the question")
    minutes = list_minutes(query.span or Span(0, clip.duration or 0))
    has_name = bool(extract_names(query.text) or find_labels(query.text))
    if query.listing:
        return minutes if has_name or query.listing is Listing.SUMMARY else frozenset()
    uses_faces = clip.has_picture and settings.use_vision
    if uses_faces and asks_for_count(load_model_context(resources, settings), query):
        return minutes
    is_labelled = all(line.confirmed_speaker or line.sound for line in clip.lines)
    if is_labelled or not settings.use_dialogue or (query.is_claim and not has_name):
        return frozenset()
    lines = [(line.text, span) for line in clip.lines if (span := line.span)]
    lines = [(text, span) for text, span in lines if span.start // 60 in minutes]
    if len(minutes) <= _MAX_WHOLE_CLIP_MINUTES or not lines:
        return minutes
    stage, texts = resources.get_index(clip, settings).lines, [text for text, _ in lines]
    yield from stage.build(texts)
    cosines = stage.embed_texts(texts) @ stage.embed_texts([query.text])[0]
    spans = (lines[index][1] for index in (-cosines).argsort()[:_RELEVANT_LINE_COUNT])
    return minutes & frozenset().union(
        *(
            list_minutes(Span(span.start - _CONTEXT_SECONDS, span.end + _CONTEXT_SECONDS))
            for span in spans
        )
    )


def survey_people(resources: Resources, request: SurveyRequest) -> Job[SurveyResult]:
    """Find the people in the minutes of `request`, with the models of its level."""
    from sceneproof.indexing.people.faces import FaceStage
    from sceneproof.indexing.people.grouping import group_people
    from sceneproof.indexing.people.heads import add_head_tracks
    from sceneproof.indexing.people.mentions import MentionStage

    yield Progress("Finding the people")
    clip, lines = request.clip, request.lines
    voice_model, embeddings = yield from _embed_voices(resources, request)
    result = SurveyResult(
        [], voice_model, {index: vector.tobytes() for index, vector in embeddings.items()}
    )
    if request.level is SurveyLevel.VOICES:
        groups = group_people(lines, embeddings, [])
        return replace(result, people=[FoundPerson(group.lines) for group in groups])
    index, parts = resources.get_index(clip, request.settings), []
    if request.level is SurveyLevel.FACES and (
        face_stage := cast(FaceStage | None, index.get_stage(FaceStage.name))
    ):
        spans = [Span(60 * minute, 60 * (minute + 1)) for minute in request.minutes]
        parts = yield from face_stage.build(spans, clip.duration or 0)
        # Without dialogue, people are often far away. With it, a question must not wait for bodies.
        if not any(line.span and not line.sound for line in clip.lines) and index.states:
            assert index.footage
            bodies = [person.track for person in (yield from index.states.build(spans))]
            parts = add_head_tracks(parts, bodies, face_stage.finder, index.footage)
    groups = group_people(lines, embeddings, parts)
    people = yield from _describe_groups(index, groups, parts, lines)
    needs_names = not all(clip.lines[line].speaker for group in groups for line in group.lines)
    if (needs_names or request.has_fixed_voices) and clip.language in (None, "English"):
        stage = cast(MentionStage, index.get_stage(MentionStage.name))
        mentions = yield from stage.build([line.text for line in lines.values()])
        result = replace(result, mentions=mentions)
    return replace(result, people=people)


def _embed_voices(
    resources: Resources, request: SurveyRequest
) -> Job[tuple[str, dict[int, "Floats"]]]:
    """Return the speaker encoder's version, and its embeddings by line index."""
    from sceneproof.indexing.diarization import VoiceStage
    from sceneproof.media.audio import read_speech_samples
    from sceneproof.media.video_source import get_clip_cache_directory

    clip, lines = request.clip, request.lines
    if request.has_fixed_voices or not (request.has_sound and clip.video and lines):
        return "", {}
    if not (encoder := resources.load_speaker_encoder()):
        return "", {}
    stage = VoiceStage(encoder, get_clip_cache_directory(clip.id, resources.cache_dir))
    embeddings = yield from stage.build(list(lines.values()), read_speech_samples(clip.video))
    indexes = list(lines)
    return encoder.version, {indexes[position]: vector for position, vector in embeddings.items()}


def _describe_groups(
    index: "ClipIndex",
    groups: Sequence["PersonGroup"],
    parts: Sequence["ShotPart"],
    lines: Mapping[int, Line],
) -> Job[list[FoundPerson]]:
    """Return `groups` with their tracks' settings, their descriptions and their captions."""
    from sceneproof.indexing.people.captions import find_caption
    from sceneproof.indexing.people.descriptions import DescriptionStage
    from sceneproof.indexing.people.linking import assign_settings
    from sceneproof.indexing.people.mentions import MentionStage

    settings, people = assign_settings(parts), []
    ranked_groups = sorted(groups, key=lambda group: (-len(group.lines), -group.screen_seconds))
    detailed_ids = {id(group) for group in ranked_groups[:_MAX_DETAILED_PEOPLE] if group.faces}
    all_tracks = [face.track for part in parts for face in part.faces]
    for group in groups:
        tracks, description, caption = [face.track for face in group.faces], "", None
        if id(group) in detailed_ids:
            if stage := index.get_stage(DescriptionStage.name):
                description = yield from stage.build(group)
            spoken_lines = [lines[line_index] for line_index in group.lines]
            if spoken_lines and not any(line.speaker for line in spoken_lines) and index.ocr:
                mentions = cast(MentionStage, index.get_stage(MentionStage.name))
                caption = yield from find_caption(
                    index.ocr, mentions, tracks, all_tracks, spoken_lines[0].start or 0
                )
        captions = {caption[0].key: caption[1]} if caption else {}
        surveyed_tracks = (
            SurveyedTrack(track, 0, settings[track.key], captions.get(track.key))
            for track in tracks
        )
        people.append(FoundPerson(group.lines, tuple(surveyed_tracks), description))
    return people
