"""Records for the data that is exported, and that importing a `.json` file restores."""

from dataclasses import dataclass
from enum import StrEnum

from sceneproof.domain.causal import CausalGraph
from sceneproof.domain.clip import Clip
from sceneproof.domain.codes import Code, Coding
from sceneproof.domain.explanation import Explanation, Provenance
from sceneproof.domain.library import CastMember, Edit
from sceneproof.domain.records import Records

PROJECT_SUFFIX = ".qdpx"  # The one format that holds several clips.
ARCHIVE_SUFFIX = ".json"  # The one format that can hold a clip's history.
ARCHIVE_NOTICE = (
    "This is a full archive. It holds every earlier transcript, name and wording, and the log of "
    "corrections. To share only the present state, export without the history (--no-history)."
)
EXPORT_FORMATS = {
    ".html": "Interactive page",
    ".pdf": "PDF report",
    ".md": "Markdown report",
    ".svg": "Vector figure",
    ".png": "Bitmap figure",
    ".json": "Archive, to import again",
    ".csv": "Table of steps, events and links",
    ".graphml": "GraphML graph",
    ".dot": "Graphviz graph",
    ".vtt": "WebVTT cues",
    ".eaf": "ELAN annotations",
    PROJECT_SUFFIX: "REFI-QDA project: MAXQDA, NVivo and others",
    ".srt": "Transcript as subtitles",
    ".txt": "Transcript as text",
    ".docx": "Transcript for Word",
}


class FigureKind(StrEnum):
    TREE = "tree"
    GRAPH = "graph"


@dataclass(frozen=True, slots=True)
class Dossier:
    """One explanation, or a clip with all of its explanations, as the user has corrected them."""

    clip: Clip  # `clip.video` is the last known path, which may no longer exist.
    explanations: tuple[Explanation, ...] = ()
    graph: CausalGraph | None = None
    whole_clip: bool = False  # If False, a large graph is reduced to the cited subgraph.
    cast: tuple[CastMember, ...] = ()
    edits: tuple[Edit, ...] = ()  # The active corrections, oldest first.
    graph_provenance: Provenance | None = None
    stored: Records | None = None  # The raw records, from which an import rebuilds the rest.
    codes: tuple[Code, ...] = ()  # The codes used by `codings`, each after its ancestors.
    codings: tuple[Coding, ...] = ()  # With the times, lines and text that they have in `clip`.
    unused_codes: tuple[Code, ...] = ()  # The rest of the codebook, each after its parent.
    collections: tuple[str, ...] = ()  # The names of the collections that contain the clip.
    recording_name: str | None = None  # Replaces a file name that holds a superseded name.


@dataclass(frozen=True, slots=True)
class ImportConflict:
    """A value that the library and an imported file have changed differently."""

    subject: str
    local: str
    imported: str
    resolution: str

    def __str__(self) -> str:
        sides = f"“{self.local}” in the library, “{self.imported}” in the file"
        return f"{self.subject}: {sides}. {self.resolution}"


@dataclass(frozen=True, slots=True)
class ProjectExport:
    """The clips and the codebook of one REFI-QDA project."""

    name: str
    dossiers: tuple[Dossier, ...]
    codes: tuple[Code, ...]  # The whole codebook.
    link_media: bool = False  # Reference the recordings by path instead of copying them.
    remarks: tuple[str, ...] = ()  # The omitted items, each with its reason.
