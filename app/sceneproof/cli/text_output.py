"""Prints proofs and causal graphs as human-readable text."""

import sys

from rich.console import Console, Group
from rich.text import Text
from rich.tree import Tree

from sceneproof.cli.terminal import sanitize_line
from sceneproof.domain import formatting
from sceneproof.domain.causal import CausalGraph
from sceneproof.domain.causal_paths import filter_causal_links
from sceneproof.domain.chapters import find_chapter_index
from sceneproof.domain.explanation import EXAMPLE_NOTICE, Explanation
from sceneproof.domain.formatting import VERDICT_SYMBOLS
from sceneproof.domain.moments import build_moment
from sceneproof.domain.people import list_distinct_assumptions
from sceneproof.domain.proof import Listing, Step, Verdict
from sceneproof.domain.quotations import group_quotations

_COLOURS = {
    Verdict.SUPPORTED: "green",
    Verdict.CONDITIONAL: "blue",
    Verdict.CONTRADICTED: "red",
    Verdict.UNPROVEN: "yellow",
}


def print_explanation(explanation: Explanation) -> None:
    """Print the answer, the proof and the other candidates of `explanation`."""
    outcome, console = explanation.outcome, _create_console()
    if outcome.query.typed:
        console.print(_create_text(f"Understood as: {outcome.query.text}", "italic"))
    verdict = outcome.proof.verdict
    summary = formatting.format_verdict(outcome.proof, outcome.probability)
    if outcome.query.is_claim:
        summary = (
            percentage := formatting.format_probability(outcome.proof)
        ) and f"{percentage} likely to be true"
    is_summary = outcome.proof.listing is Listing.SUMMARY and verdict.holds
    title = "What happens" if is_summary else formatting.describe_outcome(outcome)
    headline = _create_text(title, f"bold {_COLOURS[verdict]}")
    console.print(Text.assemble(headline, f"  ({summary})\n" if summary else "\n"))
    console.print(
        (_render_moment_list if outcome.proof.listing else _render_proof_tree)(outcome.proof)
    )
    alternatives = [
        candidate for number, candidate in enumerate(outcome.candidates) if number != outcome.best
    ]
    if alternatives:
        alternatives_tree = Tree(
            _create_text("Other options" if outcome.query.options else "Other answers", "bold")
        )
        for alternative in sorted(alternatives, key=lambda candidate: -candidate.probability):
            alternatives_tree.add(
                _render_verdict_line(alternative.text, alternative.proof, alternative.probability)
            )
        console.line()
        console.print(alternatives_tree)
    notices = " Its evidence has changed since." * explanation.stale
    notices += f" {EXAMPLE_NOTICE}" * explanation.provenance.example
    console.print(Text(), _create_text(f"Stored as {explanation.id}.{notices}", "dim"), sep="\n")


def print_graph(clip_id: str, graph: CausalGraph) -> None:
    """Print the events of `graph` with their causes, and the `clip_id` that stores it."""
    console = _create_console()
    numbers = {event.id: number for number, event in enumerate(graph.events, 1)}
    links = sorted(filter_causal_links(graph), key=lambda link: -link.probability)
    chapter = None
    for event in graph.events:
        if chapter != (chapter := find_chapter_index(graph, event)) and chapter is not None:
            console.print(
                _create_text(
                    f"Chapter {chapter + 1}: {graph.chapters[chapter].title}", "bold underline"
                )
            )
        origin_tags = formatting.format_origin_tags(by_user=event.by_user)
        location = _create_text(
            f"{numbers[event.id]}. {formatting.format_event_location(graph, event)}  ", "bold"
        )
        tree = Tree(Text.assemble(location, _create_text(event.text + origin_tags)))
        for link in (link for link in links if link.effect == event.id):
            heading = f"caused by {numbers[link.cause]} ({formatting.describe_link(link)})"
            tree.add(
                Text.assemble(
                    _create_text(heading, "blue"),
                    _create_text(link.rationale and f": {link.rationale}"),
                )
            )
        console.print(tree)
    if graph.remark:
        console.print(_create_text(graph.remark))
    console.print(_create_text(f"Stored as {clip_id}", "dim"))


def _create_console() -> Console:
    """Return a console that wraps lines only on a terminal, so that piped text is searchable."""
    return Console() if sys.stdout.isatty() else Console(width=100_000)


def _render_moment_list(proof: Step) -> Group:
    rows, clip = [], ("", "")
    for step in proof.children:
        step_moment = build_moment(step)
        if clip != (clip := (step_moment.clip, step_moment.clip_title)) and step_moment.clip_title:
            rows.append(_create_text(step_moment.clip_title, "bold underline"))
        location = formatting.describe_moment(step_moment)
        origin_tags = formatting.format_origin_tags(
            any(evidence.machine for evidence in step.all_evidence), step.by_user
        )
        description = step.claim if proof.listing is Listing.SUMMARY else step_moment.text
        text = f"{formatting.EVIDENCE_KIND_LABELS[step_moment.kind]}: {description}{origin_tags}"
        rows.append(
            Text.assemble(
                _create_text(f"{location:>11}  ", "bold"),
                _render_verdict_line(text, step, step.probability),
            )
        )
    rows += [
        _create_text(f"Assumes: {assumption.text}", "blue")
        for assumption in list_distinct_assumptions(proof.assumes)
    ]
    return Group(*rows, _create_text(proof.rationale, "dim"))


def _render_proof_tree(step: Step) -> Tree:
    parts = [_render_verdict_line(step.claim, step, step.probability)]
    if user_tag := formatting.format_user_tag(step):
        parts[0].append(f" ({user_tag})")
    if comment := formatting.describe_comment(step):
        parts.append(_create_text(comment))
    if step.note:
        parts.append(_create_text(f"Note: {step.note}"))
    if step.rationale:
        parts.append(_create_text(step.rationale, "dim"))
    parts += (
        _create_text(f"Assumes: {evidence.text}", "blue") for evidence in step.direct_assumptions
    )
    tree = Tree(Group(*parts))
    for evidence in (quotation.evidence for quotation in group_quotations(step.evidence)):
        role = f"{role}, " if (role := formatting.format_evidence_heading(step)) else ""
        source = _create_text(f"{role}{formatting.describe_evidence(evidence)}: ", "cyan")
        tree.add(Text.assemble(source, _create_text(evidence.display_text)))
    for number, child in enumerate(step.children):
        branch = _render_proof_tree(child)
        if word := formatting.format_relation_prefix(step, number):
            branch.label = Group(_create_text(word.upper(), "bold"), branch.label)
        tree.children.append(branch)
    return tree


def _render_verdict_line(text: str, step: Step, probability: float) -> Text:
    verdict, colour = step.verdict, _COLOURS[step.verdict]
    verdict_text = _create_text(f"  [{formatting.format_verdict(step, probability)}]", colour)
    return Text.assemble(
        _create_text(f"{VERDICT_SYMBOLS[verdict]} ", f"bold {colour}"),
        _create_text(text),
        verdict_text,
    )


def _create_text(text: str, style: str = "") -> Text:
    """Return sanitized `text` in `style`. Rich never parses a `Text` as markup."""
    return Text(sanitize_line(text), style)
