"""The goals of a proof search, and the state that records their results."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from sceneproof.domain.job import Progress
from sceneproof.domain.proof import Assumption, Relation, Step, Verdict
from sceneproof.reasoning.calibration import ScorerKind, Signals
from sceneproof.reasoning.questions import Question

Passage: TypeAlias = tuple[int, ...]  # Turn indexes, in ascending order.


@dataclass(frozen=True, slots=True)
class AnswerSet:
    """The answers to one question. Proposed answers may all be right; only one option is."""

    question: Question
    answers: tuple[str, ...]
    claims: tuple[str, ...]
    is_proposed: bool = False
    presupposition: str = ""  # What a why question with proposed answers takes for granted.


@dataclass(frozen=True, slots=True)
class Goal:
    """A claim to prove."""

    claim: str
    depth: int = 0
    given: bool = False  # It locates the question in time, and is assumed if it is not found.
    answer_set: AnswerSet | None = None
    answer: str = ""
    scope: Passage = ()  # If not empty, only these turns may prove it.
    anchor: tuple[Relation, str] | None = None  # The relation to the sibling, and its claim.
    premises: tuple[str, ...] = ()  # The facts with which the reasoner proposed it.
    is_premise: bool = False  # The reasoner proposed it, and so is not asked for its facts.
    is_presupposed: bool = False  # It is the effect in a why question, and may be only implied.


@dataclass(frozen=True, slots=True)
class GoalResult:
    """A goal verified on some evidence. `signals` are kept for fitting a calibration."""

    goal: Goal
    step: Step
    signals: dict[ScorerKind, Signals] = field(default_factory=dict)
    is_rejected: bool = False  # A check failed, regardless of the signals.
    remark: str = ""  # Why the source could not verify the goal.
    is_absent: bool = False  # The goal asserts that an object exists, and no frame matches.
    is_relation: bool = False  # `step` shows only the relation between the goal's parts.


@dataclass(frozen=True, slots=True)
class Expansion:
    """The sub-goals that would prove `goal`."""

    goal: Goal
    relation: Relation
    children: tuple[Goal, ...]
    is_stated: bool = False  # The claim states the relation, so only its parts can prove it.
    inference: float | None = None
    assumes: tuple[Assumption, ...] = ()
    is_argued: bool = False  # The reasoner proposed the children, so `inference` awaits a check.
    is_verified: bool = False  # The conclusion of an argued goal has passed that check.


StageOutput: TypeAlias = Iterator[Progress | GoalResult | Expansion]


class SearchState:
    """The results and expansions of all goals so far."""

    def __init__(self) -> None:
        self.results: defaultdict[Goal, list[GoalResult]] = defaultdict(list)
        self.expansions: dict[Goal, Expansion] = {}

    def add_output(self, output: GoalResult | Expansion) -> None:
        """Record `output` under its goal."""
        if isinstance(output, GoalResult):
            self.results[output.goal].append(output)
        else:
            self.expansions[output.goal] = output

    def walk_goals(self, goal: Goal) -> Iterator[Goal]:
        """Yield `goal` and its descendants in pre-order."""
        yield goal
        for child in self.expansions[goal].children if goal in self.expansions else ():
            yield from self.walk_goals(child)

    def get_steps(self, goal: Goal) -> list[Step]:
        """Return the leaves that the sources produced for `goal`, strongest first."""
        steps = (result.step for result in self.results[goal] if not result.is_relation)
        return sorted(steps, key=get_step_rank, reverse=True)

    def get_proved_steps(self, goal: Goal) -> list[Step]:
        """Return the leaves for `goal` whose verdict holds, strongest first."""
        return [step for step in self.get_steps(goal) if step.verdict.holds]

    def get_anchor_steps(self, goal: Goal) -> list[Step]:
        """Return the proved leaves of the claim in `goal.anchor`."""
        anchors = [
            other_goal
            for other_goal in self.results
            if goal.anchor and other_goal.claim == goal.anchor[1]
        ]
        return [step for anchor in anchors for step in self.get_proved_steps(anchor)]

    def is_stated(self, goal: Goal) -> bool:
        """Return whether `goal` was split at a relation that its claim states."""
        return goal in self.expansions and self.expansions[goal].is_stated

    def is_vetoed(self, goal: Goal) -> bool:
        """Return whether the context of a citation has taken a proof of `goal` away."""
        return any(item.evidence for step in self.get_steps(goal) for item in step.rejected)

    def is_decided(self, goal: Goal) -> bool:
        """Return whether a source has proved or contradicted `goal`."""
        return any(step.verdict is not Verdict.UNPROVEN for step in self.get_steps(goal))


def get_step_rank(step: Step) -> tuple[bool, bool, float]:
    """Return the sort key of `step`: proved, then contradicted, then by probability."""
    return step.verdict.holds, step.verdict is Verdict.CONTRADICTED, step.probability


def create_unproven_result(goal: Goal, remark: str) -> GoalResult:
    """Return a result without evidence, whose `remark` says why a source could not check `goal`."""
    return GoalResult(goal, Step(goal.claim, given=goal.given), remark=remark)
