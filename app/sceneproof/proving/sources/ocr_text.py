"""Verifying claims on the on-screen text that OCR has read."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sceneproof.domain.clip import format_timecode
from sceneproof.domain.job import Job, Progress
from sceneproof.domain.proof import Box, Evidence, EvidenceKind, Step, Verdict
from sceneproof.indexing.ocr import FrameText, join_row_text
from sceneproof.proving.context import SearchContext
from sceneproof.proving.goal import (
    Goal,
    GoalResult,
    SearchState,
    StageOutput,
    create_unproven_result,
)
from sceneproof.proving.options import BINARY_DECISION_THRESHOLD, OCR
from sceneproof.proving.sources.frame_verifier import FrameVerifier
from sceneproof.reasoning.calibration import sigmoid
from sceneproof.reasoning.lexical import (
    compute_overlap,
    extract_letters,
    extract_names,
    extract_stems,
)
from sceneproof.reasoning.questions import Question, format_question_and_answer
from sceneproof.reasoning.reasoner import Modality

_QUOTATION_OR_NUMBER = re.compile(r"[\"“]([^\"”]+)[\"”]|(\S*\d(?:[\d ().-]*\d)?\S*)")


def verify_goals(context: SearchContext, goals: Sequence[Goal], _state: SearchState) -> StageOutput:
    """Yield results for those of `goals` that are about on-screen text."""
    classify_modalities = context.reasoner.classify_modalities
    modalities = classify_modalities([goal.claim for goal in goals]) if context.footage else ()
    for goal, modality in zip(goals, modalities, strict=False):
        # An answer that was proposed from on-screen text is verified there, whatever its modality.
        answer_set = goal.answer_set
        is_from_screen = (
            answer_set
            and answer_set.is_proposed
            and classify_modalities([answer_set.question.text]) == [Modality.SCREEN_TEXT]
        )
        if goal.scope or not (is_from_screen or modality is Modality.SCREEN_TEXT):
            continue
        if not (screens := (yield from _rank_screens(context, goal.claim))):
            yield create_unproven_result(goal, "No writing was found in the frames.")
        for screen in screens:
            yield Progress(f"Reading the frame at {format_timecode(screen.time)}")
            yield (result := _verify_on_rows(context, goal, screen))
            if result.step.verdict.holds:
                break


def propose_answers(context: SearchContext, question: Question) -> Job[list[str]]:
    """Return answers to `question` that consist only of words on the screen."""
    answers = []
    for screen in (yield from _rank_screens(context, question.text)):
        yield Progress(f"Reading the frame at {format_timecode(screen.time)}")
        rows = list(map(join_row_text, _select_rows(screen, question.text)))
        premise, full_text = context.prompts("written", text=". ".join(rows)), " ".join(rows)
        reply = context.reasoner.propose_answer(premise, question.text)
        is_informative = not extract_stems(reply) <= extract_stems(question.text)
        if is_informative and extract_letters(reply) in extract_letters(full_text):
            answers.append(reply)
        elif len(full_text.split()) <= OCR.max_answer_words:
            answers.append(full_text)
    return [answer.title() if answer.isupper() and " " in answer else answer for answer in answers]


def build_evidence(screen: FrameText, rows: Sequence[Sequence[Box]]) -> Evidence:
    """Return `rows` of `screen` as evidence, with their boxes."""
    boxes, span = tuple(box for row in rows for box in row), screen.span
    text = "\n".join(map(join_row_text, rows))
    return Evidence(
        EvidenceKind.WRITING, span.start, span.end, text, boxes=boxes, frame=screen.time
    )


def verify_claim(context: SearchContext, goal: Goal, evidence: Evidence) -> GoalResult:
    """Require each name, number and quotation of `goal` in `evidence`, and a model's approval."""
    step = Step(goal.claim, evidence=(evidence,), given=goal.given)
    literals = _extract_literals(goal, evidence.text)
    if missing_literals := [
        literal
        for literal in literals
        if extract_letters(literal) not in extract_letters(evidence.text)
    ]:
        rationale = f"This writing comes closest, but it does not have “{missing_literals[0]}”."
        return GoalResult(goal, replace(step, rationale=rationale))
    premise = context.prompts("written", text=evidence.text.replace("\n", ". "))
    probability = context.verifier.score_entailment(premise, goal.claim)
    # The NLI model accepts almost any fallback hypothesis whose words are in the premise.
    is_fallback = goal.answer_set and goal.claim == format_question_and_answer(
        goal.answer_set.question.main_clause, goal.answer
    )
    if probability < OCR.min_entailment or is_fallback:
        probability = _score_location(context, goal.claim, literals, evidence)
    if not probability:
        rationale = "This writing comes closest, but it does not clearly say so."
        return GoalResult(
            goal, replace(step, probability=OCR.unproven_probability, rationale=rationale)
        )
    probability *= min((box.score for box in evidence.boxes), default=1.0)
    rationale = f"Read on the screen at {format_timecode(evidence.frame_time or 0)}."
    return GoalResult(
        goal, replace(step, verdict=Verdict.SUPPORTED, probability=probability, rationale=rationale)
    )


