"""Remarks from Circa (Louis et al.) and deeds from e-CARE, turned into reported speech."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from random import Random

import lemminflect

_SHIFTS = {"i'm": "they are", "i am": "they are", "i was": "they were", "i've": "they have"}
_SHIFTS |= {"i'd": "they would", "i'll": "they will", "i": "they", "my": "their", "me": "them"}
_SHIFTS |= {"we": "they", "we're": "they are", "our": "their", "us": "them", "mine": "theirs"}
_SHIFTS |= {"myself": "themselves", "don't": "do not", "can't": "cannot", "it's": "it is"}
_SHIFTED = re.compile(rf"\b({'|'.join(sorted(_SHIFTS, key=len, reverse=True))})\b(?!')", re.I)
_SPEAKERS = [("Tom", "he"), ("Sam", "he"), ("Ann", "she"), ("Eve", "she")]
_MODALS = "can cannot could will would shall should may might must".split()
_REMARK = re.compile(r"(I|I'm|I've|I'd|I'll|My|We|It's|The|There|They) [A-Za-z' ]{12,70}[.!]")


def exchanges(circa: Path) -> list[tuple[str, str]]:
    with circa.open(encoding="utf-8", newline="") as file:
        return [(it["question-X"], it["answer-Y"]) for it in csv.DictReader(file, delimiter="\t")]


def remarks(exchanges: Sequence[tuple[str, str]]) -> list[str]:
    return sorted({it for _, it in exchanges if _REMARK.fullmatch(it) and " you" not in it})


def _singular(told: str, he: str) -> str:
    """Told of one named speaker."""

    def agree(found: re.Match[str]) -> str:
        adverb, verb = found[1] or "", found[2]
        if verb in ("are", "were"):
            verb = {"are": "is", "were": "was"}[verb]
        elif verb not in _MODALS and lemminflect.getAllLemmas(verb).get("VERB", ("",))[0] == verb:
            verb = lemminflect.getInflection(verb, "VBZ")[0]
        return f"{he} {adverb}{verb}"

    told = re.sub(r"\bthey (\w+ly |always |never |just |often |only |still )?(\w+)", agree, told)
    forms = {"their": "his her", "them": "him her", "themselves": "himself herself"}
    return re.sub(
        r"\w+", lambda it: forms.get(it[0], f"{it[0]} {it[0]}").split()[he == "she"], told
    )


def reported(random: Random, remark: str, deeds: Sequence[tuple[str, str, str]]) -> tuple[str, str]:
    shifted = _SHIFTED.sub(lambda found: _SHIFTS[found[0].lower()], remark[:-1])
    told, name = shifted[0].lower() + shifted[1:], random.choice(["Tom", "Sam", "Ann", "Eve"])
    speaker, he = "Someone", "they"
    if (
        not re.search(r"\b(we|our|us|they|their|them|mine)\b", remark, re.I)
        and random.random() < 0.5
    ):
        speaker, he = random.choice([it for it in _SPEAKERS if it[0] != name])
        told = _singular(told, he)
    inner = remark if remark[:2] in ("I ", "I'") else remark[0].lower() + remark[1:]
    filler = random.choice(["Well,", "You know,", "I mean,", "Um, so", "And", "But", "Okay,"])
    past, verb, rest = random.choice(deeds)
    said, report = random.choice(
        [
            *[(remark, f"says that {told}")] * 3,
            *[(f"{filler} {inner}", f"says that {told}")] * 2,
            (f"Look {name}, {inner}", f"tells {name} that {told}"),
            (f"{remark[:-1]}, {name}.", f"tells {name} that {told}"),
            (f"{verb.capitalize()} {rest}!", f"tells another person to {verb} {rest}"),
            (f"{name}, {verb} {rest}.", f"tells {name} to {verb} {rest}"),
            (f"{name}, don't {verb} {rest}.", f"tells {name} not to {verb} {rest}"),
            (f"Please don't {verb} {rest}.", f"asks another person not to {verb} {rest}"),
            (f"Could you {verb} {rest}, {name}?", f"asks {name} to {verb} {rest}"),
            (f"I'll {verb} {rest}.", f"says that {he} will {verb} {rest}"),
            (f"You {past} {rest}.", f"says that the other {past} {rest}"),
            (f"Why did you {verb} {rest}?", f"asks why the other {past} {rest}"),
            (f"Did she {verb} {rest}?", f"asks whether she {past} {rest}"),
        ]
    )
    return f"{speaker}: {said}", f"{speaker} {report}."
