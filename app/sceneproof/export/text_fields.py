"""Recursive replacement of string fields in frozen domain records."""

from collections.abc import Callable, Collection
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

T = TypeVar("T")

# The fields that hold natural language, as opposed to IDs, revisions and enumerations.
PROSE_FIELDS = frozenset(
    "text claim rationale note check remark typed across options prompts title clip_title "
    "speaker name label memo activities words objects".split()
)


def map_text(
    value: T,
    transform: Callable[[str], str],
    field_names: Collection[str] = PROSE_FIELDS,
    override: Callable[[Any], Any] = lambda _: None,
) -> T:
    """Return a copy of `value` with `transform` applied to the strings in `field_names`.

    `override` receives each nested record. A result other than None replaces that record.
    """

    def visit_node(node: Any, is_selected: bool) -> Any:
        if isinstance(node, str):
            return transform(node) if is_selected else node
        if isinstance(node, tuple):
            return tuple(visit_node(element, is_selected) for element in node)
        if isinstance(node, dict):
            return {key: visit_node(element, is_selected) for key, element in node.items()}
        if not is_dataclass(node) or isinstance(node, type):
            return node
        names = (field.name for field in fields(node))
        return override(node) or replace(
            node, **{name: visit_node(getattr(node, name), name in field_names) for name in names}
        )

    result: T = visit_node(value, False)
    return result
