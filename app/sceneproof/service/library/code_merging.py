"""Merges the codes and codings of an imported file into those of the library."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sqlite_utils import Database

from sceneproof.domain.codes import Code, Coding
from sceneproof.domain.export_bundle import ImportConflict
from sceneproof.domain.revisions import compute_digest
from sceneproof.store import codes
from sceneproof.store.code_edits import RowChange


def merge_codes(
    db: Database, clip_id: str, imported_codes: Sequence[Code], imported_codings: Iterable[Coding]
) -> list[ImportConflict]:
    """Add the imported codes and codings of clip `clip_id` as one edit, and return the conflicts.

    A code matches by ID, or else by path. Raises KeyError if a code precedes its parent.
    """
    merger = _CodeMerger(db, clip_id)
    for code in imported_codes:
        merger.add_code(code)
    for coding in imported_codings:
        merger.add_coding(coding)
    if merger.changes:
        codes.apply_edit(db, "Import codes", merger.changes)
    return merger.conflicts


class _CodeMerger:
    """Accumulates row changes that keep both the library's and the file's version of a record."""

    def __init__(self, db: Database, clip_id: str) -> None:
        self.changes: list[RowChange] = []
        self.conflicts: list[ImportConflict] = []
        self._clip_id, self._codebook = clip_id, codes.load_codebook(db)
        self._codes = {code.id: code for code in self._codebook}
        self._codings = {coding.id: coding for coding in codes.load_codings(db, clip_id=clip_id)}
        self._superseded_values = codes.load_superseded_values(db)
        self._local_ids: dict[str | None, str | None] = {None: None}  # By the ID in the file.
        self._paths: dict[str | None, str] = {}

    def add_code(self, code: Code) -> None:
        codebook, parent = self._codebook, self._local_ids[code.parent]
        path = " > ".join(filter(None, (self._paths.get(code.parent), code.name)))
        same_id = self._codes.get(code.id)
        is_changed = same_id and (
            self._is_new_value(same_id, "name", code.name)
            or (same_id.parent != parent and self._is_new_value(same_id, "parent", code.parent))
        )
        match = same_id if same_id and not is_changed else codebook.get_child(parent, code.name)
        if not match:
            match = replace(
                code, id=compute_digest((code.id, path)) if same_id else code.id, parent=parent
            )
            if match.id in codebook:  # An earlier import added it, and the user has renamed it.
                match = codebook[match.id]
            else:
                self.changes.append(RowChange(None, match))
                if same_id:
                    resolution = "Both are kept, as two codes that can be merged."
                    self._add_conflict("A code’s path", codebook.path(code.id), path, resolution)
        elif match is same_id and self._is_new_value(match, "colour", code.colour):
            resolution = "The library’s is kept."
            self._add_conflict(f"The colour of {path}", match.colour, code.colour, resolution)
        self._merge_memo(match, code.memo, f"The memo of {path}")
        self._local_ids[code.id], self._paths[code.id] = match.id, path

    def add_coding(self, coding: Coding) -> None:
        code_id, path = str(self._local_ids[coding.code]), self._paths[coding.code]
        match, coding_id = self._codings.get(coding.id), coding.id
        if match and match.code != code_id and self._is_new_value(match, "code", coding.code):
            coding_id = compute_digest((coding.id, code_id))
            if coding_id not in self._codings:
                subject = f"The code of the coding at {coding.place}"
                self._add_conflict(subject, self._codebook.path(match.code), path, "Both are kept.")
            match = self._codings.get(coding_id)
        if match:
            self._merge_memo(match, coding.memo, f"The memo of {path} at {coding.place}")
        else:
            new_paragraphs = replace(coding, id=coding_id, clip_id=self._clip_id, code=code_id)
            self.changes.append(RowChange(None, new_paragraphs))

    def _is_new_value(self, record: Code | Coding, field_name: str, value: object) -> bool:
        """Return whether `value` is neither the present nor an earlier value of the field."""
        is_superseded = (record.id, field_name, value) in self._superseded_values
        return value != getattr(record, field_name) and not is_superseded

    def _merge_memo(self, record: Code | Coding, memo: str, subject: str) -> None:
        local_paragraphs = record.memo.split("\n\n")
        paragraphs = memo.split("\n\n")
        new_paragraphs = [
            paragraph for paragraph in paragraphs if paragraph not in local_paragraphs
        ]
        if not any(new_paragraphs) or not self._is_new_value(record, "memo", memo):
            return
        if not set(local_paragraphs) <= {*paragraphs, ""}:
            self._add_conflict(subject, record.memo, memo, "The memo now holds both texts.")
            memo = "\n\n".join((record.memo, *new_paragraphs))
        self.changes.append(RowChange(record, replace(record, memo=memo)))

    def _add_conflict(self, subject: str, local: str, imported: str, resolution: str) -> None:
        self.conflicts.append(ImportConflict(subject, local, imported, resolution))
