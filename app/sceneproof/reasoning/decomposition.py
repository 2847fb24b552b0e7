"""Checked rewrites of claims and dialogue into simpler facts."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import sentencex

from sceneproof.domain.errors import InputError
from sceneproof.domain.proof import Rejection, Relation
from sceneproof.reasoning.follow_ups import resolve_references
from sceneproof.reasoning.lexical import (
    format_clause,
    format_sentence,
    has_relative_pronoun,
    normalize_text,
    split_words,
)
from sceneproof.reasoning.model_context import ModelContext
from sceneproof.reasoning.options import REASONING_OPTIONS
from sceneproof.reasoning.reasoner import Decomposition

TEMPORAL_RELATIONS = (Relation.BEFORE, Relation.AFTER, Relation.WHILE)
# Two true parts do not prove these, and the NLI model often accepts them in either direction.
DIRECTED_RELATIONS = (*TEMPORAL_RELATIONS, Relation.BECAUSE)


@dataclass(frozen=True, slots=True)
class ClaimSplit:
    """Sub-claims that together mean a claim: one for a negation, otherwise two."""

    relation: Relation
    parts: tuple[str, ...]


def split_claims(
    context: ModelContext, claims: Sequence[str]
) -> list[ClaimSplit | Rejection | None]:
    """Return each claim's split, a `Rejection` if that changes its meaning, or None if atomic."""
    proposals = context.reasoner.decompose_claims(claims)
    return [
        _verify_split(context, claim, proposal) if proposal else None
        for claim, proposal in zip(claims, proposals, strict=True)
    ]


def split_relative_clause(context: ModelContext, claim: str) -> ClaimSplit | Rejection | None:
    """Split `claim` at its relative clause, with the same results as `split_claims`."""
    if not has_relative_pronoun(claim):
        return None
    proposal = context.reasoner.separate_relative_clause(claim)
    return _verify_split(context, claim, proposal) if proposal else None


def split_sentences(context: ModelContext, text: str) -> list[str]:
    """Return the sentences of `text`, each with its references to the previous one resolved."""
    sentences: list[str] = []
    for sentence in filter(split_words, map(str.strip, sentencex.segment("en", text))):
        previous = sentences[-1] if sentences else ""
        with suppress(InputError):  # A sentence with an unresolved reference is checked as it is.
            sentence = (
                resolve_references(context.reasoner, sentence, previous, previous)
                if previous
                else sentence
            )
        sentences.append(format_sentence(sentence))
    return sentences


def find_relation(context: ModelContext, text: str) -> Relation | None:
    """Return the relation that `text` states, whether or not its split passes the check."""
    (proposal,) = context.reasoner.decompose_claims([text])
    return proposal.relation if proposal else None


def restate_dialogues(context: ModelContext, dialogues: Sequence[str]) -> list[str]:
    """Return each dialogue's last turn as a fact, or "" if the restatement is unfaithful."""
    facts = context.reasoner.restate_dialogues(dialogues)
    return [
        format_sentence(fact)
        if fact
        and context.verifier.score_entailment(dialogue, fact)
        > REASONING_OPTIONS.min_restatement_entailment
        else ""
        for dialogue, fact in zip(dialogues, facts, strict=True)
    ]


def join_clauses(first: str, connective: str, second: str) -> str:
    """Return the sentence "`first` `connective` `second`"."""
    return format_sentence(f"{first.rstrip('.')} {connective} {format_clause(second)}")


def _verify_split(
    context: ModelContext, claim: str, proposal: Decomposition
) -> ClaimSplit | Rejection | None:
    proposal = _correct_order(context, claim, proposal)
    verifier, relation = context.verifier, proposal.relation
    parts = tuple(format_sentence(part) for part in (proposal.first, proposal.second) if part)
    if len(parts) != (1 if relation is Relation.NOT else 2) or format_sentence(claim) in parts:
        return None
    if relation is Relation.NOT:
        pairs = (claim, proposal.second), (proposal.second, claim)
        equivalence = min(verifier.score_contradiction(*pair) for pair in pairs)
    else:
        joined_claim = join_clauses(proposal.first, proposal.connective, proposal.second)
        premise = " ".join(parts) if relation is Relation.AND else joined_claim
        equivalence = verifier.score_weakest_entailment(
            [(premise, claim), *((claim, part) for part in parts)]
        )
    if equivalence < REASONING_OPTIONS.min_faithful_entailment:
        return Rejection(" ".join(parts), "the parts do not mean what the claim means")
    return ClaimSplit(relation, parts)


def _correct_order(context: ModelContext, claim: str, proposal: Decomposition) -> Decomposition:
    """Swap the clauses if `claim` gives the reverse order, which would prove its opposite."""
    if proposal.relation not in (Relation.BEFORE, Relation.AFTER):
        return proposal

    def join_proposal(split: Decomposition) -> str:
        return join_clauses(split.first, split.connective, split.second)

    if normalize_text(join_proposal(proposal)) == normalize_text(claim):
        return proposal
    return max(
        (proposal, replace(proposal, first=proposal.second, second=proposal.first)),
        key=lambda split: context.verifier.score_entailment(claim, join_proposal(split)),
    )
