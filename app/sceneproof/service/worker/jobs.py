"""The worker's jobs, which take snapshots and return progress and results.

Each job has local imports, so that the parent process can reference it without loading models.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from sceneproof.domain.causal import CausalGraph, Event, GraphScope, Link
from sceneproof.domain.clip import Clip
from sceneproof.domain.errors import InputError, UnclearQuestion
from sceneproof.domain.explanation import ModelVersion, Outcome, Query
from sceneproof.domain.job import Job, Progress
from sceneproof.domain.people import Person
from sceneproof.domain.proof import Assumption, Comment, Evidence, EvidenceKind, Step
from sceneproof.domain.settings import Settings
from sceneproof.service.worker.resources import Resources, resolve_pack

if TYPE_CHECKING:
    from sceneproof.causality.context import AnalysisContext
    from sceneproof.proving.context import SearchContext
    from sceneproof.proving.prover import Prover
    from sceneproof.reasoning.model_context import ModelContext

_TEXT_ROLES = ("entailment", "rewriter", "encoder")


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The clip and the user's state on which a proof may depend."""

    clip: Clip
    settings: Settings
    graph: CausalGraph | None = None
    cast: tuple[Assumption, ...] = ()
    people: tuple[Person, ...] = ()


def answer_query(resources: Resources, snapshot: Snapshot, query: Query) -> Job[Outcome]:
    """Answer `query` as it is written."""
    outcome = yield from create_prover(resources, snapshot).answer_query(query)
    return _annotate_outcome(resources, snapshot.settings, outcome)


def resolve_follow_up(
    resources: Resources, snapshot: Snapshot, query: Query, previous: Outcome | None
) -> Job[Query]:
    """Return `query` with its references to `previous` resolved."""
    return (
        yield from _resolve_query(
            create_prover(resources, snapshot), snapshot.settings, query, previous
        )
    )


def answer_typed_query(
    resources: Resources, snapshot: Snapshot, query: Query, previous: Outcome | None, verbatim: bool
) -> Job[tuple[Outcome, GraphScope | None]]:
    """Answer `query`, as a follow-up to `previous` unless `verbatim`.

    The second result is the part of a recording's graph that could settle an unproven cause.
    """
    from sceneproof.proving.event_prover import find_graph_scope
    from sceneproof.proving.prover import Prover

    context, settings = create_search_context(resources, snapshot), snapshot.settings
    if not verbatim:
        query = yield from _resolve_query(Prover(context), settings, query, previous)
    outcome = yield from Prover(context).answer_query(query)
    is_open = settings.fitted and not (outcome.proof.verdict.holds or outcome.proof.listing)
    lacks_graph = snapshot.clip.video and (not snapshot.graph or snapshot.graph.partial)
    scope = (yield from find_graph_scope(context, outcome)) if is_open and lacks_graph else None
    return _annotate_outcome(resources, settings, outcome), scope


def reword_step(resources: Resources, snapshot: Snapshot, step: Step, claim: str) -> Job[Step]:
    """Prove `claim` as the new wording of `step`."""
    return (yield from create_prover(resources, snapshot).reword_step(step, claim))


def split_step(resources: Resources, snapshot: Snapshot, step: Step) -> Job[Step]:
    """Split the claim of `step`, and prove its parts."""
    return (yield from create_prover(resources, snapshot).split_step(step))


def verify_claim(
    resources: Resources, snapshot: Snapshot, claim: str, evidence: tuple[Evidence, ...]
) -> Job[Step]:
    """Verify `claim` on `evidence` alone."""
    return (yield from create_prover(resources, snapshot).verify_claim(claim, evidence))


def review_steps(
    resources: Resources, snapshot: Snapshot, steps: Sequence[tuple[Step, str]]
) -> Job[list[Comment]]:
    """Return a comment for each (step, question) of `steps`; the question may be empty."""
    from sceneproof.proving.step_review import review_step

    search, comments = create_search_context(resources, snapshot), []
    for step_index, (step, question) in enumerate(steps):
        yield Progress("Checking your steps", step_index, len(steps))
        comments.append((yield from review_step(search, step, question)))
    return comments


def scan_video(resources: Resources, clip: Clip) -> Job[None]:
    """Find the shots and keyframes of `clip`."""
    if video_source := resources.get_video_source(clip):
        yield from video_source.get_index()


def load_text_models(resources: Resources, settings: Settings) -> Job[None]:
    """Load the text models in parallel; the runtimes release the GIL while loading."""
    yield Progress("Loading the models")
    models = resources.get_models(settings)
    with ThreadPoolExecutor() as threads:
        futures = [threads.submit(hasattr, models, role) for role in _TEXT_ROLES]
        from sceneproof.reasoning.lexical import get_lemma

        get_lemma("is")  # Loads the lexicon.
        for future in futures:
            future.result()


def build_index(resources: Resources, snapshot: Snapshot) -> Job[None]:
    """Build every stage of the clip's index."""
    from sceneproof.reasoning.turns import build_turns

    texts = [turn.text for turn in build_turns(snapshot.clip.lines, snapshot.cast)]
    yield from resources.get_index(snapshot.clip, snapshot.settings).build(texts)


