"""The stages of a proof search, as a record. The default and the paper's method are two."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from sceneproof.domain.proof import Step
from sceneproof.domain.settings import Settings
from sceneproof.proving import hypotheses, paper_baseline
from sceneproof.proving.actions import source as action_source
from sceneproof.proving.context import SearchContext
from sceneproof.proving.expanders import argue, infer, split
from sceneproof.proving.goal import Goal, SearchState, StageOutput
from sceneproof.proving.sources import (
    dialogue,
    links,
    ocr_text,
    presuppositions,
    reasons,
    same_person,
    stated_relations,
)

# A source or an expander. It gets a whole level of goals, so that each model gets one batch.
Stage: TypeAlias = Callable[[SearchContext, Sequence[Goal], SearchState], StageOutput]


@dataclass(frozen=True, slots=True)
class Strategy:
    """The stages that `ProofSearch` runs, and the way in which an answer is chosen."""

    build_goals: hypotheses.GoalBuilder
    splitters: tuple[Stage, ...]  # Split a claim that no single leaf may prove.
    sources: tuple[Stage, ...]
    expanders: tuple[Stage, ...]
    slow_sources: tuple[Stage, ...]  # For the leaves that are still undecided.
    relation_sources: tuple[Stage, ...]  # For the relation between parts that hold.
    score_proof: Callable[[Step], float]
    stops_early: bool  # Once an answer is proved, the slow sources are skipped.
    lists_moments: bool  # "When" and "how often" are answered by moments, and "why" by the graph.


DEFAULT_STRATEGY = Strategy(
    build_goals=hypotheses.build_goals_with_premise,
    splitters=(split.split_stated_relations, split.split_proposed_reasons, argue.expand_answers),
    sources=(dialogue.verify_goals, presuppositions.verify_goals),
    expanders=(
        infer.expand_into_facts,
        split.split_reasons,
        split.split_failed_premises,
        argue.expand_unproven_claims,
    ),
    slow_sources=(action_source.verify_goals, ocr_text.verify_goals),
    relation_sources=(
        argue.verify_conclusions,
        stated_relations.verify_relations,
        reasons.verify_relations,
        links.verify_relations,
        same_person.verify_relations,
    ),
    score_proof=lambda proof: proof.probability,
    stops_early=True,
    lists_moments=True,
)
PAPER_STRATEGY = Strategy(
    build_goals=hypotheses.build_unsplit_goals,
    splitters=(),
    sources=(paper_baseline.verify_on_dialogue,),
    expanders=(paper_baseline.decompose_goals,),
    slow_sources=(paper_baseline.verify_on_frames,),
    relation_sources=(),
    score_proof=paper_baseline.score_completeness,
    stops_early=False,
    lists_moments=False,
)


def get_strategy(settings: Settings) -> Strategy:
    """Return the strategy that `settings.fitted` selects."""
    return DEFAULT_STRATEGY if settings.fitted else PAPER_STRATEGY
