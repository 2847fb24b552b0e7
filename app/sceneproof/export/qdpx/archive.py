"""Writes a project's ZIP file and streams the recordings into it."""

import time
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from sceneproof.domain.export_bundle import ProjectExport
from sceneproof.domain.job import Job, Progress
from sceneproof.export.qdpx.project import ProjectBuilder
from sceneproof.media.files import prefix_errors

_CHUNK_BYTES = 8 * 2**20


def write_project(project_export: ProjectExport, file: IO[bytes]) -> Job[None]:
    """Write `project_export` to `file` as a `.qdpx` archive, yielding progress."""
    project = ProjectBuilder(project_export)
    project_xml = yield from project.build_xml()
    total_bytes = sum(
        source.stat().st_size for source in project.files.values() if isinstance(source, Path)
    )
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        archive.writestr("project.qde", project_xml)
        for name, content in project.files.items():
            if isinstance(content, bytes):
                archive.writestr(f"sources/{name}", content)
                continue
            entry = ZipInfo(f"sources/{name}", time.localtime()[:6])  # Stored without compression.
            with prefix_errors(str(content)):
                entry.file_size, recording = content.stat().st_size, content.open("rb")
            with recording, archive.open(entry, "w") as member_file:
                while chunk := recording.read(_CHUNK_BYTES):
                    member_file.write(chunk)
                    yield Progress(
                        "Copying the recordings", min(file.tell(), total_bytes), total_bytes
                    )
