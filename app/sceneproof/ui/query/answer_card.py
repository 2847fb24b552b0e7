"""The card that displays an answer with its verdict, assumptions and warnings."""

from collections.abc import Iterator
from functools import partial
from pathlib import PurePath

from PySide6.QtWidgets import QWidget

from sceneproof.domain.explanation import EXAMPLE_NOTICE, Explanation, Outcome, Query
from sceneproof.domain.formatting import (
    describe_outcome,
    describe_span,
    find_failing_step,
    format_user_tag,
)
from sceneproof.domain.library import StepRef
from sceneproof.domain.people import list_distinct_assumptions
from sceneproof.domain.proof import Listing, Verdict
from sceneproof.domain.quotations import describe_provenance
from sceneproof.ui.commands import Command
from sceneproof.ui.context import UiContext
from sceneproof.ui.controls import (
    ClickableFrame,
    LayoutItem,
    create_button,
    create_column,
    create_frame,
    create_label,
    create_row,
    create_stretch_row,
    format_count,
)
from sceneproof.ui.proof_widgets import create_assumption_box, create_verdict_row


def create_answer_card(context: UiContext, explanation: Explanation) -> QWidget:
    """Return the card that displays the answer of the stored `explanation`."""
    outcome = explanation.outcome
    is_unproven = not outcome.query.is_claim and not outcome.proof.verdict.holds
    content = create_column(*_create_card_items(context, explanation, is_unproven), margin=10)
    return create_frame(content, "guess" if is_unproven else "answer")


def create_proof_card(outcome: Outcome) -> QWidget:
    """Return the card for an `outcome` that is not among the open clip's explanations."""
    answer_labels = [create_label(describe_outcome(outcome), "title")] * (
        not outcome.query.is_claim
    )
    content = create_column(
        create_query_label(outcome.query),
        *answer_labels,
        create_verdict_row(outcome.proof),
        margin=10,
    )
    return create_frame(content, "answer")


def format_authorship(outcome: Outcome) -> str:
    """Return "Yours" or "Corrected" if the user wrote or corrected `outcome`, and otherwise ""."""
    if outcome.by_user:
        return "Yours"
    steps = [step for candidate in outcome.candidates for _, step in candidate.proof.walk()]
    is_corrected = any(
        step.by_user or any(evidence.by_user or evidence.pinned for evidence in step.evidence)
        for step in steps
    )
    return "Corrected" * is_corrected


def format_headline(outcome: Outcome) -> str:
    """Return the answer of `outcome`, or the length of a summary, which has its own panel."""
    if outcome.proof.listing is Listing.SUMMARY and outcome.moments:
        return f"A summary in {format_count(len(outcome.moments), 'sentence')}"
    return describe_outcome(outcome, tag_user_answer=False)


def format_scope(query: Query) -> str:
    """Return the collection or span that `query` covers, or "" for one whole clip."""
    if query.across:
        return f"Across {PurePath(query.across).name}"
    return f"Only {describe_span(query.span)}" if query.span else ""


def create_query_label(query: Query, role: str = "muted") -> QWidget:
    """Return a label with the text and the scope of `query`, styled as `role`."""
    scope_suffix = f" ({format_scope(query)})" if format_scope(query) else ""
    return create_label(query.text + scope_suffix, role, selectable=True)


def _create_query_items(context: UiContext, query: Query, role: str) -> Iterator[LayoutItem]:
    if not query.typed:
        yield create_query_label(query, role)
        return
    edit_button = create_button("Edit", context.actions[Command.EDIT_QUESTION].trigger, "link")
    edit_button.setToolTip("Change how it was understood, and ask again")
    yield create_stretch_row(
        create_label(f"“{query.typed}” was understood as", "small"), edit_button
    )
    yield create_query_label(query, role)


def _create_user_answer_items(context: UiContext, explanation: Explanation) -> Iterator[LayoutItem]:
    outcome, write_answer = explanation.outcome, context.actions[Command.WRITE_ANSWER].trigger
    if outcome.query.is_claim or outcome.query.listing:
        return
    if not outcome.candidates[-1].by_user:
        yield create_button("Write my own answer…", write_answer, "link")
        return
    buttons = [create_button("Edit my answer…", write_answer, "link")]
    if outcome.candidates[1:]:
        withdraw_answer = partial(
            context.apply_correction, lambda editor: editor.withdraw_answer(explanation.id)
        )
        buttons.append(create_button("Withdraw it", withdraw_answer, "link"))
    yield create_row(*buttons, None, spacing=12)


def _create_dispute_items(context: UiContext, outcome: Outcome) -> Iterator[LayoutItem]:
    if disputed_paths := [path for path, step in outcome.proof.walk() if step.is_disputed]:
        text = f"The verifier disagrees with you on {format_count(len(disputed_paths), 'step')}."
        yield ClickableFrame(
            text,
            create_column(create_label(text, Verdict.CONDITIONAL)),
            lambda: context.selection.select_candidate(outcome.best, disputed_paths[0]),
        )


def _create_card_items(
    context: UiContext, explanation: Explanation, is_unproven: bool
) -> Iterator[LayoutItem]:
    outcome, proof = explanation.outcome, explanation.outcome.proof
    notices = [EXAMPLE_NOTICE] * explanation.provenance.example
    notices += ["Stale: the lines or links that it cites have changed."] * explanation.stale
    if notices:
        rerun_button = create_button("Run again", context.actions[Command.RUN_AGAIN].trigger)
        yield create_frame(
            create_stretch_row(create_label(" ".join(notices)), rerun_button, margin=6), "info"
        )
    if outcome.query.is_claim:
        yield from _create_query_items(context, outcome.query, "strong")
        yield create_verdict_row(proof)
    else:
        yield from _create_query_items(context, outcome.query, "muted")
        yield create_label(format_headline(outcome), "title", selectable=True)
        yield create_verdict_row(proof, None if proof.listing else outcome.probability)
    yield from _create_dispute_items(context, outcome)
    if proof.listing and proof.verdict.holds:
        yield create_label(proof.rationale, "small")
    if is_unproven and outcome.answer and not outcome.by_user:
        yield create_label("The clip does not prove this guess.", "strong")
    if (path := find_failing_step(proof)) is not None:
        facts = [leaf for leaf in proof.leaves if leaf.evidence or not leaf.verdict.holds]
        if 0 < (proved_count := sum(fact.verdict.holds for fact in facts)) < len(facts):
            yield create_label(
                f"The clip gives {proved_count} of the {len(facts)} facts that it needs.", "muted"
            )
        step = proof.get_step(path)
        prefix = "Missing step" if step.verdict is Verdict.UNPROVEN else "Fails at"
        text = f"{prefix}: {step.claim}" if path else step.rationale
        if text:
            yield ClickableFrame(
                text,
                create_column(create_label(text, "muted")),
                lambda: context.selection.select_candidate(outcome.best, path),
            )
    for assumption in list_distinct_assumptions(proof.assumes) if proof.verdict.holds else ():
        yield create_assumption_box(context, assumption, StepRef(explanation.id, outcome.best))
    if provenance := describe_provenance(proof):
        yield create_label(provenance, "small")
    if format_authorship(outcome) and not format_user_tag(proof):
        yield create_label("It takes your corrections into account.", "user")
    yield from _create_user_answer_items(context, explanation)
