"""Models and a network whose replies are known, for the causal graph."""

from dataclasses import replace

import numpy as np

from sceneproof.causality.analysis import build_graph, extend_partial_graph
from sceneproof.causality.context import AnalysisContext
from sceneproof.domain.job import run_to_completion
from sceneproof.inference.causal_protocol import LinkPrediction
from sceneproof.proving.event_prover import EventProver
from tests.proving.fake_models import IndexingModels, build_search_context


class CaptioningModels(IndexingModels):
    """Captions a frame with its own words, unless `captions` has others for it."""

    def __init__(self, captions=None, **script):
        super().__init__(**script)
        self.captions = captions or {}

    def describe(self, prompts, max_tokens):
        return [self.captions.get(picture.key, f"{picture.key}.") for picture, _ in prompts]


class OverlapNetwork:
    """A causal network that links events by the share of words that they have in common."""

    version = "likeness"

    def predict_links(self, pairs):
        return [
            LinkPrediction(
                float(
                    ((pair.cause @ pair.effect.T) > 0.99).any(0).sum() / max(len(pair.effect), 1)
                ),
                *(np.ones(len(rows)) for rows in (pair.cause, pair.effect, pair.objects)),
            )
            for pair in pairs
        ]


def create_analysis_context(dialogue, footage=None, models=None):
    models = models or CaptioningModels()
    dialogue = replace(dialogue, duration=10.0 * len(footage.frames)) if footage else dialogue
    search = build_search_context(dialogue, footage, models)
    shared_dependencies = models, search.prompts, search.reasoner, search.verifier
    return AnalysisContext(*shared_dependencies, dialogue, search.index, EventProver(search))


def start_analysis(*arguments, **options):
    return build_graph(create_analysis_context(*arguments, **options), OverlapNetwork())


def build_partial_graph(context, scope, graph=None):
    return run_to_completion(extend_partial_graph(context, OverlapNetwork(), graph, scope))


def build_test_graph(*arguments, **options):
    return run_to_completion(start_analysis(*arguments, **options))


def get_event_texts(*arguments, **options):
    return [event.text for event in build_test_graph(*arguments, **options).events]
