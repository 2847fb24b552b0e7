"""Resolution of an opened or imported file to the clip that the library has for it."""

import re
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from sceneproof.domain.clip import Clip
from sceneproof.domain.errors import InputError, SceneproofError
from sceneproof.domain.export_bundle import Dossier
from sceneproof.domain.library import Change, Topic
from sceneproof.domain.source import LoadedClip
from sceneproof.media import files
from sceneproof.media.line_matching import has_majority_word_overlap
from sceneproof.service.library.access import Library
from sceneproof.service.task import Cancelled
from sceneproof.store import clips, sources

# A larger recording is hashed in the background, unless another clip has the same sample hash.
MAX_FOREGROUND_HASH_BYTES = 256 * 2**20


class RecordingVerifier:
    """Stores the digests of recordings, hashing large ones in turn on a daemon thread."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._lock = threading.Lock()
        self._pending_ids: dict[str, None] = {}  # An ordered set.
        self._thread: threading.Thread | None = None
        self._is_closed = False
        self._required_ids: list[str] = []  # Those whose hashing `close` completes.

    def verify_recording(self, clip: Clip) -> None:
        """Store the digest and the file signature of `clip.video`, unless both are stored."""
        with suppress(InputError, OSError):  # A missing file is reported when it is needed.
            if not clip.video or (
                clip.digest and files.read_signature(clip.video) in clip.file_signatures
            ):
                return
            if clip.video.stat().st_size <= MAX_FOREGROUND_HASH_BYTES:
                self._verify_clip(clip.id)
                return
            with self._lock:
                self._pending_ids[clip.id] = None
                if not self._thread:
                    self._thread = threading.Thread(target=self._drain_queue, daemon=True)
                    self._thread.start()

    def close(self) -> None:
        """Finish hashing the recordings of clips that have work, and cancel the others.

        Without its digest, a clip and its work would not be found once the file is touched or
        replaced by a copy. Cancelled hashing starts again when the clip is next opened.
        """
        if self._is_closed:
            return
        with suppress(SceneproofError), self._library.file.begin_read() as db:
            self._required_ids = clips.list_unhashed_ids(db)
        self._is_closed = True
        if thread := self._thread:
            thread.join()
        for clip_id in self._required_ids:
            self._verify_clip(clip_id)

    def _drain_queue(self) -> None:
        while True:
            with self._lock:
                if self._is_closed or not self._pending_ids:
                    self._thread = None
                    return
                del self._pending_ids[clip_id := next(iter(self._pending_ids))]
            self._verify_clip(clip_id)

    def _verify_clip(self, clip_id: str) -> None:
        def raise_if_cancelled() -> None:
            if self._is_closed and clip_id not in self._required_ids:
                raise Cancelled

        with suppress(SceneproofError):  # It was cancelled or deleted, or the library is read-only.
            clip = self._library.get_view(clip_id).clip
            if clip.video and (clip.digest or files.find_recording(clip)):
                files.compute_digest(clip.video, raise_if_cancelled)
                _store_digest(self._library, clip)


def resolve_clip(library: Library, loaded_clip: LoadedClip) -> Clip:
    """Return `loaded_clip.clip` with the ID that it has, or will have, in `library`."""
    clip = loaded_clip.clip
    if clip.video:
        return _resolve_recording(library, clip, clip.video)
    if clip.id == clip.revision:
        return replace(clip, id=_resolve_transcript(library, clip, loaded_clip.file))
    return clip


def load_with_digest(library: Library, clip_id: str) -> Clip:
    """Return the clip `clip_id`, first storing its digest if that is pending and computable."""
    if not (clip := library.get_view(clip_id).clip).digest:
        _store_digest(library, clip)
    return library.get_view(clip_id).clip


def remap_imported_clip(library: Library, bundle: Dossier) -> Dossier:
    """Return the imported `bundle` with the clip ID that `library` uses for it.

    Two libraries can have different IDs for one recording or transcript, or one sample ID for two
    recordings.
    """
    if (local_id := _resolve_imported_clip(library, bundle)) == bundle.clip.id:
        return bundle
    # Only these fields are replaced, because a clip without a recording has a revision as its ID.
    pattern = rf'("(?:id|clip|clip_id)":"){re.escape(bundle.clip.id)}"'
    text = re.sub(pattern, rf'\g<1>{local_id}"', msgspec.json.encode(bundle).decode())
    return msgspec.json.decode(text, type=Dossier)


def _resolve_imported_clip(library: Library, bundle: Dossier) -> str:
    clip, records = bundle.clip, bundle.stored
    candidates = [load_with_digest(library, clip_id) for clip_id in _shortlist_clips(library, clip)]
    if not candidates and records and records.get_transcript(clip.id):
        with library.file.begin_read() as db:
            ids = [clips.find_id_by_revision(db, old.revision) for old in records.transcripts]
        return next(filter(None, reversed(ids)), clip.id)
    matching_ids = [
        candidate.id
        for candidate in candidates
        if candidate.digest == clip.digest or not (candidate.digest and clip.digest)
    ]
    if clip.id in matching_ids or not candidates:
        return clip.id
    if len(matching_ids) == 1:
        return matching_ids[0]
    return files.build_content_id(clip.id, clip.digest) if clip.digest else clip.id


def _shortlist_clips(library: Library, clip: Clip) -> list[str]:
    with library.file.begin_read() as db:
        return clips.find_ids_by_prefix(db, clip.id, files.ID_PREFIX_LENGTH)


def _resolve_recording(library: Library, clip: Clip, path: Path) -> Clip:
    candidates = [library.get_view(clip_id).clip for clip_id in _shortlist_clips(library, clip)]
    for candidate in candidates:
        is_legacy_file = candidate.video == path and not candidate.file_signatures
        is_verified_file = not set(clip.file_signatures).isdisjoint(candidate.file_signatures)
        if (is_legacy_file or is_verified_file) and files.is_recording_of(candidate, path):
            return replace(clip, id=candidate.id)
    for candidate in candidates:
        if files.is_recording_of(load_with_digest(library, candidate.id), path):
            return replace(clip, id=candidate.id)
    if not (candidates or clip.digest) and path.stat().st_size > MAX_FOREGROUND_HASH_BYTES:
        return clip
    return replace(clip, id=files.compute_content_id(path), digest=files.compute_digest(path))


def _resolve_transcript(library: Library, clip: Clip, path: Path | None) -> str:
    """A file that was overwritten with unrelated dialogue is a new clip, not a new version."""
    with library.file.begin_read() as db:
        if clip_id := clips.find_id_by_revision(db, clip.revision):
            return clip_id
        candidate_ids = sources.find_clip_ids(db, path) if path else []
    for view in map(library.get_view, candidate_ids):
        versions = view.records.transcripts
        is_dialogue_only = view.records.get_transcript(view.row.id) is not None
        if is_dialogue_only and any(
            has_majority_word_overlap(old.lines, clip.lines) for old in versions
        ):
            return view.row.id
    return clip.id


def _store_digest(library: Library, clip: Clip) -> None:
    if path := files.find_recording(clip):
        signatures = (files.read_signature(path),)
        verified_clip = replace(clip, digest=files.compute_digest(path), file_signatures=signatures)
        library.write_clip(
            Change(Topic.LIBRARY, clip.id), lambda db: clips.save_identity(db, verified_clip)
        )
