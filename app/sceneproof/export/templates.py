"""Renders the Jinja templates of the HTML and Markdown reports."""

import base64
from collections.abc import Callable
from typing import Any

import jinja2

from sceneproof.assets import RESOURCES
from sceneproof.domain import formatting, quotations, verdict_reasons
from sceneproof.export import report
from sceneproof.export.export_data import ExportContents

TEMPLATE_DIRECTORY = RESOURCES / "templates"


def render_template(
    name: str, escape: Callable[[Any], str], contents: ExportContents, **values: object
) -> bytes:
    """Render the template `name`.

    Every printed value goes through `escape`, unless it is marked `safe`.
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATE_DIRECTORY),
        autoescape=name.endswith(".html"),
        finalize=lambda value: value if hasattr(value, "__html__") else escape(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    common_values = {
        "formatting": formatting,
        "verdict_reasons": verdict_reasons,
        "report": report,
        "quotations": quotations,
        "contents": contents,
        "events": contents.events,
    }
    return environment.get_template(name).render(common_values | values).encode()
