"""Verifying an action as two states, in order and within one shot."""

from dataclasses import replace

from sceneproof.domain.formatting import format_time_range
from sceneproof.domain.job import Job, Progress
from sceneproof.domain.proof import Assumption, Verdict
from sceneproof.proving.goal import Goal, GoalResult, StageOutput
from sceneproof.proving.leaf import reject_frame_result
from sceneproof.proving.options import FRAMES, STATE_CHANGES
from sceneproof.proving.sources.frame_selection import FrameRanking
from sceneproof.proving.sources.frame_verifier import FrameVerifier
from sceneproof.reasoning.visual_queries import VisualQuery


def verify_change(
    ranking: FrameRanking,
    verifier: FrameVerifier,
    result: GoalResult,
    query: VisualQuery,
    time: float,
) -> Job[GoalResult]:
    """Check `query.states` around `time`, where one frame cannot tell lifting from lowering."""
    (initial_state, final_state), samples, window = (
        query.states,
        ranking.samples,
        STATE_CHANGES.window_seconds,
    )
    center = ranking.find_nearest(time)
    indexes = [
        index
        for index, sample in enumerate(samples)
        if index == center
        or (sample.shot == samples[center].shot and abs(sample.time - time) <= window)
    ]
    if len(indexes) < 2 or not ranking.has_embeddings:
        start = max(samples[indexes[0]].span.start, time - window)
        end = min(samples[indexes[-1]].span.end - STATE_CHANGES.settling_seconds, time + window)
    else:
        gains = ranking.score_samples(final_state) - ranking.score_samples(initial_state)
        pairs = [
            (start_index, end_index)
            for end_index in indexes
            for start_index in indexes
            if start_index < end_index and start_index <= center <= end_index
        ]
        start, end = (
            samples[index].time
            for index in max(pairs, key=lambda pair: gains[pair[1]] - gains[pair[0]])
        )
    yield Progress(f"Following the change at {format_time_range(start, end)}")
    (initial_score_at_start, initial_score_at_end), (final_score_at_start, final_score_at_end) = (
        verifier.score_frames(state, [start, end]) for state in query.states
    )
    # A frame that matches both states is evidence for neither.
    is_swapped = (
        max(final_score_at_start, initial_score_at_end)
        <= FRAMES.min_visible_log_odds
        < min(initial_score_at_start, final_score_at_end)
    )
    shift_log_odds = (final_score_at_end - initial_score_at_end) - (
        final_score_at_start - initial_score_at_start
    )
    if not is_swapped or shift_log_odds < STATE_CHANGES.min_shift_log_odds:
        return reject_frame_result(result, "the frames before and after it do not show the change")
    (action,) = result.step.evidence
    start_evidence, end_evidence = (
        verifier.vision.build_evidence(start, initial_state),
        verifier.vision.build_evidence(end, final_state),
    )
    action = replace(action, start=start_evidence.start, end=end_evidence.end, frame=action.start)
    rationale = f"Seen to happen at {format_time_range(start, end)}, on frames in that order."
    return replace(
        result,
        step=replace(
            result.step, evidence=(action, start_evidence, end_evidence), rationale=rationale
        ),
    )


def verify_sudden_change(
    ranking: FrameRanking, verifier: FrameVerifier, goal: Goal, query: VisualQuery
) -> StageOutput:
    """Prove a change that is too quick for any sample, if its earlier state ends at a burst."""
    context, initial_state_query = (
        ranking.context,
        replace(query, claim=query.states[0], distractors=(), states=()),
    )
    assert context.footage
    bursts = (yield from context.footage.get_index()).bursts
    candidates = [burst for burst in bursts if not context.span or burst.overlaps(context.span)]
    scores, error_rate = (
        ranking.score_samples(initial_state_query.claim),
        STATE_CHANGES.burst_error_rate,
    )
    candidates.sort(key=lambda burst: -scores[ranking.find_nearest(burst.start)])
    for burst in candidates[: STATE_CHANGES.burst_count]:
        start, end = burst.start, burst.end + STATE_CHANGES.settling_seconds
        yield Progress(f"Following the change at {format_time_range(start, end)}")
        step = verifier.verify_claim(goal, initial_state_query, start, ranking.keyframe_count).step
        if (
            step.verdict.holds
            and verifier.score_frames(initial_state_query.claim, [end])[0]
            < STATE_CHANGES.max_ended_log_odds
        ):
            end_evidence = verifier.vision.build_evidence(end, "No longer so.")
            text = f"The sudden change at {format_time_range(start, end)} is this, and no other."
            step = replace(
                step,
                verdict=Verdict.CONDITIONAL,
                probability=step.probability * (1 - error_rate),
                rationale="It is too quick for any frame, but what was there before it is gone.",
                assumes=(*step.assumes, Assumption(text, doubt=error_rate)),
                evidence=(
                    replace(step.evidence[0], end=end_evidence.end, frame=start),
                    end_evidence,
                ),
            )
            yield GoalResult(goal, step)
            return
