"""Planning a multi-clip query before any clip is searched."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sceneproof.domain.errors import InputError
from sceneproof.domain.explanation import Query
from sceneproof.domain.proof import Listing, Relation
from sceneproof.domain.settings import Settings
from sceneproof.proving.hypotheses import build_claim_goal
from sceneproof.proving.strategy import get_strategy
from sceneproof.reasoning.decomposition import ClaimSplit, split_claims
from sceneproof.reasoning.model_context import ModelContext
from sceneproof.reasoning.questions import build_hypotheses
from sceneproof.reasoning.reasoner import Modality, SearchMode
from sceneproof.reasoning.search_queries import parse_listing


@dataclass(frozen=True, slots=True)
class QueryPlan:
    """The texts by which clips are ranked for `query`, and the evidence that it needs."""

    query: Query
    search_texts: tuple[str, ...]  # A clip's score is the maximum over these texts.
    is_listing: bool = False  # Whether the query lists moments from all matching clips.
    in_lines: bool = True
    in_frames: bool = True
    relation: Relation | None = None
    parts: tuple["QueryPlan", ...] = ()  # Plans for sub-claims, which may match different clips.

    def walk_plans(self) -> Iterator["QueryPlan"]:
        """Yield this plan and the plans of its parts, in pre-order."""
        yield self
        for part in self.parts:
            yield from part.walk_plans()


def build_plan(context: ModelContext, query: Query, settings: Settings) -> QueryPlan:
    """Return what to search for `query`. Raises `InputError` for a summary."""
    strategy = get_strategy(settings)
    if parsed_listing := parse_listing(
        context.reasoner, query, lists_questions=strategy.lists_moments
    ):
        listing, search = parsed_listing
        if listing is Listing.SUMMARY:
            raise InputError("A summary is of one clip. Ask each clip instead.")
        is_visual = search.mode in (SearchMode.SEEN, SearchMode.WRITTEN)
        # The dialogue may report what no frame shows, so a question always searches the lines.
        in_lines = not (is_visual and query.listing)
        return QueryPlan(
            query, (search.text,), True, in_lines, is_visual or search.mode is SearchMode.ANYWHERE
        )
    root = QueryPlan(
        query, tuple(f"{query.text} {option}" for option in query.options) or (query.text,)
    )
    if not (query.is_claim and strategy.splitters and settings.depth):
        return root
    (split,) = split_claims(context, [build_claim_goal(query.text).claim])
    if not isinstance(split, ClaimSplit) or len(split.parts) < 2:
        return root
    part_settings = replace(settings, depth=settings.depth - 1)
    parts = tuple(
        build_plan(context, Query(part, is_claim=True), part_settings) for part in split.parts
    )
    return replace(root, relation=split.relation, parts=parts)


def is_visual_query(context: ModelContext, query: Query) -> bool:
    """Return whether frames or on-screen text could answer `query`."""
    texts = [query.text]
    if not query.is_claim:
        texts += build_hypotheses(context, query.text, [next(iter(query.options), "something")])
    return not {Modality.VISUAL, Modality.SCREEN_TEXT}.isdisjoint(
        context.reasoner.classify_modalities(texts)
    )
