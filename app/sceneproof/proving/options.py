"""The proof search's fixed thresholds and limits. Fitted thresholds are in the calibration.

A field is a probability unless its name or comment gives another unit.
"""

from dataclasses import dataclass

BINARY_DECISION_THRESHOLD = 0.5  # The probability above which a binary outcome is the likelier one.


@dataclass(frozen=True, slots=True)
class PassageOptions:
    """How much dialogue a model reads, and how it is selected."""

    max_words: int = 170  # The NLI model gets slower and less reliable on longer passages.
    scene_word_count: int = 450  # The scene length for a small language model.
    context_word_count: int = 600  # The passage length for verifying a citation in context.
    later_turn_count: int = 2  # Later turns on the same topic that the context passage includes.
    embedding_weight: float = 2.0  # The cosine's weight relative to the IDF-weighted word overlap.
    # The score decrease allowed when turns are removed from a citation.
    max_trimming_loss_log_odds: float = 1.5


@dataclass(frozen=True, slots=True)
class DialogueOptions:
    """Checking a claim on lines."""

    min_conclusive_entailment: float = 0.9  # An NLI probability that requires no second signal.
    # Below this value, the NLI model often misclassifies neutral as contradiction.
    min_contradiction_log_odds: float = 4.5
    min_refutation_log_odds: float = 4.0  # For the sum of that score and the rewriter's.
    min_cited_contradiction_log_odds: float = 3.0  # For the lines of that passage that are cited.
    # Both limits on sarcasm or joking are low, because a false negative yields an invalid proof.
    max_claim_insincerity_probability: float = 0.08
    # Higher, because the reasoner's choice is a second signal for its answers and facts.
    max_answer_insincerity_probability: float = 0.3
    # From this probability of sarcasm or a joke on, the language model must confirm a claim.
    min_insincerity_probability: float = 0.015
    min_confirmation_probability: float = 0.95
    min_direction_margin_log_odds: float = 2.0  # The margin of a stated relation over its reverse.


@dataclass(frozen=True, slots=True)
class AnswerOptions:
    """Ranking the answers to a question, and offering an unproven answer."""

    max_verified_count: int = 2  # The maximum number of options that are verified.
    # The prior required to verify any option except the top-ranked one.
    min_verification_prior: float = 0.2
    # The maximum margin below the top-ranked option; NLI rarely reverses a larger one.
    max_log_odds_gap: float = 1.5
    min_unproven_option_probability: float = 0.5  # The threshold for offering an unproven option.
    # Lower, because an open answer competes with every possible answer.
    min_unproven_answer_probability: float = 0.4
    # The factor on the score of "not stated", which a chat model prefers to any inferred answer.
    abstention_weight: float = 0.02
    max_unproven_probability: float = 0.6
    max_vetoed_probability: float = 0.45
    max_rejected_probability: float = 0.2  # The upper bound for a leaf that failed a check.
    # The odds that an option is correct although no line supports it.
    no_dialogue_evidence_odds: float = 0.11
    # The odds that an option is correct although no evidence supports it.
    no_evidence_odds: float = 0.04
    frame_count: int = 3  # Frames that each get a separate answer prompt.
    joint_frame_count: int = 6  # Frames that a large model receives in one prompt.
    max_tokens: int = 28  # The length limit of an answer generated from frames.


@dataclass(frozen=True, slots=True)
class ArgumentOptions:
    """Proving a goal from the facts that the reasoner proposes."""

    # The reasoner's probability for a claim on the closest passage, below which it is not argued.
    min_plausibility: float = 0.5
    max_answer_turns: int = 4  # The NLI model is credulous about an answer on a longer passage.
    # A reason that entails its effect, and is at least this similar to it, only restates it.
    min_restatement_cosine: float = 0.8
    max_pruning_loss_log_odds: float = 1.5  # The score decrease allowed when a premise is removed.
    min_background_probability: float = 0.98  # The threshold for a premise as general knowledge.


