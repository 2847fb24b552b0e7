"""Searches and questions about moments, as people type them, with what each one seeks."""

import tomllib
from pathlib import Path
from random import Random

_FILE = tomllib.loads((Path(__file__).resolve().parent / "rewrites/searches.toml").read_text())
_LISTS = {k: v.split(" | ") if isinstance(v, str) else v for k, v in _FILE.items()}
_OPENINGS = [
    "",
    "",
    "",
    "find every time ",
    "every time ",
    "where ",
    "moments when ",
    "find where ",
]
_FINDS = ["", "", "", "", "", "find ", "search for ", "look for "]
_SHOTS = ["shots of {}", "every shot of {}", "scenes with {}", "show me {}", "{} on screen"]
_MENTIONS = ["mentions of {}", "every mention of {}", "talk about {}", "references to {}"]

# A question's "does X do", and a search's "X does"; then what is sought.
Wording = tuple[str, str, str, str]


def search(random: Random) -> tuple[str, str]:
    thing, topic, words = (random.choice(_LISTS[it]) for it in ("things", "topics", "words"))
    *_, told, sought = _wording(random)
    bare = random.choice([thing, thing, thing.partition(" ")[2] or thing, topic, words])
    return random.choice(
        [
            *[(random.choice(_FINDS) + bare, f"[anywhere] {bare}")] * 4,
            *[(random.choice(_OPENINGS) + told, sought)] * 6,
            (random.choice(_FINDS) + random.choice(_SHOTS).format(thing), f"[seen] {thing}"),
            (random.choice(_FINDS) + random.choice(_MENTIONS).format(topic), f"[topic] {topic}"),
            (f'"{words}"', f"[anywhere] {words}"),
            (f"{random.choice(['a sign that says', 'the text'])} {words}", f"[written] {words}"),
        ]
    )


def moments(random: Random, other: str) -> tuple[str, str]:
    """`other` is a question that asks for no moment."""
    if (draw := random.random()) < 0.4:
        plain = random.choice(_LISTS["others"]) if draw < 0.2 else other
        return plain, "[none]"
    if draw < 0.5:
        return random.choice(_LISTS["summaries"]), "[summary]"
    opening, rest, told, sought = _wording(random)
    asked = f"{opening} {rest}"
    where = random.choice(["", "", "", " in the video", " in the film", " in this clip"])
    wanted, question = random.choice(
        [
            *[
                ("when", f"{it} {asked}")
                for it in ("When", "When", "At what time", "At what point")
            ],
            ("when", f"Find every time {told}"),
            ("when", f"List all the moments where {told}"),
            *[(it, f"When {opening} {it} {rest}") for it in ("first", "first", "last")],
            *[(it, f"When is the {it} time {told}") for it in ("first", "last")],
            ("last", f"When {asked} for the last time"),
            *[("length", f"{it} {asked}") for it in ("How long", "For how long")],
            *[("count", f"{it} {asked}") for it in ("How many times",) * 2 + ("How often",)],
        ]
    )
    return f"{question}{where}?", f"[{wanted}] {sought}"


def _wording(random: Random) -> Wording:
    thing, words = random.choice(_LISTS["things"]), random.choice(_LISTS["words"])
    topic = random.choice([thing, random.choice(_LISTS["topics"])])
    quoted = random.choice([words, f'"{words}"', words.lower()])
    state = random.choice(["on screen", "visible", "shown", "seen"])
    named = random.choice(["mentioned", "discussed", "brought up"])
    verb, rest = random.choice([("mention", ""), ("talk", " about"), ("refer", " to")])
    who, done = random.choice(_LISTS["passives"]).split(", ")
    said, written = (f"[{kind}] " + quoted.strip('"') for kind in ("words", "written"))
    someone = f"does {random.choice(['someone', 'anyone'])}"
    return random.choice(
        [
            (f"does {thing}", "appear", f"{thing} appears", f"[seen] {thing}"),
            ("do we", f"see {thing}", f"we see {thing}", f"[seen] {thing}"),
            (f"is {thing}", state, f"{thing} is {state}", f"[seen] {thing}"),
            (f"is {topic}", named, f"{topic} is {named}", f"[topic] {topic}"),
            (
                someone,
                f"{verb}{rest} {topic}",
                f"someone {verb}s{rest} {topic}",
                f"[topic] {topic}",
            ),
            (someone, f"say {quoted}", f"someone says {quoted}", said),
            (f"is the word {quoted}", "said", f"the phrase {quoted} is used", said),
            (f"does the text {quoted}", "appear", f"{quoted} is written on screen", written),
            (f"is {who}", done, f"{who} is {done}", f"[said] {who} is {done}"),
            *[_deed(random.choice(_LISTS["deeds"]), "seen")] * 3,
            *[_deed(random.choice(_LISTS["speech"]), "said")] * 3,
        ]
    )


def _deed(row: str, kind: str) -> Wording:
    who, does, do, rest = row.split(", ")
    told = f"{who} {does} {rest}".strip()
    return (
        f"{'do' if does == do else 'does'} {who}",
        f"{do} {rest}".strip(),
        told,
        f"[{kind}] {told}",
    )
