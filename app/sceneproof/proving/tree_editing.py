"""Adding, removing and moving the steps of a proof. Needs no model.

No edit changes a verdict that the user set. A model's verdict is never raised, and becomes unproven
when a step on which it depends is removed.
"""

from dataclasses import replace

from sceneproof.domain.errors import InputError
from sceneproof.domain.proof import Relation, Step, StepPath, Verdict
from sceneproof.proving.propagation import replace_at_path
from sceneproof.proving.relations import join_children

MAX_STEPS, MAX_DEPTH = 100, 12

_UNORDERED_RELATIONS = (
    None,
    Relation.AND,
    Relation.FOLLOWS,
)  # The order of their parts has no meaning.


def insert_child(
    proof: Step, parent: StepPath, step: Step, index: int | None
) -> tuple[Step, StepPath]:
    """Insert `step` at `index` (None: last) below the path `parent`; return the proof and its
    path.
    """
    parent_step = proof.get_step(parent)
    _reject_listing(parent_step)
    # The parts of "A before B" stay together under their relation, which can then still be checked.
    siblings = (
        parent_step.children
        if parent_step.relation in _UNORDERED_RELATIONS
        else (replace(parent_step, note=""),)
    )
    position = len(siblings) if index is None else min(max(index, 0), len(siblings))
    updated_parent = replace(
        parent_step,
        relation=Relation.FOLLOWS,
        children=(*siblings[:position], step, *siblings[position:]),
        evidence=parent_step.evidence if parent_step.relation in _UNORDERED_RELATIONS else (),
        inference=parent_step.inference if parent_step.relation in _UNORDERED_RELATIONS else None,
        by_user=parent_step.by_user or not step.written,
        quality=None,
        comment=None,
    )
    proof = replace_at_path(proof, parent, updated_parent)
    _check_size(proof)
    return proof, (*parent, position)


def remove_child(proof: Step, path: StepPath) -> Step:
    """Return `proof` without the step at `path`."""
    parent_step, index = proof.get_step(path[:-1]), path[-1]
    siblings = parent_step.children[:index] + parent_step.children[index + 1 :]
    updated_parent = replace(parent_step, children=siblings, quality=None, comment=None)
    if parent_step.listing:
        return replace_at_path(
            proof,
            path[:-1],
            updated_parent if parent_step.by_user else join_children(updated_parent),
        )
    updated_parent = replace(updated_parent, relation=Relation.FOLLOWS if siblings else None)
    if not (parent_step.by_user or parent_step.children[index].written):
        updated_parent = replace(
            updated_parent,
            verdict=Verdict.UNPROVEN,
            probability=0.0,
            rationale="The user took away a step that it rested on.",
            assumes=(),
            by_user=True,
        )
    return replace_at_path(proof, path[:-1], updated_parent)


def move_child(
    proof: Step, path: StepPath, parent: StepPath, index: int | None
) -> tuple[Step, StepPath]:
    """Move the step at `path` to `index` below `parent`, a path in the unchanged `proof`.

    Returns the new proof and the step's new path.
    """
    if parent[: len(path)] == path:
        raise InputError("A step cannot be moved below itself.")
    _reject_listing(proof.get_step(path[:-1]))
    if parent == path[:-1]:
        return _reorder_child(proof, path, index)
    depth = len(path) - 1
    if parent[:depth] == path[:depth] and parent[depth:] > path[depth:]:
        parent = (*parent[:depth], parent[depth] - 1, *parent[depth + 1 :])
    return insert_child(remove_child(proof, path), parent, proof.get_step(path), index)


def _reorder_child(proof: Step, path: StepPath, index: int | None) -> tuple[Step, StepPath]:
    parent_step = proof.get_step(path[:-1])
    parts = list(parent_step.children)
    step = parts.pop(path[-1])
    position = len(parts) if index is None else min(max(index, 0), len(parts))
    if position != path[-1] and parent_step.relation not in _UNORDERED_RELATIONS:
        raise InputError(
            f"These steps keep their order, as “{parent_step.relation}” depends on it."
        )
    parts.insert(position, step)
    return replace_at_path(proof, path[:-1], replace(parent_step, children=tuple(parts))), (
        *path[:-1],
        position,
    )


def _reject_listing(step: Step) -> None:
    if step.listing:
        raise InputError(
            "A list keeps its moments in order of time. Pin a moment to a step of an argument."
        )


def _check_size(proof: Step) -> None:
    paths = [path for path, _ in proof.walk()]
    if len(paths) > MAX_STEPS + len(proof.children) * bool(proof.listing):
        raise InputError(f"An argument can have at most {MAX_STEPS} steps.")
    if max(map(len, paths)) > MAX_DEPTH:
        raise InputError(f"An argument can go at most {MAX_DEPTH} levels deep.")
