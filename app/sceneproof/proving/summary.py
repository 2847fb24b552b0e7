"""The summary: the reasoner writes it from the events, and each sentence is proved from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from sceneproof.domain.causal import CausalGraph, Event
from sceneproof.domain.causal_paths import compute_event_weights
from sceneproof.domain.clip import Span
from sceneproof.domain.job import Job, Progress
from sceneproof.domain.people import find_labels, remove_labels
from sceneproof.domain.proof import Listing, Relation, Step
from sceneproof.proving.context import SearchContext
from sceneproof.proving.graph_answers import get_event_proof
from sceneproof.proving.options import SUMMARY
from sceneproof.proving.relations import join_children
from sceneproof.proving.sources.links import find_link_step
from sceneproof.reasoning.decomposition import (
    DIRECTED_RELATIONS,
    ClaimSplit,
    find_relation,
    split_claims,
)
from sceneproof.reasoning.lexical import extract_names, extract_stems, format_sentence, split_words
from sceneproof.reasoning.story_reasoner import create_story_reasoner


@dataclass(frozen=True, slots=True)
class _Premise:
    """A proved step, with the `weight` by which it is preferred when not all fit in a prompt."""

    step: Step
    weight: float


def build_summary(context: SearchContext) -> Job[Step]:
    """Return the proved sentences of each chapter, after an overview if there are several."""
    root = Step("What happens", relation=Relation.FOLLOWS, listing=Listing.SUMMARY)
    if not (graph := context.graph) or graph.partial:
        return replace(root, rationale="The clip's events have not been found yet.")
    scope = context.span or Span(0, float("inf"))
    events = [event for event in graph.events if scope.start <= event.start < scope.end]
    if not (sections := _split_sections(graph, events, scope)):
        rationale = "Its events have no proofs. Find them again." if events else graph.remark
        return replace(root, rationale=rationale)
    weights, summaries = compute_event_weights(graph), list[list[Step]]()
    overview_fraction = SUMMARY.overview_fraction * (len(sections) > 1)
    for position, (span, section_events) in enumerate(sections):
        yield Progress("Writing the summary", position, len(sections))
        premises = [
            _Premise(get_event_proof(graph, event), weights[event.id]) for event in section_events
        ]
        max_words = _compute_word_limit(context, span, 1 - overview_fraction)
        summaries.append((yield from _write_sentences(context, premises, max_words)))
    sentences = [step for steps in summaries for step in steps]
    if overview_fraction:
        yield Progress("Writing the overview")
        premises = [
            _Premise(step, -position) for steps in summaries for position, step in enumerate(steps)
        ]
        max_words = _compute_word_limit(context, scope, overview_fraction)
        overview = yield from _write_sentences(context, premises, max_words)
        sentences[:0] = [replace(step, overview=True) for step in overview]
    rationale = "Each sentence is proved from the clip's events."
    return join_children(replace(root, children=tuple(sentences), rationale=rationale))


def _split_sections(
    graph: CausalGraph, events: Sequence[Event], scope: Span
) -> list[tuple[Span, list[Event]]]:
    """Return the part of `scope` in each chapter that has a proved event, with those events."""
    spans = [
        Span(max(chapter.start, scope.start), min(chapter.end, scope.end))
        for chapter in graph.chapters
    ]
    proved_events = [event for event in events if event.proof or event.by_user]
    sections = (
        (span, [event for event in proved_events if span.start <= event.start < span.end])
        for span in spans or [scope]
    )
    return [section for section in sections if section[1]]


def _compute_word_limit(context: SearchContext, span: Span, fraction: float) -> int:
    """Return `fraction` of the words that a summary of the dialogue within `span` may have."""
    assert context.graph
    word_count = sum(
        len(split_words(line.text))
        for index, line in enumerate(context.clip.lines)
        if span.start <= ((line.start or 0) if context.graph.timed else index) < span.end
    )
    limit = int(word_count * SUMMARY.max_word_fraction * fraction)
    return min(max(limit, SUMMARY.min_word_limit), SUMMARY.max_word_limit)


def _write_sentences(
    context: SearchContext, candidates: Sequence[_Premise], max_words: int
) -> Job[list[Step]]:
    """Return proved sentences of up to `max_words` in all, or else one of `candidates`."""
    premises, sentences = _select_premises(candidates), list[Step]()
    proposals = (
        create_story_reasoner(context).summarize_events([p.claim for p in premises], max_words)
        if premises[1:]
        else []
    )
    for proposal in filter(split_words, proposals):
        yield Progress("Checking the summary")
        for step in _rewrite_until_proved(context, format_sentence(proposal), premises):
            if _count_words([*sentences, step]) <= max_words and not _is_repeated(step, sentences):
                sentences.append(step)
    if sentences:
        return sentences
    best_candidate = min(
        candidates, key=lambda item: (max(_count_words([item.step]), max_words), -item.weight)
    )
    return [best_candidate.step]


def _select_premises(candidates: Sequence[_Premise]) -> list[Step]:
    """Take the weightiest of each run of `candidates`, which bounds the prompt's length."""
    count = min(len(candidates), SUMMARY.max_premise_count)
    boundaries = [len(candidates) * index // count for index in range(count + 1)]
    return [
        max(candidates[start:end], key=lambda item: item.weight).step
        for start, end in pairwise(boundaries)
    ]


def _rewrite_until_proved(
    context: SearchContext, sentence: str, premises: Sequence[Step]
) -> list[Step]:
    """Return the proof of `sentence`, or else of its clauses, or else the closest premise."""
    is_directed = find_relation(context, sentence) in DIRECTED_RELATIONS
    if not is_directed and (step := _prove_sentence(context, sentence, premises)):
        return [step]
    (split,) = split_claims(context, [sentence])
    if isinstance(split, ClaimSplit) and split.relation is not Relation.NOT:
        proofs = (_prove_sentence(context, part, premises) for part in split.parts)
        parts = tuple(filter(None, proofs))
        if len(parts) == len(split.parts):
            step = _join_parts(context, sentence, split.relation, parts)
            return [step] if step.verdict.holds else list(parts)
        if parts:
            return list(parts)
    cosine, closest_premise = _rank_premises(context, sentence, premises)[0]
    return [closest_premise] if cosine >= SUMMARY.min_replacement_cosine else []


def _join_parts(
    context: SearchContext, sentence: str, relation: Relation, parts: tuple[Step, ...]
) -> Step:
    """A *because* holds only on a link of the graph, and an order only on the evidence's times."""
    effect, cause = parts
    link_step = find_link_step(context, cause, effect) if relation is Relation.BECAUSE else None
    step = replace(link_step or Step(""), claim=sentence, relation=relation, children=parts)
    return join_children(step)


def _prove_sentence(context: SearchContext, sentence: str, premises: Sequence[Step]) -> Step | None:
    """Return a proof of `sentence` from the fewest of the closest `premises`, or None."""
    ranked_premises = [step for _, step in _rank_premises(context, sentence, premises)]
    if ranked_premises[0].claim == sentence:
        return ranked_premises[0]
    for count in range(1, min(len(premises), SUMMARY.max_cited_count) + 1):
        children = tuple(step for step in premises if step in ranked_premises[:count])
        text = " ".join(step.claim for step in children)
        if (
            _has_all_names(text, sentence)
            and context.verifier.score_entailment(text, sentence) >= SUMMARY.min_entailment
        ):
            verification = (
                context.verifier.verify_conclusion(text, sentence)
                if children[1:]
                else context.verifier.verify_fact(sentence, [text])
            )
            step = Step(sentence, relation=Relation.FOLLOWS, children=children)
            step = join_children(replace(step, inference=verification.probability))
            return step if verification.is_accepted and step.verdict.holds else None
    return None


def _rank_premises(
    context: SearchContext, sentence: str, premises: Sequence[Step]
) -> list[tuple[float, Step]]:
    cosines = context.passages.compute_similarities(sentence, [step.claim for step in premises])
    return sorted(zip(cosines, premises, strict=True), key=lambda pair: -pair[0])


def _has_all_names(text: str, sentence: str) -> bool:
    """The NLI model matches a name or a label that `text` lacks to anyone."""
    names = extract_names(remove_labels(sentence))
    return set(find_labels(sentence)) <= set(find_labels(text)) and all(
        extract_stems(name) <= extract_stems(text) for name in names
    )


def _is_repeated(step: Step, sentences: Sequence[Step]) -> bool:
    """Return whether `step` rests only on events that `sentences` already tell."""
    return set(step.leaves) <= {leaf for sentence in sentences for leaf in sentence.leaves}


def _count_words(steps: Sequence[Step]) -> int:
    return sum(len(split_words(step.claim)) for step in steps)
