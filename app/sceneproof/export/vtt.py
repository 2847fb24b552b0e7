"""Renders `.vtt` cues, with the dialogue at the bottom of the video and the rest at the top."""

from html import escape

from sceneproof.export.annotations import Annotation, build_annotations
from sceneproof.export.export_data import ExportContents

_HEADER = "WEBVTT - Exported by Sceneproof"


def render_vtt(contents: ExportContents) -> bytes:
    """Return `contents` as a `.vtt` file."""
    return "\n".join([f"{_HEADER}\n", *map(_format_cue, build_annotations(contents))]).encode()


def _format_cue(annotation: Annotation) -> str:
    times = f"{_format_timestamp(annotation.start)} --> {_format_timestamp(annotation.end)}"
    cue_settings = "" if annotation.is_dialogue else " line:0"
    voice = f"<v {escape(annotation.speaker, quote=False)}>" if annotation.speaker else ""
    text = escape(annotation.text + annotation.tags, quote=False)
    return f"{annotation.id}\n{times}{cue_settings}\n{voice}{text}\n"


def _format_timestamp(milliseconds: int) -> str:
    minutes, remainder_ms = divmod(milliseconds, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{remainder_ms / 1000:06.3f}"
