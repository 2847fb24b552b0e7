"""The models of one job, with the caches that its proof search and causal analysis share."""

from collections.abc import Mapping
from dataclasses import dataclass

from sceneproof.inference.prompts import Prompts
from sceneproof.inference.roles import Models
from sceneproof.reasoning.calibration import Calibration
from sceneproof.reasoning.prompted_reasoner import PromptedReasoner
from sceneproof.reasoning.reasoner import Reasoner
from sceneproof.reasoning.verifier import NliVerifier, Verifier


@dataclass(frozen=True)
class ModelContext:
    """A pack's models, and the reasoner and verifier on top of them."""

    models: Models
    prompts: Prompts
    reasoner: Reasoner
    verifier: Verifier


def create_model_context(
    models: Models, calibration: Calibration, prompt_overrides: Mapping[str, str] | None = None
) -> ModelContext:
    """Build a context with empty caches. `models.reasoner`, if present, replaces the prompts."""
    prompts = Prompts(prompt_overrides or {})
    reasoner = getattr(models, "reasoner", None) or PromptedReasoner(models, prompts)
    return ModelContext(models, prompts, reasoner, NliVerifier(models, reasoner, calibration))
