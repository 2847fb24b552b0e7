"""The actions that the states stage can name."""

import tomllib
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

from sceneproof.assets import RESOURCES

UNNAMED_SUBJECT = "A person"


class ActionKind(Enum):
    """How an action is recognized."""

    POSTURE = auto()
    ACTIVITY = auto()
    HOLDING = auto()
    PROPOSED = auto()  # An activity outside the base set. Its name is a whole sentence.
    CHANGE = auto()  # A transition between states.


@dataclass(frozen=True, slots=True)
class Action:
    """Something that a person does. `name` is a participle phrase, such as "sitting down"."""

    name: str
    kind: ActionKind
    prompts: tuple[str, ...] = ()  # The texts that the embedder compares with a person's crop.
    predicate: str = ""  # Of a change, such as "sits down".
    is_rare: bool = False
    is_at_face: bool = False

    def format_sentence(self, subject: str = UNNAMED_SUBJECT) -> str:
        """Return the sentence that `subject` does this."""
        if self.kind is ActionKind.PROPOSED:
            return self.name
        return f"{subject} {self.predicate or f'is {self.name}'}."


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """The base set of actions, and the prompts for each kind of subject."""

    postures: tuple[Action, ...]  # Standing, sitting and lying down.
    activities: tuple[Action, ...]
    holdings: tuple[Action, ...]
    subject_prompts: dict[str, list[str]]

    @property
    def prompts(self) -> list[str]:
        """Every text that the embedder needs."""
        actions = (*self.postures, *self.activities, *self.holdings)
        groups = [*(action.prompts for action in actions), *self.subject_prompts.values()]
        return [prompt for group in groups for prompt in group]

    @property
    def actions(self) -> list[Action]:
        """Every action that is found without a proposal."""
        object_changes = [
            change for holding in self.holdings for change in build_object_changes(holding)
        ]
        return [
            *self.postures,
            WALKING,
            *self.activities,
            *self.holdings,
            *BODY_CHANGES,
            *object_changes,
        ]


def _build_change(name: str, predicate: str) -> Action:
    return Action(name, ActionKind.CHANGE, predicate=predicate)


WALKING = Action("walking", ActionKind.POSTURE)
BODY_CHANGES = (
    STANDING_UP := _build_change("standing up", "stands up"),
    SITTING_DOWN := _build_change("sitting down", "sits down"),
    SITTING_UP := _build_change("sitting up", "sits up"),
    RECLINING := _build_change("lying down", "lies down"),
    BENDING := _build_change("bending down", "bends down"),
    ENTERING := _build_change("coming into view", "comes into view"),
    LEAVING := _build_change("leaving", "leaves"),
)


def build_holding(noun_phrase: str) -> Action:
    """Return the action of holding `noun_phrase`, such as "a cup"."""
    name = f"holding {noun_phrase}"
    return Action(name, ActionKind.HOLDING, (_format_prompt(name),))


def build_activity(name: str) -> Action:
    """Return the activity `name`, such as "riding a scooter", which is outside the base set."""
    return Action(name, ActionKind.ACTIVITY, (_format_prompt(name),), is_rare=True)


def build_proposal(sentence: str) -> Action:
    """Return the activity that `sentence` describes."""
    return Action(sentence, ActionKind.PROPOSED, (sentence.lower().rstrip("."),))


def build_object_changes(holding: Action) -> tuple[Action, Action]:
    """Return the changes that start and end `holding`."""
    noun_phrase = holding.name.removeprefix("holding ")
    return (
        _build_change(f"picking up {noun_phrase}", f"picks up {noun_phrase}"),
        _build_change(f"putting down {noun_phrase}", f"puts down {noun_phrase}"),
    )


@cache
def load_vocabulary() -> Vocabulary:
    """Read the shipped base set."""
    tables = tomllib.loads((RESOURCES / "actions.toml").read_text(encoding="utf-8"))

    def read_actions(table_name: str, kind: ActionKind) -> tuple[Action, ...]:
        return tuple(
            Action(
                name,
                kind,
                tuple(map(_format_prompt, phrases)),
                is_rare=table_name == "rare_activities",
                is_at_face=name in tables["at_face"],
            )
            for name, phrases in tables[table_name].items()
        )

    return Vocabulary(
        read_actions("postures", ActionKind.POSTURE),
        read_actions("common_activities", ActionKind.ACTIVITY)
        + read_actions("rare_activities", ActionKind.ACTIVITY),
        tuple(map(build_holding, tables["held_objects"])),
        tables["subjects"],
    )


def list_postures() -> list[Action]:
    """Return the actions of the columns of `TrackedPerson.postures`."""
    return [*load_vocabulary().postures, WALKING]


def list_body_actions() -> list[Action]:
    """Return the postures and changes that the pose alone decides."""
    return [*list_postures(), STANDING_UP, SITTING_DOWN, SITTING_UP, RECLINING]


def _format_prompt(phrase: str) -> str:
    return f"a photo of a person {phrase}"
