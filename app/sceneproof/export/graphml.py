"""Renders a `.graphml` file for Gephi, yEd, Cytoscape and NetworkX."""

from xml.etree import ElementTree as Xml

from sceneproof.export.export_data import ExportContents
from sceneproof.export.graph_data import build_graph_elements


def render_graphml(contents: ExportContents) -> bytes:
    """Return `contents` as a `.graphml` file."""
    root = Xml.Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    graph = Xml.Element("graph", edgedefault="directed")
    keys: dict[str, dict[str, str]] = {}
    for element in build_graph_elements(contents):
        tag, id_attributes = (
            ("node", ["id"]) if len(element.node_ids) == 1 else ("edge", ["source", "target"])
        )
        xml_element = Xml.SubElement(
            graph, tag, dict(zip(id_attributes, element.node_ids, strict=True))
        )
        label = element.attributes.get("text") or " ".join(element.caption)
        for name, value in (({"label": label} if label else {}) | element.attributes).items():
            value_type = {str: "string", bool: "boolean"}.get(type(value), "double")
            keys[f"{tag}_{name}"] = {"for": tag, "attr.name": name, "attr.type": value_type}
            text = str(value).lower() if value_type == "boolean" else str(value)
            Xml.SubElement(xml_element, "data", key=f"{tag}_{name}").text = text
    root.extend(Xml.Element("key", {"id": key} | declaration) for key, declaration in keys.items())
    root.append(graph)
    Xml.indent(root)
    data: bytes = Xml.tostring(root, encoding="utf-8", xml_declaration=True)
    return data
