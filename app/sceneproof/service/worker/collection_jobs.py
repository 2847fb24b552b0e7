"""The worker's jobs for a multi-clip query: planning it, and ranking the clips."""

import secrets
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from sceneproof.domain.collection import Member
from sceneproof.domain.errors import InputError
from sceneproof.domain.explanation import Outcome, Query
from sceneproof.domain.job import Job, Progress
from sceneproof.domain.settings import Settings
from sceneproof.service.worker import jobs
from sceneproof.service.worker.resources import Resources

if TYPE_CHECKING:
    from sceneproof.proving.multi_clip.plan import QueryPlan
    from sceneproof.proving.multi_clip.shortlist import ClipMatch, DialogueIndex

# Substitutes for the version of a custom encoder, which may differ in the next process.
_PROCESS_TOKEN = secrets.token_hex(8)
_PROGRESS_INTERVAL = 100  # The number of clips between progress reports.
_FRAME_SAMPLE_COUNT = 300  # Frames sampled across a long video to rank it.


def plan_query(
    resources: Resources,
    snapshot: jobs.Snapshot,
    query: Query,
    previous: Outcome | None,
    verbatim: bool,
) -> Job["QueryPlan"]:
    """Plan `query`, as a follow-up to `previous` unless `verbatim`."""
    from sceneproof.proving.multi_clip.plan import build_plan

    if not verbatim:
        query = yield from jobs.resolve_follow_up(resources, snapshot, query, previous)
    return build_plan(
        jobs.load_model_context(resources, snapshot.settings), query, snapshot.settings
    )


def check_visual_query(resources: Resources, settings: Settings, query: Query) -> Job[bool]:
    """Return whether frames or on-screen text could answer `query`."""
    from sceneproof.proving.multi_clip.plan import is_visual_query

    yield Progress("Reading the question")
    return is_visual_query(jobs.load_model_context(resources, settings), query)


def find_stale_dialogue_indexes(
    resources: Resources, settings: Settings, members: Sequence[Member]
) -> Job[list[Member]]:
    """Return the `members` whose dialogue index is missing or outdated."""
    stale_members = []
    for position, member in enumerate(members):
        if not position % _PROGRESS_INTERVAL:
            yield Progress("Looking through the clips", position, len(members))
        if not _open_dialogue_index(resources, settings, member.id).has_version(member.version):
            stale_members.append(member)
    return stale_members


def update_dialogue_index(resources: Resources, snapshot: jobs.Snapshot, version: str) -> Job[None]:
    """Rebuild the clip's dialogue index if its lines changed, and mark it with `version`."""
    import numpy as np

    from sceneproof.reasoning.turns import build_turns

    clip, settings = snapshot.clip, snapshot.settings
    dialogue_index = _open_dialogue_index(resources, settings, clip.id)
    if not dialogue_index.has_revision(clip.revision):
        turns = build_turns(clip.lines, snapshot.cast) if clip.language in (None, "English") else []
        stage, texts = resources.get_index(clip, settings).lines, [turn.text for turn in turns]
        yield from stage.build(texts)
        dialogue_index.store_turns(
            clip.revision, turns, stage.embed_texts(texts) if texts else np.zeros(0, np.float32)
        )
    dialogue_index.set_version(version)
    if not _open_dialogue_index(resources, settings, clip.id).has_revision(clip.revision):
        raise InputError(f"Its index cannot be written to {resources.cache_dir}.")


def score_dialogues(
    resources: Resources, settings: Settings, clip_ids: Sequence[str], texts: Sequence[str]
) -> Job[list[list["ClipMatch"]]]:
    """Return the match of each clip's dialogue with each of `texts`."""
    from sceneproof.proving.multi_clip.shortlist import score_dialogue_indexes

    def iter_dialogue_indexes() -> Iterator["DialogueIndex"]:
        return (_open_dialogue_index(resources, settings, clip_id) for clip_id in clip_ids)

    matches: list[list[ClipMatch]] = []
    for clip_matches in score_dialogue_indexes(
        iter_dialogue_indexes, texts, resources.get_models(settings).encoder.embed(texts)
    ):
        if not len(matches) % _PROGRESS_INTERVAL:
            yield Progress("Ranking the clips", len(matches), len(clip_ids))
        matches.append(clip_matches)
    return matches


def score_frames(resources: Resources, snapshot: jobs.Snapshot, text: str) -> Job[float]:
    """Return the highest cosine between `text` and a sampled frame, or 0 without an embedder."""
    if not (stage := resources.get_index(snapshot.clip, snapshot.settings).frames):
        return 0.0
    embeddings = yield from stage.build(None, _FRAME_SAMPLE_COUNT)
    if not embeddings.samples:
        return 0.0
    return float((embeddings.vectors @ stage.embedder.embed_texts([text])[0]).max())


def _open_dialogue_index(resources: Resources, settings: Settings, clip_id: str) -> "DialogueIndex":
    from sceneproof.media.video_source import get_clip_cache_directory
    from sceneproof.proving.multi_clip.shortlist import DialogueIndex

    encoder = resources.get_models(settings).encoder
    version = (
        _PROCESS_TOKEN if resources.custom_models else getattr(encoder, "version", _PROCESS_TOKEN)
    )
    return DialogueIndex(get_clip_cache_directory(clip_id, resources.cache_dir), version)
