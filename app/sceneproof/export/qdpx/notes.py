"""Formats the text of a project's notes."""

from collections.abc import Iterable, Iterator

from sceneproof.domain import formatting
from sceneproof.domain.codes import Codebook, Coding
from sceneproof.domain.explanation import Explanation
from sceneproof.domain.proof import Step
from sceneproof.export import report

_INDENT = "    "


def format_proof_note(explanation: Explanation, title: str) -> str:
    """Return `explanation` as indented text. `title` is the title of its clip."""
    outcome = explanation.outcome
    header_lines = (
        report.format_question(outcome.query),
        formatting.describe_original_query(outcome.query),
        f"{formatting.describe_outcome(outcome)} ({report.format_confidence(outcome)})",
        report.STALE_NOTICE * explanation.stale,
        "" if outcome.query.across else f"Clip: {title}",
    )
    blocks = [_format_block(header_lines)]
    for path, step in outcome.proof.walk():
        heading = (
            f"Step {formatting.format_step_number(path)} ({formatting.format_verdict(step)}): "
            f"{step.claim}"
        )
        blocks.append(_format_block([heading + report.format_user_suffix(step)], len(path)))
        blocks[-1] += _format_block(_describe_support(step), len(path) + 1)
    if alternatives := report.get_alternatives(outcome):
        alternative_lines = (
            f"{alternative.text}: {report.explain_rejection(alternative, outcome)}"
            for alternative in alternatives
        )
        blocks.append(_format_block(["Other candidates"]) + _format_block(alternative_lines, 1))
    facts = (f"{name}: {value}" for name, value in report.build_provenance_metadata(explanation))
    return "\n".join([*blocks, _format_block(["Provenance"]) + _format_block(facts, 1)])


def format_unanchored_codings(codings: Iterable[Coding], codebook: Codebook) -> str:
    """Return a note that lists `codings`, which have no selection in the project."""
    blocks = [
        _format_block(["These codings are on no line of the transcript, and on no recording here."])
    ]
    for coding in codings:
        location = (
            formatting.format_time_range(span.start, span.end)
            if (span := coding.span)
            else coding.place
        )
        memo = coding.memo and f"Memo: {coding.memo}"
        blocks.append(_format_block([f"{codebook.path(coding.code)} ({location})"]))
        blocks[-1] += _format_block([*coding.text.splitlines(), *memo.splitlines()], 1)
    return "\n".join(blocks)


def _describe_support(step: Step) -> Iterator[str]:
    if step.relation:
        yield f"Relation of its parts: {step.relation}"
    if step.rationale:
        yield f"Why: {step.rationale}"
    yield formatting.describe_comment(step)
    for evidence in step.evidence:
        role = formatting.format_evidence_heading(step) or "Evidence"
        yield f"{role}: {evidence.display_text}, {formatting.describe_evidence(evidence)}"
    for assumption in step.assumes:
        yield f"Assumes: {assumption.text}"
    for rejection in step.rejected:
        yield f"Rejected: “{rejection.text}” ({rejection.check})"
    if step.note:
        yield f"User’s note: {step.note}"


def _format_block(lines: Iterable[str], depth: int = 0) -> str:
    return "".join(f"{_INDENT * depth}{formatting.sanitize_text(line)}\n" for line in lines if line)
