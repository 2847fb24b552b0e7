"""Renders an ELAN `.eaf` file whose tiers are linked to the recording."""

import mimetypes
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree as Xml

from pympi.Elan import Eaf, to_adocument

from sceneproof.domain.clip import Span
from sceneproof.domain.formatting import describe_outcome, sanitize_text
from sceneproof.drawing.interval_layout import assign_lanes
from sceneproof.export.annotations import Annotation, build_annotations
from sceneproof.export.export_data import ExportContents
from sceneproof.export.report import format_question


def render_eaf(contents: ExportContents) -> bytes:
    """Return `contents` as an `.eaf` file."""
    document = Eaf(author="Sceneproof")
    # pympi's own date has seconds where the offset's minutes belong.
    document.adocument["DATE"] = datetime.now().astimezone().isoformat(timespec="seconds")
    document.remove_tier("default")
    document.properties.clear()
    document.header = {"MEDIA_FILE": "", "TIME_UNITS": "milliseconds"}
    if video := contents.video:
        mime_type = mimetypes.guess_type(video.name)[0] or ""
        mime_prefix = "audio/" if contents.bundle.clip.sound_only else "video/"
        mime_type = mime_type if mime_type.startswith(mime_prefix) else f"{mime_prefix}*"
        # ELAN resolves this against the .eaf's directory. A path that left that directory would
        # reveal the user's own, so a recording elsewhere is linked by its name alone.
        directory, relative_path = contents.output.parent, Path(str(contents.recording_name))
        if video.is_relative_to(directory) and video.name == contents.recording_name:
            relative_path = video.relative_to(directory)
        media_url = sanitize_text(f"./{relative_path.as_posix()}")
        document.add_linked_file(media_url, media_url, mime_type)
    for number, explanation in enumerate(contents.explanations, 1):
        outcome = explanation.outcome
        document.add_property(f"Proof {number}", sanitize_text(format_question(outcome.query)))
        document.add_property(f"Answer {number}", sanitize_text(describe_outcome(outcome)))
    for code in (codebook := contents.codebook):
        if code.memo:
            document.add_property(
                sanitize_text(f"Code: {codebook.path(code.id)}"), sanitize_text(code.memo)
            )

    groups: defaultdict[str, list[Annotation]] = defaultdict(list)
    for annotation in build_annotations(contents, include_codings=True):
        speaker = f": {annotation.speaker}" if annotation.speaker else ""
        groups[annotation.tier + speaker + annotation.tags].append(annotation)
    for name, group in sorted(groups.items()):
        # ELAN allows no overlap within a tier, so there may be several.
        for annotation, lane in zip(
            group, assign_lanes(Span(member.start, member.end) for member in group), strict=True
        ):
            tier = f"{name} [{lane + 1}]" if lane else name
            if tier not in document.tiers:
                document.add_tier(tier, part=annotation.speaker)
            document.add_annotation(tier, annotation.start, annotation.end, annotation.text)
    data: bytes = Xml.tostring(to_adocument(document), encoding="utf-8", xml_declaration=True)
    return data
