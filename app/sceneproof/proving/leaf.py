"""A leaf's verdict: its probability must reach the threshold, and no check may object."""

import math
from dataclasses import replace

from sceneproof.domain.proof import Step, Verdict
from sceneproof.proving.goal import Goal, GoalResult
from sceneproof.proving.options import ANSWERS
from sceneproof.reasoning.verifier import Verification


def decide_leaf(
    goal: Goal, verification: Verification, step: Step, rejection_reason: str = ""
) -> GoalResult:
    """Give `step` its verdict. It has the rationale and assumptions for the case that it holds."""
    probability = verification.probability
    if rejection_reason or not verification.is_accepted:
        subject = "This frame comes" if verification.kind == "frame" else "These lines come"
        step = replace(
            step,
            verdict=Verdict.UNPROVEN,
            probability=min(probability, ANSWERS.max_rejected_probability)
            if rejection_reason
            else probability,
            rationale=f"{subject} closest, "
            f"but {rejection_reason or 'it is not shown clearly enough'}.",
            assumes=(),
        )
    else:
        verdict = Verdict.CONDITIONAL if step.assumes else Verdict.SUPPORTED
        confidence = math.prod(1 - assumption.doubt for assumption in step.assumes)
        step = replace(step, verdict=verdict, probability=probability * confidence)
    signals = {verification.kind: verification.signals}
    return GoalResult(goal, replace(step, given=goal.given), signals, bool(rejection_reason))


def reject_frame_result(result: GoalResult, rejection_reason: str) -> GoalResult:
    """Return `result` as unproven, after a later check has raised `rejection_reason`."""
    verification = Verification("frame", result.signals["frame"], result.step.probability, False)
    return decide_leaf(result.goal, verification, result.step, rejection_reason)
