"""Exchanges in which a thing is said and is meant, or is not. The parts are model-written."""

import random
import tomllib
from pathlib import Path

_PARTS = tomllib.loads((Path(__file__).resolve().parent / "rewrites/tone.toml").read_text())
Exchange = tuple[list[str], str, str]  # Its lines, a claim, and the label.


def exchange(chance: random.Random, plain: list[Exchange]) -> Exchange:
    """`plain` are exchanges that mean what they say. Another is often put beside it, as noise."""
    makers = [_remark, _remark, _liking, _joke, _correction, lambda it: it.choice(plain)]
    lines, claim, label = chance.choice(makers)(chance)
    if chance.random() < 0.5:
        noise = chance.choice(makers)(chance)[0]
        noise = [line.replace("Ann", "Eve").replace("Tom", "Sam") for line in noise]
        lines = chance.choice([noise[-2:] + lines, lines + noise[:2]])
    if chance.random() < 0.1:
        lines = [f"Someone: {line.partition(': ')[2]}" for line in lines]
    return lines, claim, label


def _remark(chance: random.Random) -> Exchange:
    kinds = [("bad", "praise"), ("bad", "praise"), ("good", "praise"), ("bad", "complaints")]
    news, remarks = kind = chance.choice(kinds)
    event, (remark, claim) = chance.choice(_PARTS[news]), chance.choice(_PARTS[remarks])
    lines = chance.choice([[f"Ann: {event}", f"Tom: {remark}"]] * 3 + [[f"Tom: {event} {remark}"]])
    if (
        not {"I", "my", "You", "Your", "your", "You're"} & set(event.split())
        and chance.random() < 0.3
    ):
        return lines, event, "meant"
    return lines, claim, "sarcasm" if kind == kinds[0] else "meant"


def _liking(chance: random.Random) -> Exchange:
    kind, (said, claim) = chance.choice(["ordeals", "pleasures"]), chance.choice(_PARTS["things"])
    thing = chance.choice(_PARTS[kind])
    label = "sarcasm" if kind == "ordeals" else "meant"
    return [f"Ann: {said.format(thing)}"], claim.format(thing), label


def _joke(chance: random.Random) -> Exchange:
    said, claim, values = chance.choice(_PARTS["facts"])
    value, kind = chance.choice(values.split("|")), chance.choice(["retractions", "confirmations"])
    said, claim, after = said.format(value), claim.format(value), chance.choice(_PARTS[kind])
    if chance.random() < 0.5:
        said = chance.choice(_PARTS["good"] + _PARTS["bad"])
        claim = said.replace("I ", "Ann ").replace("your", "Tom's").replace(" my ", " Ann's ")
    apart = [f"Ann: {said}", f"Tom: {chance.choice(_PARTS['doubts'])}", f"Ann: {after}"]
    lines = chance.choice([apart, apart, [f"Ann: {said} {after}"]])
    return lines, claim, "joke" if kind == "retractions" else "meant"


def _correction(chance: random.Random) -> Exchange:
    said, claim, values = chance.choice(_PARTS["facts"])
    first, second = chance.sample(values.split("|"), 2)
    kind = chance.choice(["corrections", "corrections", "corrections", "asides"])
    after = chance.choice(_PARTS[kind]).format(second)
    said, after = f"Ann: {said.format(first)}", after[:1].upper() + after[1:]
    lines = chance.choice([[f"{said} {after}"], [said, "Tom: Okay.", f"Ann: {after}"]])
    if kind == "corrections" and chance.random() < 0.45:
        return lines, claim.format(second), "meant"
    return lines, claim.format(first), "corrected" if kind == "corrections" else "meant"
