"""The rationale of a link, which adds to its two events (iReason's section 4.5)."""

from sceneproof.causality.options import LINKS
from sceneproof.domain.causal import Event, Link
from sceneproof.domain.people import find_labels, remove_labels
from sceneproof.reasoning.lexical import (
    contains_phrase,
    extract_names,
    extract_stems,
    format_sentence,
)
from sceneproof.reasoning.model_context import ModelContext
from sceneproof.reasoning.story_reasoner import create_story_reasoner


def format_default_rationale(cause: Event, effect: Event, link: Link, is_timed: bool = True) -> str:
    """Describe the order and shared words of `cause` and `effect`, without a model."""
    gap = effect.start - cause.end
    if not is_timed:
        order = "the one follows the other directly" if gap < 1 else "the one comes first"
    elif gap < LINKS.max_immediate_seconds:
        order = "the one follows the other at once"
    else:
        order = f"the one follows the other by {gap:.0f} seconds"
    stems = extract_stems(cause.claim) & extract_stems(effect.claim)
    stems -= extract_stems(" ".join(_list_names(cause.claim, effect.claim)))
    shared_words = [
        word for word in link.words if extract_stems(word) and extract_stems(word) <= stems
    ]
    suffix = f", and both involve “{'” and “'.join(shared_words[:2])}”" if shared_words else ""
    return f"No reason is stated. Only their wording and order join them: {order}{suffix}."


def write_rationale(
    cause: Event, effect: Event, link: Link, context: ModelContext, is_timed: bool
) -> str:
    """Return a checked general fact by which `cause` leads to `effect`, or else the default."""
    if link.causal:
        fact = create_story_reasoner(context).explain_link(cause.claim, effect.claim)
        if _is_explanation(context, fact, cause.claim, effect.claim):
            return f"{format_sentence(fact)} (Background knowledge.)"
    return format_default_rationale(cause, effect, link, is_timed)


def _is_explanation(context: ModelContext, fact: str, cause: str, effect: str) -> bool:
    """Require that `fact` adds to both events, concerns both, names no one, and is true."""
    has_name = find_labels(fact) or any(
        contains_phrase(fact, name) for name in _list_names(cause, effect)
    )
    new_stems = extract_stems(fact) - extract_stems(f"{cause} {effect}")
    if has_name or len(new_stems) < LINKS.min_new_stem_count:
        return False
    fact_vector, *event_vectors = context.models.encoder.embed([fact, cause, effect])
    return (
        all(fact_vector @ vector >= LINKS.min_fact_cosine for vector in event_vectors)
        and context.reasoner.score_general_fact(fact) > LINKS.min_general_fact_probability
    )


def _list_names(*texts: str) -> list[str]:
    return [name for text in texts for name in extract_names(remove_labels(text))]
