"""Builds `project.qde`: the users, codes, sources and notes, in the order of the schema."""

from collections import Counter
from pathlib import Path
from xml.etree import ElementTree as Xml

from sceneproof import __version__
from sceneproof.domain.codes import Codebook
from sceneproof.domain.explanation import Explanation
from sceneproof.domain.export_bundle import Dossier, ProjectExport
from sceneproof.domain.formatting import format_step_number, sanitize_text
from sceneproof.domain.job import Job, Progress
from sceneproof.export.annotations import format_citation
from sceneproof.export.qdpx.markup import (
    MODEL_USER,
    RESEARCHER_USER,
    FileNameRegistry,
    add_description,
    add_reference,
    build_creation_attributes,
    create_guid,
)
from sceneproof.export.qdpx.notes import format_proof_note, format_unanchored_codings
from sceneproof.export.qdpx.selections import EVIDENCE_CODE
from sceneproof.export.qdpx.source import SourceWriter

NAMESPACE = "urn:QDA-XML:project:1.0"
_MAX_NOTE_TITLE_LENGTH = 80


class ProjectBuilder:
    """Builds the XML and the source files of one project."""

    def __init__(self, project_export: ProjectExport) -> None:
        self.files: dict[str, bytes | Path] = {}  # The files of the `sources` directory, by name.
        has_proofs = any(bundle.explanations for bundle in project_export.dossiers)
        self._project_export, self._codebook = (
            project_export,
            Codebook((*project_export.codes, *[EVIDENCE_CODE] * has_proofs)),
        )
        self._sources = {
            bundle.clip.id: SourceWriter(bundle.clip) for bundle in project_export.dossiers
        }
        self._notes = Xml.Element("Notes")

    def build_xml(self) -> Job[bytes]:
        """Return the project's XML and fill `files`, yielding progress."""
        bundles = self._project_export.dossiers
        for index, bundle in enumerate(bundles):
            yield Progress("Placing the codes and proofs", index, len(bundles))
            self._add_codings(bundle)
            for explanation in bundle.explanations:
                self._add_proof(explanation, bundle)

        root, sources, names = self._build_root(), Xml.Element("Sources"), FileNameRegistry()
        for index, source in enumerate(self._sources.values()):
            yield Progress("Writing the transcripts", index, len(bundles))
            source.write_sources(sources, self.files, names, self._project_export.link_media)
        root.extend(part for part in (sources, self._notes) if len(part))
        add_description(root, "\n".join(self._project_export.remarks))
        # Attach an unreferenced note to the project, because some programs would otherwise hide it.
        referenced_guids = {reference.get("targetGUID") for reference in sources.iter("NoteRef")}
        for note in self._notes:
            if note.attrib["guid"] not in referenced_guids:
                add_reference(root, "Note", note.attrib["guid"])
        Xml.indent(root)
        data: bytes = Xml.tostring(root, encoding="utf-8", xml_declaration=True)
        return data

    def _build_root(self) -> Xml.Element:
        root = Xml.Element(
            "Project",
            xmlns=NAMESPACE,
            name=sanitize_text(self._project_export.name),
            origin=f"Sceneproof {__version__}",
            creatingUserGUID=create_guid("user", RESEARCHER_USER),
            creationDateTime=build_creation_attributes(RESEARCHER_USER)["creationDateTime"],
        )
        users = Xml.SubElement(root, "Users")
        for user in (RESEARCHER_USER, MODEL_USER):  # QualCoder shows the codings of the first.
            Xml.SubElement(users, "User", guid=create_guid("user", user), name=user)
        if self._codebook:
            self._add_codes(Xml.SubElement(Xml.SubElement(root, "CodeBook"), "Codes"))
        return root

    def _add_codes(self, codes_element: Xml.Element) -> None:
        """Add the codebook.

        Codes that share a name use their paths, or QualCoder would drop codings.
        """
        codebook, parents = self._codebook, dict[str | None, Xml.Element]({None: codes_element})
        name_counts = Counter(sanitize_text(code.name).casefold() for code in codebook)
        for code in codebook:
            name = sanitize_text(code.name)
            parents[code.id] = element = Xml.SubElement(
                parents[code.parent],
                "Code",
                guid=create_guid("code", code.id),
                name=name
                if name_counts[name.casefold()] == 1
                else sanitize_text(codebook.path(code.id)),
                isCodable="true",
                color=code.colour,
            )
            add_description(element, code.memo)

    def _add_codings(self, bundle: Dossier) -> None:
        clip, selections = bundle.clip, self._sources[bundle.clip.id].selections
        if unplaced_codings := [
            coding for coding in bundle.codings if not selections.add_coding(coding)
        ]:
            name, text = (
                f"Other codings of {clip.title}",
                format_unanchored_codings(unplaced_codings, self._codebook),
            )
            self._add_note(name, clip.id, text, build_creation_attributes(RESEARCHER_USER))

    def _add_proof(self, explanation: Explanation, bundle: Dossier) -> None:
        outcome, created = explanation.outcome, explanation.provenance.created
        creation_attributes = build_creation_attributes(
            RESEARCHER_USER if outcome.by_user else MODEL_USER, created
        )
        text = format_proof_note(explanation, bundle.clip.title)
        note_guid = self._add_note(outcome.query.text, explanation.id, text, creation_attributes)
        for path, step in outcome.proof.walk():
            for evidence in step.evidence:
                if source := self._sources.get(evidence.clip or bundle.clip.id):
                    step_label = f"Proof {explanation.id}, step {format_step_number(path)}"
                    description = sanitize_text(
                        f"{step_label}: {format_citation(explanation, step, evidence)}"
                    )
                    source.selections.add_evidence(evidence, description, note_guid, created)

    def _add_note(
        self, title: str, key: str, text: str, creation_attributes: dict[str, str]
    ) -> str:
        """Add a note and return its GUID. `key` makes its name unique, as QualCoder requires."""
        note_guid = create_guid("note", key)
        self.files[f"{note_guid}.txt"] = text.encode()
        name, path = (
            f"{sanitize_text(title)[:_MAX_NOTE_TITLE_LENGTH]} ({key})",
            f"internal://{note_guid}.txt",
        )
        Xml.SubElement(
            self._notes, "Note", creation_attributes, guid=note_guid, name=name, plainTextPath=path
        )
        return note_guid
