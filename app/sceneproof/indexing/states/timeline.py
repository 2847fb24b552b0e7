"""A person's candidate actions, and their confirmation by the vision model."""

from collections.abc import Sequence
from dataclasses import replace

import scipy

from sceneproof.domain.clip import format_timecode
from sceneproof.domain.job import Job, Progress
from sceneproof.domain.video import Picture
from sceneproof.indexing.states.changes import find_body_changes, find_object_changes
from sceneproof.indexing.states.spans import (
    ActionSpan,
    find_activity_spans,
    find_posture_spans,
    sort_spans,
)
from sceneproof.indexing.states.stage import TrackedPerson
from sceneproof.indexing.states.vocabulary import BENDING, Action, ActionKind, load_vocabulary
from sceneproof.inference.prompts import Prompts
from sceneproof.inference.roles import Models

MIN_ACTION_PROBABILITY = 0.7  # An action that reaches this after its confirmation is seen.
_VISION_WEIGHT = 0.5  # Of the vision model's log-odds, beside the classifier's.
_MAX_LOG_ODDS = 4.0  # Neither model is reliable beyond this.
_MIN_RETRY_PROBABILITY = 0.5  # A rejected span this likely is checked on a second crop.


def list_rivals(action: Action | None = None) -> list[Action]:
    """Return the actions among which `action` is chosen: held objects, or else activities."""
    vocabulary = load_vocabulary()
    is_holding = action and action.kind is ActionKind.HOLDING
    rivals = list(vocabulary.holdings if is_holding else vocabulary.activities)
    is_new = action and action.kind in (ActionKind.HOLDING, ActionKind.PROPOSED)
    return [*rivals, action] if action and is_new and action not in rivals else rivals


def list_candidates(person: TrackedPerson, proposals: Sequence[Action] = ()) -> list[ActionSpan]:
    """Return the unconfirmed spans of the base set and of `proposals`, in order."""
    vocabulary, postures = load_vocabulary(), find_posture_spans(person)
    changes = find_body_changes(person, postures)
    activities, holdings = (
        find_activity_spans(
            person,
            list(dict.fromkeys([*base_set, *(item for item in proposals if item.kind in kinds)])),
        )
        for base_set, kinds in (
            (vocabulary.activities, (ActionKind.ACTIVITY, ActionKind.PROPOSED)),
            (vocabulary.holdings, (ActionKind.HOLDING,)),
        )
    )
    bends = [change for change in changes if change.action is BENDING]
    changes += [change for span in holdings for change in find_object_changes(span, bends)]
    return sort_spans([*postures, *changes, *activities, *holdings])


class ActionConfirmer:
    """Asks the vision model of `models` about a person's crops, and caches its replies."""

    def __init__(self, models: Models, prompts: Prompts) -> None:
        self._models, self._prompts = models, prompts
        self._log_odds: dict[tuple[str, str], float] = {}

    def confirm_action(self, span: ActionSpan) -> Job[ActionSpan]:
        """Return `span` with its final probability. What the pose shows needs no confirmation."""
        person, sentence = span.person, span.action.format_sentence()
        if span.source and span.absent_index is not None:
            holding = yield from self.confirm_action(span.source)
            if holding.probability < MIN_ACTION_PROBABILITY:
                return replace(span, probability=holding.probability)
            crop = person.get_crop(span.absent_index)
            log_odds = yield from self.score_crop(crop, holding.action.format_sentence())
            return replace(
                span, probability=holding.probability * float(scipy.special.expit(-log_odds))
            )
        if span.action.kind in (ActionKind.POSTURE, ActionKind.CHANGE):
            return span
        log_odds = yield from self.score_crop(person.get_crop(span.pose_index), sentence)
        if log_odds <= 0 and span.probability >= _MIN_RETRY_PROBABILITY:
            other_indexes = [
                index
                for index in person.crops
                if index != span.pose_index
                and span.span.start <= person.track.times[index] <= span.span.end
            ]
            if other_indexes:
                span = replace(span, pose_index=other_indexes[len(other_indexes) // 2])
                log_odds = yield from self.score_crop(person.crops[span.pose_index], sentence)
        prior_log_odds = min(float(scipy.special.logit(span.probability)), _MAX_LOG_ODDS)
        probability = float(scipy.special.expit(prior_log_odds + _VISION_WEIGHT * log_odds))
        if log_odds <= 0:  # The vision model has a veto.
            probability = min(probability, float(scipy.special.expit(log_odds)))
        return replace(span, probability=probability)

    def score_crop(self, crop: Picture, sentence: str) -> Job[float]:
        """Return the vision model's log-odds that `crop` shows `sentence`."""
        if (key := (crop.key, sentence)) not in self._log_odds:
            yield Progress(f"Looking at the person at {format_timecode(crop.time)}")
            question = self._prompts("shows", claim=sentence.rstrip("."))
            (reply,) = self._models.vision.look([(crop, question)])
            self._log_odds[key] = float(scipy.special.logit(min(max(reply.yes, 1e-3), 1 - 1e-3)))
        return self._log_odds[key]
