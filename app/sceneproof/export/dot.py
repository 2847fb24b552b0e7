"""Renders proof trees or the causal graph as a Graphviz `.dot` file."""

import textwrap

from sceneproof.domain.proof import Verdict
from sceneproof.drawing.theme import LIGHT
from sceneproof.export.export_data import ExportContents
from sceneproof.export.graph_data import GraphElement, build_graph_elements

# Graphviz expands backslash sequences and HTML entities, even in a quoted label.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def render_dot(contents: ExportContents) -> bytes:
    """Return `contents` as a `.dot` file."""
    lines = [
        "digraph sceneproof {",
        f'  node [shape=box, style=rounded, fontname=Arial, fontsize=11, color="{LIGHT.line}"];',
        f'  edge [fontname=Arial, fontsize=9, color="{LIGHT.line}"];',
        "  ordering=out;" if contents.explanations else "",
        *map(_format_statement, build_graph_elements(contents)),
        "}\n",
    ]
    return "\n".join(filter(None, lines)).encode()


def _format_statement(element: GraphElement) -> str:
    width = 40 if len(element.node_ids) == 1 else 14
    label_lines = (
        line
        for paragraph in element.caption
        for line in textwrap.wrap(paragraph, width, break_on_hyphens=False)
    )
    attributes = {"label": "\\n".join(line.translate(_ESCAPES) for line in label_lines)}
    if verdict := element.attributes.get("verdict"):
        attributes["color"] = LIGHT.verdicts[Verdict(str(verdict))]
    elif len(element.node_ids) == 1 and element.attributes["kind"] != "event":
        attributes |= {"shape": "note", "style": "solid"}
    attribute_list = ", ".join(f'{name}="{value}"' for name, value in attributes.items())
    return (
        "  " + " -> ".join(f'"{node_id}"' for node_id in element.node_ids) + f" [{attribute_list}];"
    )
