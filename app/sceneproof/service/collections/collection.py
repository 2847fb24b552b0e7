"""The operations on a named collection or a directory of clips."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from sceneproof.domain.clip import Clip
from sceneproof.domain.collection import (
    COLLECTION_PREFIX,
    Asked,
    Findings,
    Members,
    Row,
    get_collection_name,
)
from sceneproof.domain.errors import InputError
from sceneproof.domain.explanation import Query
from sceneproof.domain.library import ClipEntry
from sceneproof.domain.proof import Listing
from sceneproof.domain.settings import Settings
from sceneproof.service.collections import members, table
from sceneproof.service.library import output_guard
from sceneproof.service.library.access import Library
from sceneproof.service.redaction.redactor import Redactor
from sceneproof.service.runtime.engine import Engine
from sceneproof.service.runtime.scheduler import TaskPriority
from sceneproof.service.session import ClipSession
from sceneproof.service.task import Task
from sceneproof.service.worker import jobs
from sceneproof.store import clips, collections


class WorkspaceProtocol(Protocol):
    """The members of `Workspace` that a collection uses."""

    engine: Engine

    @property
    def settings(self) -> Settings:
        """The stored search settings."""

    def open(self, source: Path) -> ClipSession:
        """Open the file `source` as a clip."""

    def session(self, identifier: str) -> ClipSession:
        """Return a session on the clip or explanation `identifier`."""


class Collection:
    """A set of clips. Each call lists them again, so new files of a directory are included."""

    def __init__(self, workspace: WorkspaceProtocol, library: Library, source: Path | str) -> None:
        self._workspace, self._library, self._engine = workspace, library, workspace.engine
        if members.is_named(source):
            with library.file.begin_read() as db:
                self.source = COLLECTION_PREFIX + members.resolve_name(db, str(source))
            self._directory = None
        else:
            self._directory = Path(source).expanduser().resolve()
            if not self._directory.is_dir():
                raise InputError(f"{source}: there is no such folder.")
            self.source = str(self._directory).encode(errors="replace").decode()
        self.name, self.is_folder = get_collection_name(self.source), self._directory is not None

    def open(self) -> Task[Members]:
        """List the clips and the unreadable files, adding a directory's new files to the
        library.
        """
        return self._engine.submit_task(
            TaskPriority.FOLDERS, f"Opening {self.name}", self.resolve_members
        )

    def clips(self) -> tuple[ClipEntry, ...]:
        """Return an entry for each clip, in order of their titles."""
        clip_members = self.resolve_members(Task(self.name)).clips
        with self._library.file.begin_read() as db:
            entries = {entry.id: entry for entry in clips.list_entries(db)}
        return tuple(entries[member.id] for member in clip_members if member.id in entries)

    def asked(self) -> tuple[Asked, ...]:
        """Return the queries that were run across this collection, newest first."""
        with self._library.file.begin_read() as db:
            return collections.list_queries(db, self.source)

    def ask(
        self,
        question: str | Query,
        options: Sequence[str] = (),
        settings: Settings | None = None,
        after: str | None = None,
        verbatim: bool = False,
    ) -> Task[Findings]:
        """Answer `question` from all clips. The other parameters are as in `ClipSession.ask`."""
        query = replace(_build_query(question, options), across=self.source)
        effective_settings = settings or self._workspace.settings

        def run_task(task: Task[Findings]) -> Findings:
            from sceneproof.service.collections.multi_clip_query import MultiClipQuery

            get_session = self._workspace.session
            previous_explanation = None if after is None else get_session(after).explanation(after)
            multi_clip_query = MultiClipQuery(
                get_session, self._engine, task, effective_settings, self._require_members(task)
            )
            return multi_clip_query.run_query(query, previous_explanation, verbatim)

        return self._engine.submit_task(TaskPriority.QUESTION, query.text, run_task)

    def check(
        self, claim: str, settings: Settings | None = None, after: str | None = None
    ) -> Task[Findings]:
        """Check `claim` against all clips. The other parameters are as in `ClipSession.check`."""
        return self.ask(Query(claim, is_claim=True), settings=settings, after=after)

    def find(self, text: str, settings: Settings | None = None) -> Task[Findings]:
        """Find every moment in all clips that says, shows or spells out `text`."""
        return self.ask(Query(text, listing=Listing.EVERY), settings=settings)

    def ask_each(
        self,
        question: str | Query,
        options: Sequence[str] = (),
        settings: Settings | None = None,
        on_row: Callable[[Row], object] = lambda _: None,
    ) -> Task[tuple[Row, ...]]:
        """Answer `question` in each clip separately, calling `on_row` with each result.

        Stored answers are reused, so a cancelled run resumes.
        """
        query = replace(_build_query(question, options), across="")
        effective_settings = settings or self._workspace.settings

        def run_task(task: Task[tuple[Row, ...]]) -> tuple[Row, ...]:
            clip_members, completed_rows = self._require_members(task), []
            self._engine.ensure_installed(task, effective_settings)
            empty_snapshot = jobs.Snapshot(Clip("", ""), effective_settings)
            parsed_query = self._engine.run_job(
                task, jobs.resolve_follow_up, empty_snapshot, query, None
            )
            for row in table.generate_rows(
                task, clip_members, self._workspace.session, parsed_query, effective_settings
            ):
                completed_rows.append(row)
                on_row(row)
            return tuple(completed_rows)

        return self._engine.submit_task(
            TaskPriority.TABLE, f"Asking each clip of {self.name}", run_task
        )

    def export_table(self, rows: Iterable[Row], output: Path | str, force: bool = False) -> Path:
        """Write `rows` to the `.csv` file `output`. `force` is as in `Workspace.export`."""
        from sceneproof.export import answer_table

        output = self.validate_table_path(output, force)
        answer_table.write_answer_table(map(Redactor(self._library).redact_row, rows), output)
        output_guard.record_export(self._library, output)
        return output

    def validate_table_path(self, output: Path | str, force: bool = False) -> Path:
        """Return the absolute path of `output`, or raise if no `.csv` table may be written
        there.
        """
        output = Path(output).expanduser().absolute()
        if output.suffix.lower() != ".csv":
            raise InputError(f"{output}: a table is written as .csv.")
        if not output.parent.is_dir():
            raise InputError(f"{output.parent}: there is no such folder.")
        output_guard.check_replaceable(self._library, output, force)
        return output

    def resolve_members(self, task: Task[Any]) -> Members:
        """Return what `open` does, as part of `task`."""
        if self._directory:
            return members.scan_directory(
                self._library, self._workspace.open, self._directory, task
            )
        return members.load_collection(self._library, self.source)

    def _require_members(self, task: Task[Any]) -> Members:
        if not (clip_members := self.resolve_members(task)).clips:
            qualifier = " that can be read" * bool(clip_members.failures)
            raise members.build_failure_error(
                f"{self.source}: has no clip{qualifier}.", clip_members.failures
            )
        return clip_members


def _build_query(question: str | Query, options: Sequence[str]) -> Query:
    query = question if isinstance(question, Query) else Query(question, tuple(options))
    if query.span:
        raise InputError("A span is of one clip, and cannot limit a question to several.")
    return query
