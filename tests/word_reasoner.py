"""A fake `Reasoner` with a toy grammar, in which a verb keeps its form: "What did Bob sold?"."""

import re

import numpy as np

from sceneproof.domain.proof import Listing
from sceneproof.reasoning.reasoner import (
    A_REASON,
    ANYTHING,
    YES_OR_NO,
    Argument,
    Decomposition,
    Modality,
    Reference,
    SearchMode,
    SearchQuery,
    Tone,
    VisualDetails,
)

VISIBLE = {"dog", "cat", "table", "sofa", "room", "ball", "vase"}
_STOP_WORDS = frozenset(
    "a an the is are was were to of in on and it that someone says said i my me did do does".split()
)


def extract_words(text):
    return [word for word in re.findall(r"\w+", text.lower()) if word not in _STOP_WORDS]


def compute_coverage(text, claim):
    """Return the fraction of the words of `claim` that `text` has, by their first four letters."""
    expected = {word[:4] for word in extract_words(claim)}
    return len(expected & {word[:4] for word in extract_words(text)}) / max(len(expected), 1)


def compute_nli_probabilities(premise, claim):
    """A premise entails the claims whose words it has, and contradicts those that it negates."""
    positive = claim.replace(" not ", " ")
    if compute_coverage(premise, positive) < 1:
        return 0.002, 0.997, 0.001
    sentences = re.split(r"(?<=[.?\n]) ?", premise)
    is_negated = any(
        " not " in text and compute_coverage(text, positive) > 0.6 for text in sentences
    )
    return (0.9985, 0.001, 0.0005) if is_negated == (" not " in claim) else (0.0005, 0.001, 0.9985)


def _write_statement(question, answer):
    (first_word, _, remaining_text), answer = (
        question.removesuffix("?").partition(" "),
        answer.removesuffix("."),
    )
    if first_word in ("Did", "Is"):
        return f"{remaining_text}."
    if remaining_text.startswith(("did ", "will ")):
        return (
            f"{remaining_text.removeprefix('did ')} {'because ' * (first_word == 'Why')}{answer}."
        )
    return f"{answer} {remaining_text}."


def _decompose_claim(text):
    if match := re.match(r"(.+?) (and|before|after|while|when|because) (.+)([.?])", text):
        return Decomposition(match[1] + match[4], match[2], f"{match[3]}.")
    return Decomposition("", "not", text.replace(" not ", " ")) if " not " in text else None


def _classify_modality(claim):
    if " says " in claim:
        return Modality.SPEECH
    return Modality.SOUND if " barks" in claim else Modality.VISUAL


def _score_reply(text, reply):
    return -8 * (1 - compute_coverage(text, reply)) - 0.1


class Script:
    """Each keyword of `script` replaces the result of one task.

    Its value is the result, or a dictionary from a fragment of the task's input to the result.
    """

    def __init__(self, **script):
        self._script = script

    def _get_result(self, name, text, default):
        scripted_result = self._script.get(name, default)
        if not isinstance(scripted_result, dict):
            return scripted_result
        return next(
            (result for fragment, result in scripted_result.items() if fragment in text), default
        )


class WordReasoner(Script):
    def parse_question(self, question):
        types = {"Did": YES_OR_NO, "Is": YES_OR_NO, "Why": A_REASON}
        return types.get(question.split()[0], ANYTHING), self.decompose_claims([question])[0]

    def parse_search(self, text):
        return None

    def parse_listing(self, question):
        match = re.match(r"How often is (.*) seen", question)
        default = match and (Listing.COUNT, SearchQuery(SearchMode.SEEN, match[1]))
        return self._get_result("listing", question, default)

    def parse_visual_claims(self, claims):
        return [
            VisualDetails(
                self._get_result(
                    "objects",
                    claim,
                    tuple(f"a {word}" for word in extract_words(claim) if word in VISIBLE),
                ),
                states=self._get_result("states", claim, ()),
            )
            for claim in claims
        ]

    def classify_reference(self, text):
        label = self._get_result("reference", text, Reference.NOTHING)
        return {reference: float(reference is label) for reference in Reference}

    def resolve_follow_up(self, text, question, finding):
        return self._get_result("follow_up", text, None)

    def classify_modalities(self, claims):
        return [self._get_result("modality", claim, _classify_modality(claim)) for claim in claims]

    def classify_tone(self, dialogue, claim):
        label = self._get_result("tone", dialogue, Tone.SINCERE)
        return {tone: float(tone is label) for tone in Tone}

    def write_statements(self, question, answers):
        return [
            self._get_result("statement", answer, _write_statement(question, answer))
            for answer in answers
        ]

    def write_yes_no_questions(self, claims):
        return [f"{claim.rstrip('.')}?" for claim in claims]

    def decompose_claims(self, claims):
        return [
            self._get_result("decomposition", claim, _decompose_claim(claim)) for claim in claims
        ]

    def restate_dialogues(self, dialogues):
        return [self._get_result("restatement", dialogue, "") for dialogue in dialogues]

    def separate_relative_clause(self, claim):
        return self._get_result("clauses", claim, None)

    def preload_dialogue(self, dialogue):
        yield

    def propose_argument(self, dialogue, question):
        return Argument(
            self._get_result("answer", question, ""), self._get_result("facts", question, ())
        )

    def propose_premises(self, dialogue, claim):
        return self._get_result("facts", claim, ())

    def propose_answer(self, text, question):
        return self._get_result("answer", question, "")

    def propose_inferences(self, dialogue, question, count):
        return [self._get_result("inference", question, "")] * count

    def extract_visual_events(self, captions):
        return [self._get_result("visual_event", caption, caption) for caption in captions]

    def score_general_fact(self, fact):
        return self._get_result("general_fact_score", fact, 0.5)

    def score_inference(self, premise, conclusion):
        default = compute_nli_probabilities(premise, conclusion)[0]
        return self._get_result("inference_score", conclusion, default)

    def score_implication(self, dialogue, claim):
        return self._get_result("implication_score", claim, 0.002)

    def score_claim(self, dialogue, claim):
        return self._get_result(
            "claim_scores", dialogue, compute_nli_probabilities(dialogue, claim)[::2]
        )

    def score_options(self, dialogue, question, options):
        weights = {
            option: np.exp(_score_reply(dialogue, option)) for option in sorted(set(options))
        }
        return {option: float(weight / sum(weights.values())) for option, weight in weights.items()}

    def score_answer(self, dialogue, question, answer):
        default = (
            0.998 if compute_coverage(dialogue, answer.removeprefix("because")) == 1 else 0.002
        )
        return self._get_result("answer_score", answer, default)
