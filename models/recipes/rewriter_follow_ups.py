"""Follow-ups to a question about a deed, and the same questions in full."""

from collections.abc import Sequence
from random import Random

import lemminflect

NONE = "[none]"
_DOERS = {"Tom": "he", "Sam": "he", "Ann": "she", "Eve": "she", "the guard": "he"}
_DOERS |= {"the actress": "she", "the old man": "he", "the girl": "she"}
# {full} is the deed as a clause, {own} the same with a pronoun, and {asked} in a question's order.
_EVENTS = [
    (
        "what {does} {he} do after that|what {does} {he} do next|then what {does} {he} do",
        "What {does} {who} do after {own}?",
    ),
    (
        "what {does} {he} do before that|what {does} {he} do beforehand",
        "What {does} {who} do before {own}?",
    ),
    (
        "what {does} {he} say then|what {does} {he} say afterwards|"
        "after that, what {does} {he} say",
        "What {does} {who} say after {own}?",
    ),
    (
        "where {does} {he} go after that|where {does} {he} go next",
        "Where {does} {who} go after {own}?",
    ),
    (
        "what happens after that|what happened next|then what|after that|what comes next|"
        "afterwards|then",
        "What happens after {full}?",
    ),
    (
        "what happens before that|before that|what came before|what happened earlier|"
        "what led up to it",
        "What happens before {full}?",
    ),
    (
        "why|why is that|how come|what for|why {does} {he} do that|why {does} {he} do it|"
        "what is the reason|why so",
        "Why {asked}?",
    ),
    (
        "when|when is that|when {does} that happen|when {does} {he} do it|at what point",
        "When {asked}?",
    ),
    ("where|where was that|where {does} it happen|where {does} {he} do that", "Where {asked}?"),
    ("how|how {does} {he} do that|how {does} {he} manage it", "How {asked}?"),
    ("who says that|who says so|according to whom", "Who says that {full}?"),
    ("who knows about it|who knows that", "Who knows that {full}?"),
    (
        "how {does} {other} react|how {does} {other} react to that|how {does} {other} take it",
        "How {does} {other} react when {full}?",
    ),
    (
        "what {does} {other} say to that|what {does} {other} say then|"
        "what {does} {other} say about it",
        "What {does} {other} say after {full}?",
    ),
    (
        "how {does} {he} feel about that|how {does} {he} feel afterwards",
        "How {does} {who} feel after {own}?",
    ),
    (
        "{does} that surprise {other}|is {other} surprised by this",
        "Is {other} surprised that {full}?",
    ),
    ("who else is there at the time|who is present then", "Who is there when {full}?"),
    (
        "{does} {other} {verb2} {rest2} after that|{does} {other} {verb2} {rest2} later",
        "{Does} {other} {verb2} {rest2} after {full}?",
    ),
    (
        "{he} {did2} {rest2} after that.|then {he} {did2} {rest2}.",
        "{Who} {did2} {rest2} after {own}.",
    ),
    (
        "{other} {did2} {rest2} because of that.|that is why {other} {did2} {rest2}.",
        "{Other} {did2} {rest2} because {full}.",
    ),
    (
        "{other} {did2} {rest2} at that moment.|meanwhile {other} {did2} {rest2}.",
        "{Other} {did2} {rest2} when {full}.",
    ),
]
_PEOPLE = [
    ("{does} {he} {verb2} {rest2}", "{Does} {who} {verb2} {rest2}?"),
    ("why {does} {he} {verb2} {rest2}", "Why {does} {who} {verb2} {rest2}?"),
    ("when {does} {he} {verb2} {rest2}", "When {does} {who} {verb2} {rest2}?"),
    ("{he} {did2} {rest2}.", "{Who} {did2} {rest2}."),
    ("what {does} {he} want", "What {does} {who} want?"),
    ("what {does} {he} tell {other}", "What {does} {who} tell {other}?"),
]


def follow_up(random: Random, deeds: Sequence[tuple[str, str, str]]) -> list[str]:
    """As a row of `rewrites/follow_ups.txt`."""
    who, other = random.sample(list(_DOERS), 2)
    (past, verb, rest), (past2, verb2, rest2) = random.sample(deeds, 2)
    does, did, did2 = "did", past, past2
    if random.random() < 0.6:
        does, did, did2 = "does", *(lemminflect.getInflection(v, "VBZ")[0] for v in (verb, verb2))
    parts = {"who": who, "other": other, "does": does}
    parts |= {name.title(): _upper(text) for name, text in parts.items()}
    parts |= {"he": _DOERS[who], "verb2": verb2, "did2": did2, "rest2": rest2}
    parts |= {"full": f"{who} {did} {rest}", "own": f"{_DOERS[who]} {did} {rest}"}
    parts |= {"asked": f"{does} {who} {verb} {rest}"}
    leans, forms = random.choice([("event", _EVENTS)] * 3 + [("person", _PEOPLE)])
    shorts, full = (text.format_map(parts) for text in random.choice(forms))
    text = random.choice(["", "", "", "and ", "and ", "so ", "ok, "])
    text += random.choice(shorts.split("|"))
    if random.random() < 0.65:
        text = _upper(text) + "?" * (text[-1] != ".")
    found = f"{_upper(parts['full'])}."
    open_question = f"Who {did} {rest}?"
    if random.random() < 0.1:
        return [open_question, NONE, text, "", leans]
    asked = [open_question, f"What {does} {who} do?", f"{_upper(parts['asked'])}?", found]
    return [random.choice(asked), found, text, full, leans]


def _upper(text: str) -> str:
    return text[:1].upper() + text[1:]
