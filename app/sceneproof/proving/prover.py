"""The proof search's entry points, which the service calls."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

from sceneproof.domain.errors import InputError
from sceneproof.domain.explanation import Outcome, Query
from sceneproof.domain.job import Job, Progress
from sceneproof.domain.proof import Evidence, EvidenceKind, Listing, Relation, Step
from sceneproof.proving import graph_answers, hypotheses, people_count, proposals, quality
from sceneproof.proving.answer_selection import select_answer
from sceneproof.proving.context import SearchContext
from sceneproof.proving.expanders.split import build_expansion
from sceneproof.proving.goal import Goal, GoalResult, SearchState
from sceneproof.proving.moments.search import MomentSearch
from sceneproof.proving.options import BINARY_DECISION_THRESHOLD
from sceneproof.proving.relations import join_children
from sceneproof.proving.search import ProofSearch
from sceneproof.proving.sources import dialogue, ocr_text
from sceneproof.proving.sources.frame_verifier import FrameVerifier
from sceneproof.proving.strategy import get_strategy
from sceneproof.proving.summary import build_summary
from sceneproof.proving.tree import build_tree
from sceneproof.reasoning.answer_text import shorten_answer
from sceneproof.reasoning.decomposition import ClaimSplit, split_claims
from sceneproof.reasoning.follow_ups import resolve_references
from sceneproof.reasoning.lexical import normalize_text
from sceneproof.reasoning.questions import build_hypotheses, build_presupposition, parse_question
from sceneproof.reasoning.reasoner import YES_OR_NO, Argument, SearchMode
from sceneproof.reasoning.search_queries import parse_listing
from sceneproof.reasoning.visual_queries import build_visual_queries

# Answers and their goals, in the same order.
_SearchRound: TypeAlias = tuple[list[str], list[Goal]]


class Prover:
    """Answers queries about the clip of `context`."""

    def __init__(self, context: SearchContext) -> None:
        self._context = context
        self._strategy = get_strategy(context.settings)

    def resolve_follow_up(self, text: str, previous: Outcome | None) -> str:
        """Return `text` with its references to `previous` resolved, using only what was proved."""
        if not previous:
            return resolve_references(self._context.reasoner, text)
        question = previous.query.text
        previous_claim = previous.proof.claim if previous.proof.verdict.holds else ""
        if (
            previous_claim and previous_claim == previous.answer
        ):  # The user's answer is not yet a statement.
            (previous_claim,) = build_hypotheses(self._context, question, [previous_claim])
        return resolve_references(self._context.reasoner, text, question, previous_claim)

    def answer_query(self, query: Query) -> Job[Outcome]:
        """Search for a proof of each candidate answer to `query`, and select the best."""
        return (yield from self.answer_with_results(query))[0]

    def answer_with_results(self, query: Query) -> Job[tuple[Outcome, list[list[GoalResult]]]]:
        """Answer `query`, and also return each candidate's leaf results, for calibration."""
        context, state = replace(self._context, span=query.span), SearchState()
        search = ProofSearch(context, self._strategy, state)
        answers: list[str] = []
        roots: list[Goal] = []
        proofs: list[Step] = []
        yield Progress("Reading the claim" if query.is_claim else "Reading the question")
        if listing := (yield from self._list_moments(context, query)):
            return select_answer(query, [""], [listing]), []
        if count := (yield from people_count.answer_count(context, query)):
            return select_answer(query, [count[0]], [count[1]]), []
        failed_premise = yield from self._find_failed_premise(context, query)
        if failed_premise:
            answers, proofs = [""], [failed_premise]
        for output in () if failed_premise else self._generate_rounds(context, state, query):
            if isinstance(output, Progress):
                yield output
                continue
            new_answers, goals = output
            proofs += yield from search.prove_goals(goals)
            answers, roots = answers + new_answers, roots + goals
            if any(proof.verdict.holds for proof in proofs):
                break
        if not (query.is_claim or query.options or any(proof.verdict.holds for proof in proofs)):
            question = parse_question(context, query.text)
            if self._strategy.lists_moments and question.asks_for_reason:
                answer, proof = graph_answers.find_cause(context, question)
                if proof.verdict.holds or not proofs:
                    answers, proofs = [answer], [proof]
        if not proofs:
            answers, proofs = [""], [proposals.build_no_answer_step(context, query.text)]
        proofs = [replace(proof, probability=self._strategy.score_proof(proof)) for proof in proofs]
        outcome = select_answer(query, answers, proofs)
        if context.settings.judge != "none" and outcome.proof.verdict.holds:
            yield Progress("Scoring the proof", candidates=outcome.candidates)
            candidates = list(outcome.candidates)
            proof = quality.score_tree(context, outcome.proof)
            candidates[outcome.best] = replace(candidates[outcome.best], proof=proof)
            outcome = replace(outcome, candidates=tuple(candidates), judge=context.settings.judge)
        return outcome, [_get_labelled_results(state, root) for root in roots]

    def reword_step(self, step: Step, claim: str) -> Job[Step]:
        """Prove `claim` in place of `step`, or below it if it does not entail `step.claim`."""
        proof = yield from self._prove_goal(hypotheses.build_claim_goal(claim), SearchState())
        inference = self._context.verifier.verify_inference([proof.claim], step.claim)
        if inference > BINARY_DECISION_THRESHOLD:
            return proof
        parent = Step(step.claim, relation=Relation.FOLLOWS, children=(proof,), inference=inference)
        return join_children(parent)

    def split_step(self, step: Step) -> Job[Step]:
        """Split the claim of `step` and prove its parts. Raises `InputError` if it is atomic."""
        yield Progress("Splitting the claim")
        goal, state = Goal(step.claim), SearchState()
        (split,) = split_claims(self._context, [step.claim])
        if not isinstance(split, ClaimSplit):
            raise InputError(
                f"No two simpler claims were found that mean the same as “{step.claim}” "
                "Reword it with “and”, “before”, “after”, “while” or “because”."
            )
        state.add_output(build_expansion(goal, split, is_stated=True))
        return (yield from self._prove_goal(goal, state))

    def verify_claim(self, claim: str, evidence: Sequence[Evidence]) -> Job[Step]:
        """Return a leaf for `claim`, verified on `evidence` alone."""
        yield Progress("Weighing the evidence")
        context, state = self._context, SearchState()
        scope = context.passages.get_cited_turns(Step(claim, evidence=tuple(evidence)))
        goal = Goal(claim, depth=1, scope=scope)
        if scope and context.is_english:
            state.add_output(dialogue.verify_claim(context, goal, scope))
        for item in evidence:
            if item.kind is EvidenceKind.WRITING:
                state.add_output(ocr_text.verify_claim(context, goal, item))
            elif item.frame_time is not None and context.footage:
                (visual_query,) = build_visual_queries(context, [claim], context.passages.people)
                verifier = FrameVerifier(context)
                state.add_output(verifier.verify_claim(goal, visual_query, item.frame_time, 1))
        return replace(build_tree(state, goal), evidence=tuple(evidence))

    def _list_moments(self, context: SearchContext, query: Query) -> Job[Step | None]:
        parsed_listing = parse_listing(
            context.reasoner, query, lists_questions=self._strategy.lists_moments
        )
        if not parsed_listing:
            return None
        listing, search = parsed_listing
        if listing is Listing.SUMMARY:
            return (yield from build_summary(context))
        step = yield from MomentSearch(context, search, listing).find_moments()
        # The dialogue may give the time of an event that no frame shows.
        return (
            step if query.listing or step.children or search.mode is not SearchMode.SEEN else None
        )

    def _find_failed_premise(self, context: SearchContext, query: Query) -> Job[Step | None]:
        """Return the step for what an open why question takes for granted, if it does not hold."""
        is_open = self._strategy.lists_moments and not (query.is_claim or query.options)
        if not (is_open and context.passages.citable_turns):
            return None
        if not (
            effect := build_presupposition(context, parse_question(context, query.text).main_clause)
        ):
            return None
        search = ProofSearch(context, self._strategy, SearchState())
        (step,) = yield from search.prove_goals([Goal(effect, depth=1, is_presupposed=True)])
        rationale = f"The question takes this for granted. {step.rationale}"
        return None if step.verdict.holds else replace(step, rationale=rationale)

    def _generate_rounds(
        self, context: SearchContext, state: SearchState, query: Query
    ) -> Iterator[Progress | _SearchRound]:
        """Propose lazily, so that a later round costs nothing once an answer is proved."""
        if query.is_claim:
            yield [query.text], [hypotheses.build_claim_goal(query.text)]
            return
        question, options = parse_question(context, query.text), list(query.options)
        is_binary = set(map(normalize_text, options)) <= {"yes", "no"}
        if is_binary and (options or question.answer_type == YES_OR_NO):
            options = options or ["Yes", "No"]
            yield options, hypotheses.build_yes_no_goals(context, state, question, options)
        elif options:
            arguments = list(map(Argument, options))
            yield options, self._strategy.build_goals(context, state, question, arguments, False)
        else:
            seen_answers = {""}
            for proposer in proposals.PROPOSERS:
                proposed_arguments = {
                    normalize_text(argument.answer): argument
                    for argument in (yield from proposer(context, question))
                }
                if arguments := [
                    argument
                    for key, argument in proposed_arguments.items()
                    if key not in seen_answers
                ]:
                    goals = self._strategy.build_goals(context, state, question, arguments, True)
                    yield [shorten_answer(question, item.answer) for item in arguments], goals
                seen_answers.update(proposed_arguments)

    def _prove_goal(self, goal: Goal, state: SearchState) -> Job[Step]:
        return (yield from ProofSearch(self._context, self._strategy, state).prove_goals([goal]))[0]


def _get_labelled_results(state: SearchState, root: Goal) -> list[GoalResult]:
    """Return nothing for a split claim, whose label does not say which part is false."""
    leaf = next((goal for goal in state.walk_goals(root) if goal.answer_set), root)
    return [] if state.is_stated(leaf) and not leaf.answer_set else state.results[leaf]
