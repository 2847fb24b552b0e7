"""The causal analysis' thresholds and limits. A field without a stated unit is a probability."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class SegmentationOptions:
    """Dividing a clip into chapters, and its video into segments."""

    max_scene_seconds: int = 240  # A clip up to this length has no chapters.
    chapter_seconds: int = 100
    min_chapter_seconds: int = 45
    window_seconds: int = 25  # The window compared on each side of a chapter boundary.
    max_chapters: int = 30
    seconds_per_line: int = 4  # For a transcript without times.
    # A lower similarity to a segment's first frame starts a new segment.
    min_segment_cosine: float = 0.88
    # A segment this similar to a selected segment is a duplicate.
    min_duplicate_cosine: float = 0.9
    baseline_cosine: float = 0.6  # The default similarity when no segment is selected yet.
    min_split_seconds: float = 1.5  # The shortest length at which a static shot is split.
    min_segments: int = 6  # Both segment limits apply per chapter.
    max_segments: int = 14
    seconds_per_segment: int = 6
    cue_seconds: float = 4.0  # What a sudden motion or sound adds to a segment's length in ranking.
    described_seconds: float = 2.0  # The length of a segment that a large model describes.
    max_described_count: int = 60  # Per chapter. In a longer one, these segments are longer.


@dataclass(frozen=True, slots=True)
class DialogueEventOptions:
    """Extracting events from a chapter's dialogue."""

    max_beat_length: int = 1300  # In characters.
    # The reasoner lists events in order, so it reaches its limit early in a beat of many turns.
    max_beat_turns: int = 14
    speaker_length: int = 16  # What a speaker's name adds to a turn, in characters.
    words_per_event: int = 10
    min_events: int = 2  # Both limits bound the number of proposals for one beat.
    max_events: int = 8
    max_vacuous_stems: int = 3  # A longer event is not tested for being vacuous.
    min_duplicate_cosine: float = 0.6  # Less similar events are not compared by the NLI model.
    min_entailment: float = 0.8  # The threshold for a duplicate, and for a vacuous event.
    min_quoted_stems: int = 2  # A turn with fewer stems is not quoted.
    max_quote_length: int = 200  # In characters.


@dataclass(frozen=True, slots=True)
class VisualEventOptions:
    """Extracting events from frame captions."""

    max_tokens: int = 26
    min_caption_entailment: float = 0.8  # The threshold for a caption entailing a proposed event.
    # Caps the sum over four captions; ties favour the longer proposal.
    max_entailment_sum: float = 2.5
    min_related_cosine: float = 0.5  # The similarity required to use an adjacent segment's caption.
    # Above the claim threshold, because the model verifies its own caption.
    min_probability: float = 0.9
    same_event_cosine: float = 0.8
    max_gap_seconds: float = 0.1  # The maximum gap between segments that merge into one event.
    # The fraction of an event's span during which another that entails it makes it a duplicate.
    min_implied_fraction: float = 0.7
    # The next three apply to a model that takes several frames.
    segment_frame_count: int = 4
    max_list_tokens: int = 96
    cue_margin_seconds: float = 0.15  # Between a sudden motion or sound and the frames around it.


@dataclass(frozen=True, slots=True)
class StateEventOptions:
    """Extracting events from the states of tracked people."""

    min_detection_seconds: float = 4.0  # The detector proposes objects for a track this long.
    min_detection_score: float = 0.7
    min_proposal_score: float = 0.9  # Of a detected object for which activities are proposed.
    max_object_count: int = 6
    # A posture is scenery if it lasts for this fraction of a track, and less of the chapter.
    min_covered_fraction: float = 0.9
    min_static_fraction: float = 0.3
    min_holding_probability: float = 0.4  # Required to ask the vision model about a holding.
    max_confirmation_count: int = 14  # Spans per chapter that the vision model checks.
    min_shared_pose_count: int = 8  # Two tracks with this many frames in common are two people.


@dataclass(frozen=True, slots=True)
class LinkOptions:
    """Scoring pairs of events, and writing their rationales."""

    threshold: float = 0.5  # The link threshold for events supplied by the caller.
    clip_threshold: float = 0.6  # The link threshold for extracted events, which favours precision.
    # The upper bound for a pair that the reasoner has not accepted.
    max_rejected_probability: float = 0.49
    unpenalized_distance: int = 2  # In events. Beyond it, the odds fall with the distance.
    max_penalized_distance: int = 10
    nearest_count: int = 15  # The number of candidate causes selected by position.
    similar_count: int = 5  # The number of candidate causes selected by similarity.
    # The maximum index distance of a candidate selected by similarity.
    max_event_distance: int = 200
    judged_count: int = 2  # Candidates of each effect that the reasoner scores.
    min_judged_probability: float = 0.2
    neutral_reasoner_log_odds: float = 2.0  # The reasoner leans towards a link by this much.
    # Of the network's log-odds beside the reasoner's, since a shared name alone raises them.
    network_weight: float = 0.5
    batch_size: int = 128
    max_input_events: int = 200  # Scoring is quadratic in this count.
    eager_rationale_count: int = 16  # Per chapter; further rationales are generated on demand.
    min_new_stem_count: int = 1  # Stems that a rationale must add to its two events.
    min_fact_cosine: float = 0.1  # The similarity of a rationale to each of its events.
    min_general_fact_probability: float = 0.8
    max_immediate_seconds: float = 3.0


SEGMENTATION, LINKS = SegmentationOptions(), LinkOptions()
DIALOGUE_EVENTS, VISUAL_EVENTS = DialogueEventOptions(), VisualEventOptions()
STATE_EVENTS = StateEventOptions()