@dataclass(frozen=True, slots=True)
class IdentityOptions:
    """Assumptions about who speaks and who is meant."""

    max_turn_distance: int = 12  # Turns within this distance belong to the same conversation.
    inferred_speaker_error_rate: float = 0.4
    # The fraction of line pairs in one voice that have two speakers.
    voice_error_rate: float = 0.15
    proposed_name_error_rate: float = 0.2  # The name, or the line's person, is wrong.
    track_error_rate: float = 0.1  # The fraction of a person's tracks that are another's.
    # A question asks for a count of people if it is this close to an example, which entails it.
    min_count_question_cosine: float = 0.6
    min_count_question_entailment: float = 0.8
    counted_frame_count: int = 4  # The keyframes on which the detector checks a count.
    min_spelling_similarity: float = 0.8  # `difflib` ratio of a misspelt name to a known one.


@dataclass(frozen=True, slots=True)
class FrameOptions:
    """Checking a claim on frames."""

    max_awaited_samples: int = 900  # The number of indexed samples after which verification starts.
    min_duplicate_cosine: float = 0.95  # Frames with at least this similarity are duplicates.
    frame_count: int = 3  # Frames verified per claim.
    ordering_frame_count: int = 5  # Frames verified per operand of a "before" or "after" relation.
    # No further frame is verified once a frame reaches this value.
    early_stop_probability: float = 0.9
    max_absence_probability: float = 0.3  # An object is absent if no frame scores above this value.
    min_visible_log_odds: float = 0.0  # A frame at or below this score is not verified further.
    max_object_log_odds: float = 3.0  # The upper bound of the object signal.
    # The upper bound of the claim's margin over the top distractor.
    max_distractor_margin_log_odds: float = 1.0
    mean_cosine: float = 0.08  # With `cosine_scale`, standardizes the embedder's cosine.
    cosine_scale: float = 0.04
    min_counted_detection_score: float = 0.9  # The detector score required to count a box.
    min_cited_detection_score: float = 0.7  # The detector score required to cite a box.
    min_foreground_area_ratio: float = 1 / 6  # Relative to the largest box.
    # The NLI threshold for matching an object to a detector label.
    min_label_entailment: float = 0.9
    # The threshold for each claim on the crop of one person.
    min_person_crop_probability: float = 0.7
    # A phrase is of another person if it is this much likelier on their crop, and is below
    # `min_bound_log_odds` on the subject's.
    max_binding_gap_log_odds: float = 3.0
    min_bound_log_odds: float = 2.0
    max_cropped_people: int = 4


@dataclass(frozen=True, slots=True)
class StateChangeOptions:
    """Checking an action as two states in order."""

    window_seconds: float = 6.0  # On either side of the frame that shows the action.
    burst_count: int = 2  # The maximum number of bursts (sudden changes) that are verified.
    settling_seconds: float = 0.1  # The offset of a sampled frame after a burst or before a cut.
    max_ended_log_odds: float = -1.0  # The upper bound for the initial state after a burst.
    burst_error_rate: float = 0.25  # The probability that the burst is an unrelated change.
    # The required increase of the final state over the initial state.
    min_shift_log_odds: float = 1.5


@dataclass(frozen=True, slots=True)
class ActionOptions:
    """Checking a claim on the states of tracked people."""

    shortlist_count: int = 3  # The actions nearest to a claim that the NLI model compares with it.
    min_cosine: float = 0.35  # The similarity required for that shortlist.
    min_entailment: float = 0.8
    # In a longer video, people are tracked only around the frames that match the claim best.
    max_full_search_seconds: float = 40.0
    window_count: int = 2
    window_seconds: float = 4.0  # On either side of such a frame.
    # The fraction of the video with a tracked body from which the frames are not searched too.
    min_tracked_fraction: float = 0.8
    max_verified_count: int = 4  # Spans verified per claim.
    early_stop_probability: float = 0.8  # An option this likely is not compared with unseen ones.
    min_lead_seconds: float = 0.4  # By which the first action starts before the second.
    min_overlap_seconds: float = 0.1  # Of the certain parts of two simultaneous actions.
    outranked_probability: float = 0.05