def preload_dialogue(resources: Resources, snapshot: Snapshot) -> Job[None]:
    """Load the language model, and let it read a dialogue that is short enough to be one scene."""
    progress = Progress("Reading the scene")
    yield progress
    context = create_search_context(resources, snapshot)
    passages = context.passages
    scene = passages.truncate_turns(passages.citable_turns, context.scene_word_count)
    is_single_scene = scene and len(scene) == len(passages.citable_turns)
    for _ in context.reasoner.preload_dialogue(
        passages.format_turns(scene) if is_single_scene else ""
    ):
        yield progress


def build_causal_graph(
    resources: Resources, snapshot: Snapshot
) -> Job[tuple[CausalGraph, ModelVersion]]:
    """Return the clip's causal graph, and the version of the network that scored it."""
    from sceneproof.causality.analysis import build_graph

    context = _create_analysis_context(resources, snapshot)
    graph = yield from build_graph(context, resources.causal_network)
    return graph, _get_network_version(resources)


def extend_causal_graph(
    resources: Resources, snapshot: Snapshot, graph: CausalGraph | None, scope: GraphScope
) -> Job[tuple[CausalGraph, ModelVersion]]:
    """Return the partial `graph` with `scope` added, and the version of the network."""
    from sceneproof.causality.analysis import extend_partial_graph

    context = _create_analysis_context(resources, snapshot)
    graph = yield from extend_partial_graph(context, resources.causal_network, graph, scope)
    return graph, _get_network_version(resources)


def link_events(
    resources: Resources, events: Sequence[Event]
) -> Job[tuple[CausalGraph, ModelVersion]]:
    """Return a graph of the given `events`, and the version of the network that scored it."""
    from sceneproof.causality import analysis

    graph = yield from analysis.link_events(
        events, load_model_context(resources, Settings()), resources.causal_network
    )
    return graph, _get_network_version(resources)


def explain_link(
    resources: Resources, settings: Settings, graph: CausalGraph, cause: str, effect: str
) -> Job[Link]:
    """Return the link between the event ids `cause` and `effect`, with its rationale."""
    from sceneproof.causality.analysis import explain_link

    return (
        yield from explain_link(
            graph, cause, effect, load_model_context(resources, settings), resources.causal_network
        )
    )


def create_prover(
    resources: Resources, snapshot: Snapshot, calibration: Path | None = None
) -> "Prover":
    """Return a prover for `snapshot`. `calibration` replaces the pack's file."""
    from sceneproof.proving.prover import Prover

    return Prover(create_search_context(resources, snapshot, calibration))


def create_search_context(
    resources: Resources, snapshot: Snapshot, calibration: Path | None = None
) -> "SearchContext":
    """Return a search context for `snapshot`. `calibration` replaces the pack's file."""
    from sceneproof.proving.context import SearchContext

    return SearchContext(
        **vars(load_model_context(resources, snapshot.settings, calibration)),
        clip=snapshot.clip,
        index=resources.get_index(snapshot.clip, snapshot.settings),
        settings=snapshot.settings,
        graph=snapshot.graph,
        cast=snapshot.cast,
        people=snapshot.people,
    )


def load_model_context(
    resources: Resources, settings: Settings, calibration: Path | None = None
) -> "ModelContext":
    """Return a job's model context for `settings`. `calibration` replaces the pack's file."""
    from sceneproof.reasoning.calibration import load_calibration
    from sceneproof.reasoning.model_context import create_model_context

    models, path = (
        resources.get_models(settings),
        calibration or resolve_pack(settings).calibration_path,
    )
    return create_model_context(models, load_calibration(path), settings.prompts)


def _create_analysis_context(resources: Resources, snapshot: Snapshot) -> "AnalysisContext":
    from sceneproof.causality.context import AnalysisContext
    from sceneproof.proving.event_prover import EventProver

    search = create_search_context(resources, replace(snapshot, graph=None, cast=()))
    shared_components = search.models, search.prompts, search.reasoner, search.verifier
    return AnalysisContext(
        *shared_components, search.clip, search.index, EventProver(search), search.people
    )


def _resolve_query(
    job_prover: "Prover", settings: Settings, query: Query, previous: Outcome | None
) -> Job[Query]:
    if query.listing or query.typed or not settings.fitted:
        return query
    yield Progress("Reading the claim" if query.is_claim else "Reading the question")
    try:
        text = job_prover.resolve_follow_up(query.text, previous)
    except InputError as error:
        raise UnclearQuestion(str(error)) from None
    return query if text == query.text else replace(query, text=text, typed=query.text)


def _annotate_outcome(resources: Resources, settings: Settings, outcome: Outcome) -> Outcome:
    """Mark the key words of `outcome`, and replace its judge's role by the model's name."""
    from sceneproof.reasoning.key_words import mark_key_words

    outcome = mark_key_words(resources.get_models(settings).encoder, outcome)
    if not outcome.judge or resources.custom_models:
        return outcome
    models = resolve_pack(settings).models
    cites_frames = any(item.kind is EvidenceKind.FRAME for item in outcome.proof.all_evidence)
    suffix = f", and {models['vision'].name} for frames" if cites_frames else ""
    return replace(outcome, judge=models[outcome.judge].name + suffix)


def _get_network_version(resources: Resources) -> ModelVersion:
    return ModelVersion("causal", "causal-network", resources.causal_network.version)
