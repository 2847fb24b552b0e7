"""Explains the verdict of a step in sentences, from its evidence or its children."""

from dataclasses import replace

from sceneproof.domain.formatting import USER_TAG, describe_evidence
from sceneproof.domain.people import list_distinct_assumptions
from sceneproof.domain.proof import Relation, Step, Verdict

GIVEN_NOTICE = "The question takes this for granted, so it is checked but is not the answer."

_RELATION_PHRASES = {
    Relation.AND: "they belong together",
    Relation.BEFORE: "the first comes before the second",
    Relation.AFTER: "the first comes after the second",
    Relation.WHILE: "they happen at the same time",
    Relation.BECAUSE: "the second is the reason for the first",
}


def describe_step(step: Step) -> str:
    """Describe `step` in one sentence: its claim, its verdict and the reason."""
    claim = _quote_claim(step.claim)
    if step.pending:
        return f"{claim} is being checked."
    if step.verdict is Verdict.CONDITIONAL and step.assumes:
        assumptions = "; ".join(
            assumption.text.rstrip(".") for assumption in list_distinct_assumptions(step.assumes)
        )
        suffix = f" (assuming: {assumptions})."
    else:
        suffix = "."
    if step.by_user:
        return f"{claim} is {step.verdict}, as {USER_TAG}{suffix}"
    step = replace(step, children=step.effective_children)
    reason = _describe_children_reason(step) if step.children else _describe_evidence_reason(step)
    return f"{claim} is {step.verdict}{': ' if reason else ''}{reason}{suffix}"


def is_rationale_on_card(step: Step) -> bool:
    """Return whether the card of `step` shows its rationale, because nothing else explains it."""
    children_hold = all(child.verdict.holds for child in step.children)
    is_explained = step.evidence or (step.children and (step.verdict.holds or not children_hold))
    return not (is_explained or step.pending)


def describe_reasoning(step: Step) -> str:
    """Return the reasons for the verdict of `step` that its card does not show, or ""."""
    if step.pending or step.by_user:
        return ""
    sources = [describe_evidence(item, with_tags=False).lower() for item in step.evidence]
    is_displayed = is_rationale_on_card(step) or step.rationale.lower().rstrip(".") in sources
    reason = "" if is_displayed else step.rationale
    if not step.rationale and step.effective_children:
        clause = _describe_children_reason(replace(step, children=step.effective_children))
        if step.relation is Relation.FOLLOWS and step.verdict.holds:
            clause = "it follows from the steps below it"
        reason = clause and f"{clause[0].upper()}{clause[1:]}."
    return " ".join(filter(None, (reason, GIVEN_NOTICE * step.given)))


def _quote_claim(claim: str) -> str:
    return f"“{claim.rstrip('.')}”"


def _describe_evidence_reason(step: Step) -> str:
    if not step.evidence:
        return "nothing was found that settles it" if step.verdict is Verdict.UNPROVEN else ""
    first_evidence, *other_evidence = step.evidence
    source = describe_evidence(first_evidence)
    if other_evidence:
        noun = "pieces" if other_evidence[1:] else "piece"
        source += f", with {len(other_evidence)} more {noun} of evidence"
    if step.verdict is Verdict.UNPROVEN:
        return f"the closest evidence, {source}, is not enough"
    return (
        f"there is evidence against it, {source}"
        if step.verdict is Verdict.CONTRADICTED
        else source
    )


def _describe_children_reason(step: Step) -> str:
    if step.listing:
        count = sum(child.verdict.holds for child in step.children)
        return f"it rests on {count} checked moment{'s' * (count != 1)}"
    if step.relation is Relation.NOT:
        negated_step = step.children[0]
        return f"its opposite, {_quote_claim(negated_step.claim)}, is {negated_step.verdict}"
    if step.relation is Relation.FOLLOWS and all(child.verdict.holds for child in step.children):
        facts = " and ".join(_quote_claim(child.claim) for child in step.children)
        return f"it {'follows' if step.verdict.holds else 'does not follow'} from {facts}"
    if not step.verdict.holds:
        failing_children = [child for child in step.children if not child.verdict.holds]
        if failing_children:
            child = min(failing_children, key=lambda child: child.verdict is not step.verdict)
            return f"its part {_quote_claim(child.claim)} is {child.verdict}"
    elif not all(child.verdict.holds for child in step.children):
        return ""
    relation = _RELATION_PHRASES[step.relation or Relation.AND]
    if step.verdict is Verdict.UNPROVEN:
        return f"its parts hold, but nothing shows that {relation}"
    if step.verdict is Verdict.CONTRADICTED:
        return f"its parts hold, but it is not so that {relation}"
    summary = {1: "its part holds", 2: "both of its parts hold"}.get(
        len(step.children), f"all {len(step.children)} of its parts hold"
    )
    return summary if step.relation in (Relation.AND, None) else f"{summary}, and {relation}"
