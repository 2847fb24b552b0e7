"""The thresholds with which the reasoner's proposals are checked."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ReasoningOptions:
    """Every field is a probability."""

    # NLI underestimates many valid statements, so a lexical check decides between these two bounds.
    max_unfaithful_entailment: float = 0.1
    min_faithful_entailment: float = 0.5
    # The threshold for a dialogue or a question entailing its restatement.
    min_restatement_entailment: float = 0.9
    # From this NLI probability on, a fact does not wait for the language model.
    min_settled_entailment: float = 0.993
    # The threshold of both models for lines implying what a question takes for granted.
    min_implication_probability: float = 0.5
    # The upper bound for a change's initial state entailing its final state.
    max_state_entailment: float = 0.5
    # The threshold for classifying a question as a follow-up.
    min_reference_probability: float = 0.9
    # Above this value, an unresolved event reference raises an error.
    min_event_reference_probability: float = 0.985


REASONING_OPTIONS = ReasoningOptions()