@dataclass(frozen=True, slots=True)
class OcrOptions:
    """Checking a claim on on-screen text."""

    frame_count: int = 3
    max_rows: int = 12  # The maximum number of text rows in one model input.
    min_entailment: float = 0.9
    # The vision model's threshold for the text's claimed location.
    min_location_probability: float = 0.7
    max_answer_words: int = 12  # A frame's full text is a candidate answer up to this length.
    frame_weight: float = 3.0  # The weight of the frame's cosine relative to that of its text.
    unproven_probability: float = 0.1


@dataclass(frozen=True, slots=True)
class RelationOptions:
    """Joining steps under a relation."""

    max_line_distance: int = 4  # Lines within this distance count as simultaneous.
    seconds_per_line: float = 3.0
    max_frame_distance_seconds: float = 1.0
    max_overlap_seconds: float = 0.05  # The overlap allowed between consecutive spans.
    violated_penalty_log_odds: float = 0.6  # Applied if the evidence violates the stated relation.
    # Applied if the evidence does not determine the relation.
    unverified_penalty_log_odds: float = 0.2
    failed_penalty_log_odds: float = 2.0  # Applied if the parent step does not hold.
    # The fraction of its log-odds that such a parent also loses.
    failed_shrinkage_fraction: float = 0.8
    # Results within this margin of the top result are alternatives.
    max_alternative_probability_gap: float = 0.1
    # The ratio of a tree's probability to that of the leaf it replaces.
    min_expansion_ratio: float = 0.7
    max_combinations: int = 64  # The most choices of alternative leaves that a parent compares.
    min_order_agreement: float = 0.7  # The fraction of frame pairs that must show an order.


@dataclass(frozen=True, slots=True)
class MomentOptions:
    """Searching for moments."""

    max_lines: int = 400
    min_mention_probability: float = 0.9  # The NLI threshold for a line without a literal match.
    min_topic_cosine: float = 0.25
    max_line_misses: int = 10  # Each miss limit counts consecutive misses that end the search.
    max_speech_act_misses: int = 30
    max_frame_misses: int = 4
    confirmed_search_count: int = 8  # Replaces the keyframe count once a match is confirmed.
    # An adjacent frame within this margin of the peak extends the moment.
    max_cosine_drop: float = 0.025
    preview_count: int = 4  # Candidates of each kind that are displayed before verification.
    max_gap_seconds: float = 1.0  # Matches separated by at most this gap merge into one moment.


@dataclass(frozen=True, slots=True)
class GraphOptions:
    """Answering from the causal graph."""

    min_event_cosine: float = 0.35  # The similarity threshold for matching a text to an event.
    # The NLI threshold for matching an event to a presupposition.
    min_event_entailment: float = 0.7
    max_chain_length: int = 3  # The maximum number of links in a causal chain.
    max_event_citation_count: int = 4  # The sets of turns on which a proposed event is tried.
    min_citation_entailment: float = 0.9
    lookback_seconds: float = 30.0  # How long before an effect a question's analysis starts.
    max_scope_seconds: float = 120.0  # A cause and an effect further apart start no analysis.


@dataclass(frozen=True, slots=True)
class SummaryOptions:
    """Writing and checking a summary."""

    max_word_fraction: float = 0.2  # Of the dialogue's words.
    overview_fraction: float = 0.25  # The overview's part of a summary with chapters.
    min_word_limit: int = 15  # Both bounds apply to one chapter, and to the overview.
    max_word_limit: int = 80
    max_premise_count: int = 24  # The events or sentences that one prompt lists.
    max_cited_count: int = 4  # The events or sentences from which one sentence may follow.
    min_entailment: float = 0.9
    min_replacement_cosine: float = 0.5  # An event this similar replaces a sentence that fails.


PASSAGES, DIALOGUE, ANSWERS = PassageOptions(), DialogueOptions(), AnswerOptions()
ARGUMENTS = ArgumentOptions()
IDENTITY, FRAMES, STATE_CHANGES = IdentityOptions(), FrameOptions(), StateChangeOptions()
OCR, RELATIONS, MOMENTS, GRAPH = OcrOptions(), RelationOptions(), MomentOptions(), GraphOptions()
ACTIONS = ActionOptions()
SUMMARY = SummaryOptions()
