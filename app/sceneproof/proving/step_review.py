"""The verifier's comment on a step that the user wrote or changed."""

from collections.abc import Iterator
from dataclasses import replace

from sceneproof.domain.job import Job
from sceneproof.domain.proof import (
    Comment,
    Evidence,
    Relation,
    Step,
    Verdict,
    create_review_comment,
)
from sceneproof.proving.context import SearchContext
from sceneproof.proving.prover import Prover
from sceneproof.proving.relations import join_children
from sceneproof.proving.sources.links import build_link_evidence
from sceneproof.reasoning.calibration import MIN_THRESHOLD
from sceneproof.reasoning.decomposition import (
    DIRECTED_RELATIONS,
    ClaimSplit,
    find_relation,
    split_claims,
)
from sceneproof.reasoning.questions import build_hypotheses

_VERDICT_PRIORITY = (Verdict.UNPROVEN, Verdict.CONDITIONAL, Verdict.SUPPORTED, Verdict.CONTRADICTED)


def review_step(context: SearchContext, step: Step, question: str = "") -> Job[Comment]:
    """Verify `step` on its evidence and its children. A contradiction outranks any support.

    If `question` is given, the step's claim is an answer to it.
    """
    claim = build_hypotheses(context, question, [step.claim])[0] if question else step.claim
    reviews: list[Step] = []
    if evidence := [item for item in step.evidence if not item.link]:
        leaf = yield from Prover(context).verify_claim(claim, evidence)
        prefix = "On what it cites: " * (leaf.verdict is Verdict.UNPROVEN)
        reviews.append(replace(leaf, rationale=prefix + leaf.rationale))
    reviews += (_review_link(context, claim, item) for item in step.evidence if item.link)
    reviews += _review_children(context, replace(step, claim=claim))
    best_review = max(
        reviews, key=lambda review: (_VERDICT_PRIORITY.index(review.verdict), review.probability)
    )
    comment = create_review_comment(best_review)
    return (
        replace(comment, text=f"It read the answer as “{claim}” {comment.text}")
        if question
        else comment
    )


def _review_children(context: SearchContext, step: Step) -> Iterator[Step]:
    if not step.children:
        return
    if step.relation is not Relation.FOLLOWS:
        yield join_children(replace(step, assumes=()))
        return
    claim, proved_children = (
        step.claim,
        tuple(child for child in step.children if child.verdict.holds),
    )
    if not proved_children:
        yield Step(claim, rationale="None of the steps below it holds.")
        return
    relation = find_relation(context, claim)
    if relation in DIRECTED_RELATIONS and all(
        find_relation(context, child.claim) != relation for child in proved_children
    ):
        yield _review_relation(context, claim, proved_children)
        return
    premises = [
        child.claim if child.claim[-1] in ".!?" else f"{child.claim}." for child in proved_children
    ]
    inference = context.verifier.verify_inference(premises, claim)
    subject = "the steps below it" + " that hold" * (proved_children != step.children)
    if inference < MIN_THRESHOLD:
        yield Step(claim, probability=inference, rationale=f"It does not follow from {subject}.")
    else:
        tree = join_children(
            Step(claim, relation=Relation.FOLLOWS, children=proved_children, inference=inference)
        )
        yield replace(tree, rationale=f"It follows from {subject}.") if tree.verdict.holds else tree


def _review_relation(context: SearchContext, claim: str, steps: tuple[Step, ...]) -> Step:
    """Test a relation that no child states on the evidence of the children for its two parts."""
    (split,), score = split_claims(context, [claim]), context.verifier.score_entailment
    if not isinstance(split, ClaimSplit):
        return Step(claim, rationale="No step below it says how its two halves relate.")
    children = []
    for part in split.parts:
        children.append(max(steps, key=lambda step: score(step.claim, part)))
        if score(children[-1].claim, part) < MIN_THRESHOLD:
            return Step(claim, rationale=f"No step below it says “{part}”")
    return join_children(Step(claim, relation=split.relation, children=tuple(children)))


def _review_link(context: SearchContext, claim: str, evidence: Evidence) -> Step:
    graph = context.graph
    links = {(link.cause, link.effect): link for link in graph.links} if graph else {}
    link = links.get(evidence.link) if evidence.link else None
    if not (graph and link and link.causal):
        return Step(claim, rationale="The causal graph does not have this link, or rejects it.")
    captions = {event.id: event.text for event in graph.events}
    cause, effect = captions[link.cause], captions[link.effect]
    relation, pairs = find_relation(context, claim), [(f"{cause} {effect}", claim)]
    if relation in DIRECTED_RELATIONS:
        split = split_claims(context, [claim])[0] if relation is Relation.BECAUSE else None
        pairs = (
            list(zip((effect, cause), split.parts, strict=True))
            if isinstance(split, ClaimSplit)
            else []
        )
    probability = context.verifier.score_weakest_entailment(pairs) if pairs else 0.0
    if probability < MIN_THRESHOLD:
        return Step(claim, probability=probability, rationale="The link does not say this.")
    assumptions = build_link_evidence(graph, link)[1]
    verdict = Verdict.CONDITIONAL if assumptions else Verdict.SUPPORTED
    return Step(claim, verdict, probability, "A causal link shows it.", assumptions)
