"""Captions with and without their setting, and pairs of events with what joins them."""

import re
from collections.abc import Sequence
from random import Random

import lemminflect

NOTHING = "[nothing]"
_DOERS = "A man, A woman, A person, A boy, A girl, A young man, An old woman, A child, A worker"
_DRESS = "in a black shirt, with long hair, wearing a hat, in a yellow jacket, with glasses"
_DEEDS = (
    "wash a plate, open a drawer, close a window, fold a towel, sweep the floor, paint a fence, "
    "play the violin, play badminton, play chess, ride a pony, push a trolley, pull a sledge, "
    "carry a ladder, climb a wall, throw a dart, kick a ball, hit a puck with a stick, "
    "swing an axe, drink from a mug, eat a banana, read a newspaper, write in a notebook, "
    "type on a keyboard, talk on a phone, hold a torch, lift a sack, stir a pot, dig a hole, "
    "slice bread with a knife, pour tea into a cup, feed a lamb, pet a cat, row a boat, "
    "drive a lorry, fix a bicycle, put on a coat, take off a shoe, point at a map, dance, run, "
    "swim, sleep, laugh, wave, skate, jump into a lake, run on a track, walk up the stairs, "
    "lie on a mat, fall off a chair, brush a horse, aim a camera, reach into a bag, sing, surf"
)
_SETTINGS = (
    "in a room, in a kitchen with a clock on the wall, in front of a banner, in a large hall, "
    'outside, in front of a sign that says "Welcome", with trees in the background, '
    "in a room with a lamp and a shelf, on a cloudy day, in a dark place with a door behind them, "
    "in a garden with a hedge and some flowers, with a car parked in the distance"
)
_STILL = (
    "standing, looking at something, looking away, sitting, looking down, posing, looking ahead"
)


def _one(random: Random, listed: str) -> str:
    return random.choice(listed.split(", "))


def happening(random: Random) -> tuple[str, str]:
    who, setting = _one(random, _DOERS), _one(random, _SETTINGS)
    dressed = f"{who} {_one(random, _DRESS)}" if random.random() < 0.3 else who
    if random.random() < 0.15:
        return f"{dressed} is {_one(random, _STILL)} {setting}.", NOTHING
    verb, _, rest = _one(random, _DEEDS).partition(" ")
    doing, does = (
        f"{lemminflect.getInflection(verb, tag)[0]} {rest}".strip() for tag in ("VBG", "VBZ")
    )
    forms = [
        *[f"{dressed} is {doing} {setting}."] * 3,
        f"{dressed} {doing} {setting}.",
        f"{dressed} {does} {setting}.",
        f"{dressed} is {doing}.",
        f"{dressed} is standing {setting} and {doing}.",
        f"The image shows {dressed.lower()} {doing} {setting}. The lighting is",
    ]
    return random.choice(forms), f"{who} {does}."


def bond(
    random: Random,
    scenes: Sequence[str],
    answers: Sequence[tuple[str, str]],
    effects: Sequence[tuple[str, str]],
) -> tuple[str, str, str]:
    """Two events and their label. `answers` are from Circa, and `effects` from e-CARE."""
    draw = random.random()
    if draw < 0.2:
        (first, second), (_, other) = random.sample(random.choice([answers, effects]), 2)
        return (first, second, "result") if draw < 0.12 else (first, other, "unrelated")
    if draw < 0.27:
        (caption, told), (_, other) = happening(random), happening(random)
        if NOTHING not in (told, other):
            return (caption, told, "more") if draw < 0.24 else (told, other, "unrelated")
    scene, another = (re.split(r" ([>+~]) ", it) for it in random.sample(scenes, 2))
    if draw < 0.37:
        return random.choice(scene[::2]), random.choice(another[::2]), "unrelated"
    scene = max(scene, another, key=len)  # A long scene has more pairs to learn.
    at = random.randrange(1, len(scene), 2)
    return scene[at - 1], scene[at + 1], {">": "result", "+": "more", "~": "unrelated"}[scene[at]]
