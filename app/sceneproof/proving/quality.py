"""TV-TREES' tree-quality scores (its sections 3.2 and 5), from the model in `settings.judge`."""

from dataclasses import replace
from functools import partial
from statistics import fmean

from sceneproof.domain.proof import EvidenceKind, Quality, Relation, Step
from sceneproof.proving.context import SearchContext
from sceneproof.reasoning.questions import build_yes_no_questions


def score_tree(context: SearchContext, step: Step) -> Step:
    """Return `step` with `quality` set on it and on all its descendants."""
    if not step.children:
        return replace(step, quality=Quality(_score_acceptability(context, step)))
    children = tuple(score_tree(context, child) for child in step.children)
    quality = Quality(fmean(child.quality.acceptability for child in children if child.quality))
    if len(children) == 2:
        (first_claim, second_claim), score = (
            (child.claim for child in children),
            partial(_score_entailment, context),
        )
        # A conclusion need not entail its premises.
        is_inference = step.relation is Relation.FOLLOWS
        quality = replace(
            quality,
            distinctness=1
            - max(score(first_claim, second_claim), score(second_claim, first_claim)),
            relevance=None
            if is_inference
            else fmean(score(step.claim, part) for part in (first_claim, second_claim)),
            sufficiency=score(f"{first_claim} {second_claim}", step.claim),
        )
    return replace(step, children=children, quality=quality)


def _score_acceptability(context: SearchContext, leaf: Step) -> float:
    if passage := context.passages.get_cited_turns(leaf):
        return _score_entailment(context, context.passages.format_turns(passage), leaf.claim)
    if texts := [item.text for item in leaf.evidence if item.kind is EvidenceKind.WRITING]:
        return _score_entailment(
            context, context.prompts("written", text=" ".join(texts)), leaf.claim
        )
    times = [item.frame_time for item in leaf.evidence if item.kind is EvidenceKind.FRAME]
    if not times or times[0] is None or context.footage is None:
        return 0.0
    prompt = context.prompts("look", question=build_yes_no_questions(context, [leaf.claim])[0])
    return context.models.vision.look([(context.footage.get_picture(times[0]), prompt)])[0].yes


def _score_entailment(context: SearchContext, premise: str, claim: str) -> float:
    if context.settings.judge == "language":
        return context.reasoner.score_inference(premise, claim)
    return context.verifier.score_entailment(premise, claim)