def _score_location(
    context: SearchContext, claim: str, literals: Sequence[str], evidence: Evidence
) -> float:
    """Score a claim that only says where the text stands, such as "The banner says …"."""
    if len(literals) != 1 or evidence.frame_time is None or not context.footage:
        return 0.0
    score = context.verifier.score_entailment
    if (
        score(claim, context.prompts("lettering")) < BINARY_DECISION_THRESHOLD
        or score(claim, context.prompts("doing")) > BINARY_DECISION_THRESHOLD
    ):
        return 0.0
    probability = sigmoid(FrameVerifier(context).score_frames(claim, [evidence.frame_time])[0])
    return probability if probability > OCR.min_location_probability else 0.0


def _verify_on_rows(context: SearchContext, goal: Goal, screen: FrameText) -> GoalResult:
    """Cite the fewest rows possible: in a list of names, the next row is about someone else."""
    rows = _select_rows(screen, goal.claim)
    literals = list(
        map(extract_letters, _extract_literals(goal, build_evidence(screen, rows).text))
    )
    windows = [
        rows[start : start + size]
        for size in range(1, len(rows) + 1)
        for start in range(len(rows) - size + 1)
    ]
    matches = [
        window
        for window in windows
        if all(
            literal in extract_letters(build_evidence(screen, window).text) for literal in literals
        )
    ]
    # Two related names must share a row. A heading above it may state their relation.
    attempts = [window for window in matches if len(window) == 1 or len(literals) == 1][:1]
    for window in attempts[:1]:
        preceding_rows = rows[: rows.index(window[0])]
        attempts += [
            (*heading, *window)
            for heading in dict.fromkeys([preceding_rows[:1], preceding_rows[-1:]])
            if heading
        ]
    rationale = "This writing comes closest, but no one row of it says so."
    result = GoalResult(
        goal, Step(goal.claim, rationale=rationale, evidence=(build_evidence(screen, rows),))
    )
    for window in attempts if matches and literals else [rows]:
        if (
            result := verify_claim(context, goal, build_evidence(screen, window))
        ).step.verdict.holds:
            break
    return result


def _rank_screens(context: SearchContext, query: str) -> Job[list[FrameText]]:
    """Rank by word overlap, text similarity and frame similarity, and drop duplicate texts."""
    if not ((ocr := context.index.ocr) and (frames := context.index.frames)):
        return []
    screens, stems = (yield from ocr.build(context.span, context.clip.lines)), extract_stems(query)
    vector = context.embed_frame_queries([query])[0]
    texts = {
        screen: " ".join(map(join_row_text, _select_rows(screen, query))) for screen in screens
    }
    cosines = context.passages.compute_similarities(query, list(texts.values()))
    scores = {
        screen: compute_overlap(stems, extract_stems(texts[screen]))
        + cosine
        + OCR.frame_weight * float(frames.embed_frame(screen.time) @ vector)
        for screen, cosine in zip(texts, cosines, strict=True)
    }
    screens_by_text: dict[str, FrameText] = {}
    for screen in sorted(scores, key=lambda screen: -scores[screen]):
        screens_by_text.setdefault(extract_letters(texts[screen]), screen)
    return list(screens_by_text.values())[: OCR.frame_count]


def _select_rows(screen: FrameText, query: str) -> tuple[tuple[Box, ...], ...]:
    """Return the rows around the one that shares the most stems with `query`."""
    overlaps = [
        len(extract_stems(query) & extract_stems(join_row_text(row))) for row in screen.rows
    ]
    start = max(
        0, min(overlaps.index(max(overlaps)) - OCR.max_rows // 2, len(overlaps) - OCR.max_rows)
    )
    return screen.rows[start : start + OCR.max_rows]


def _extract_literals(goal: Goal, screen_text: str) -> list[str]:
    claim = goal.claim.replace(goal.answer, ",") if goal.answer else goal.claim
    matches = [quotation or number for quotation, number in _QUOTATION_OR_NUMBER.findall(claim)]
    claim = _QUOTATION_OR_NUMBER.sub(",", claim)
    capitals = re.findall(r"\b[A-Z]{2,}(?: [A-Z]+\b)*", claim)
    literals = [*filter(None, [goal.answer]), *matches, *extract_names(claim), *capitals]
    if ranges := [
        (start, start + len(literal))
        for literal in literals
        if (start := goal.claim.find(literal)) >= 0
    ]:
        title = goal.claim[min(ranges)[0] : max(end for _, end in ranges)]
        if len(ranges) == len(literals) and extract_letters(title) in extract_letters(screen_text):
            return [title]  # Such as "Tears of Steel".
    return literals
