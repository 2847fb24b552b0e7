"""The people of one open clip: who appears, who speaks, and the names that are proposed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sceneproof.domain.errors import InputError
from sceneproof.domain.people import NameProposal, Person
from sceneproof.domain.settings import Settings
from sceneproof.service.corrections.view import ClipView
from sceneproof.service.library.handle import ClipHandle
from sceneproof.service.runtime.scheduler import TaskPriority
from sceneproof.service.task import Task
from sceneproof.store import voices

if TYPE_CHECKING:
    from sceneproof.inference.roles import Floats

_SAME_SPEAKER_THRESHOLD = 0.9  # The cosine of two mean embeddings. Different people reached 0.89.
TASK_TITLE = "Finding the people"


class People:
    """The people of the clip that `handle` refers to."""

    def __init__(self, handle: ClipHandle, get_settings: Callable[[], Settings]) -> None:
        self._handle, self._get_settings = handle, get_settings

    def find(self) -> Task[tuple[Person, ...]]:
        """Find the people of the whole clip, after installing the models if necessary."""

        def run_task(task: Task[tuple[Person, ...]]) -> tuple[Person, ...]:
            if self._handle.get_view().row.video:
                self.require_enabled()
                self._handle.engine.ensure_installed(task, self._get_settings())
                self.survey_recording(task)
            return self.all()

        return self._handle.submit_task(TaskPriority.QUESTION, TASK_TITLE, run_task)

    def refresh(self) -> Task[None] | None:
        """Start finding the people if that is needed and the models are installed, else return
        None.
        """
        handle, settings = self._handle, self._get_settings()
        if not (handle.surveyor.build_request(settings) and handle.can_find_people()):
            return None
        return handle.submit_task(
            TaskPriority.INDEX,
            TASK_TITLE,
            lambda task: handle.surveyor.update_survey(task, settings),
        )

    def all(self, use_library: bool = True) -> tuple[Person, ...]:
        """Return the people found so far: the speakers by their first line, then the others.

        With `use_library`, a person for whom the clip proposes no name may get one from a labelled
        line of the same voice, or from a like voice that the user named in another clip.
        """
        view = self._handle.get_view()
        if not use_library or all(person.name or person.proposal for person in view.people):
            return view.people
        embeddings, named_voices = self._load_embeddings(view), list(self._find_named_voices(view))

        def propose_name(person: Person) -> NameProposal | None:
            lines = (line for line in view.clip.lines if line.voice == person.label)
            if speakers := Counter(line.speaker for line in lines if line.speaker):
                name, line_count = speakers.most_common(1)[0]
                return NameProposal(name, f"has the voice of {line_count} of that speaker's lines")
            own_embedding = _compute_mean_embedding(embeddings, person.lines)
            if own_embedding is None or not named_voices:
                return None
            cosine, name, title = max(
                (float(vector @ own_embedding), name, title) for vector, name, title in named_voices
            )
            is_similar = cosine >= _SAME_SPEAKER_THRESHOLD
            return NameProposal(name, f"sounds like them in {title}") if is_similar else None

        return tuple(
            person
            if person.name or person.proposal
            else replace(person, proposal=propose_name(person))
            for person in view.people
        )

    def require_enabled(self) -> None:
        """Raise `InputError` if the setting `find_people` is off."""
        if not self._get_settings().find_people:
            raise InputError("Finding people is turned off: the setting find_people is false.")

    def survey_recording(self, task: Task[Any]) -> None:
        """Transcribe or align the dialogue if necessary, and find the people, as part of `task`."""
        handle = self._handle
        handle.require_video()
        if handle.needs_transcript():
            handle.transcribe_audio(task)
        handle.align_transcript(task)
        handle.surveyor.update_survey(task, self._get_settings())

    def _load_embeddings(self, view: ClipView) -> dict[int, bytes]:
        with self._handle.library.file.begin_read() as db:
            embeddings = voices.load_embeddings(db, view.row.id, view.transcript.revision)
        return view.dialogue.layout.rekey_by_index(embeddings)

    def _find_named_voices(self, own_view: ClipView) -> Iterator[tuple["Floats", str, str]]:
        """Yield the mean embedding, name and clip title of each named speaker in other clips."""
        library, revision = self._handle.library, own_view.transcript.revision
        with library.file.begin_read() as db:
            other_clips = voices.find_comparable_transcripts(db, self._handle.id, revision)
        for view in filter(None, (library.find_view(*other_clip) for other_clip in other_clips)):
            embeddings, indexes_by_name = self._load_embeddings(view), defaultdict(list)
            for index, line in enumerate(view.clip.lines):
                if line.named and line.speaker:
                    indexes_by_name[line.speaker].append(index)
            for name, indexes in indexes_by_name.items():
                if (embedding := _compute_mean_embedding(embeddings, indexes)) is not None:
                    yield embedding, name, view.row.title


def _compute_mean_embedding(
    embeddings: Mapping[int, bytes], line_indexes: Sequence[int]
) -> "Floats | None":
    import numpy as np

    from sceneproof.inference.vectors import normalize_vectors

    vectors = [
        np.frombuffer(embeddings[index], np.float32)
        for index in line_indexes
        if index in embeddings
    ]
    return normalize_vectors(np.sum(vectors, axis=0)) if vectors else None
