"""The prompts and replies that the rewriter is trained on.

The files in `rewrites/` are model-written. They are varied here, in their names and in how people
type, and joined into longer claims. Sentences of e-CARE (Du et al.) add a wider vocabulary.
"""

import json
import random
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

import lemminflect
import rewriter_events
import rewriter_follow_ups
import rewriter_reports
import rewriter_searches
import rewriter_tone

HERE = Path(__file__).resolve().parent
PROMPTS = tomllib.loads((HERE.parents[1] / "resources/prompts/language.toml").read_text())
Example = tuple[str, str]

_MEN = "Tom Sam Ravi Dmitri Joel Kwame Harold Luis Chet Bo Ibrahim Mr_Doyle Paul_Weiss Will the_man"
_WOMEN = "Ann Eve Mei Josephine Zara Ingrid Amara Rose Di Yolanda Mrs_Kaur Jill_Moreno the_woman"
_PRONOUNS = {"Tom": "he", "Sam": "he", "Ann": "she", "Eve": "she"}
_NAME = re.compile(r"\b(Tom|Sam|Ann|Eve)\b")
_UNNAMED = re.compile(r"^(\w+ ){0,2}(he|she|they)\b", re.IGNORECASE)
_PEOPLE = "a man, a woman, a person, the person, a boy, a girl, a worker, an athlete, a waiter"
_OBJECTS = (
    "a crate, a basket, a chair, a bottle, a dumbbell, a parcel, a jar, a laptop, a bag, a tray, "
    "a rock, a kettle, the blanket, the folder, a drum, an umbrella, a log, the cupboard, a mug"
)
_JOINS = [
    *[(" and ", "and"), (", and ", "and"), (", but ", "and"), (". ", "and"), (". ", "and")],
    *[(f" {word} ", word) for word in ("before", "after", "while", "when", "because")],
]


def _rows(name: str) -> list[list[str]]:
    lines = (HERE / "rewrites" / f"{name}.txt").read_text().splitlines()
    return [re.split(r" ?\| ?", line) for line in lines if not line.startswith("#")]


def _upper(text: str) -> str:
    return text[:1].upper() + text[1:]


def _clause(text: str) -> str:
    return (text if _NAME.match(text) else text[:1].lower() + text[1:]).rstrip(".?")


def _after(earlier: str, clause: str) -> str:
    """The clause, with a pronoun for a subject that the earlier text leaves no doubt about."""
    name, _, rest = clause.partition(" ")
    alike = {it for it in _NAME.findall(earlier) if _PRONOUNS[it] == _PRONOUNS.get(name)}
    return f"{_PRONOUNS[name]} {rest}" if alike == {name} and rest[:4] != "and " else clause


class Examples:
    def __init__(self, ecare: Path, circa: Path, seed: int = 0) -> None:
        self._random = random.Random(seed)
        self._statements, self._splits = _rows("statements"), _rows("splits")
        self._restatements, self._reports = _rows("restatements"), _rows("reports")
        self._exchanges = rewriter_reports.exchanges(circa)
        self._remarks = rewriter_reports.remarks(self._exchanges)
        self._follow_ups, self._happenings = _rows("follow_ups"), _rows("happenings")
        self._scenes = [scene for (scene,) in _rows("bonds")]
        self._sights, self._changes = _rows("sights"), _rows("changes")
        self._subjects = [
            (claim, first.partition(": ")[0])
            for first, *others in _rows("subjects")
            for claim in (first.partition(": ")[2], *others)
        ]
        pairs = [json.loads(line) for line in ecare.read_text(encoding="utf-8").splitlines()]
        self._explained = [it for it in pairs if sum(map(len, it.values())) < 190]
        self._effects = [(it["cause"], it["effect"]) for it in self._explained]
        self._deeds = [found for pair in pairs for found in _deed(pair["effect"])]
        compound = re.compile(r"\b(and|but|because|so|when|after|before|not|Nobody)\b|n't|[\",]")
        written = [row[2] for row in self._statements] + [claim for claim, _ in self._subjects]
        self._facts = [text for text in written if not compound.search(text)]

    def batch(self, size: int) -> list[Example]:
        """Of one task, so that its texts are of like length."""
        tasks = {self._claim: 8, self._split: 5, self._premise: 3, self._restate: 2, self._tone: 7}
        tasks |= {self._asks: 1, self._subject: 4, self._question: 1, self._search: 3}
        tasks |= {self._moments: 5, self._things: 2, self._rivals: 3, self._change: 5}
        tasks |= {self._report: 11, self._general_fact: 1, self._happening: 11, self._bond: 18}
        tasks |= {self._refers: 11, self._follow_up: 12}
        (task,) = self._random.choices(list(tasks), list(tasks.values()))
        return [self._renamed(*task()) for _ in range(size)]

    def _renamed(self, prompt: str, reply: str) -> Example:
        men, women = (self._random.sample(names.split(), 2) for names in (_MEN, _WOMEN))
        cast = dict(zip(_PRONOUNS, men + women, strict=True))

        def name(match: re.Match[str]) -> str:
            new, before = cast[match[0].title()].replace("_", " "), match.string[: match.start()]
            opens = not before or before.endswith((". ", "] ", ": ", "\n"))
            return new.lower() if match[0].islower() else _upper(new) if opens else new

        anyone = re.compile(_NAME.pattern, re.IGNORECASE)
        return anyone.sub(name, prompt), anyone.sub(name, reply)

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _typed(self, text: str) -> str:
        return text.lower().rstrip("?.") if self._chance(0.1) else text

    def _fact(self) -> str:
        if self._chance(0.6):
            return self._random.choice(self._facts)
        past, _, rest = self._random.choice(self._deeds)
        return f"{self._random.choice(list(_PRONOUNS))} {past} {rest}."

    def _answered(self) -> list[str]:
        if self._chance(0.72):
            return self._random.choice(self._statements)
        (past, verb, rest), fact = self._random.choice(self._deeds), _clause(self._fact())
        who = self._random.choice(list(_PRONOUNS))
        done, told = f"{who} {past} {rest}", _after(who, fact)
        return self._random.choice(
            [
                [f"Who {past} {rest}?", who, f"{done}.", "a person"],
                [f"What did {who} do?", f"{past} {rest}", f"{done}.", "anything"],
                [f"Why did {who} {verb} {rest}?", told, f"{done} because {told}.", "a reason"],
                [f"Did {who} {verb} {rest}?", "yes", f"{done}.", "yes or no"],
                [f"What did {who} say?", told, f"{who} said that {told}.", "anything"],
                [f"What does {who} mean?", told, f"{who} means that {told}.", "anything"],
            ]
        )

    def _claim(self) -> Example:
        question, answer, statement, _ = self._answered()
        if answer != "yes" and self._chance(0.2):  # An option that is a whole sentence.
            answer = _upper(_after(question, statement))
        elif answer != "yes" and self._chance(0.5):
            answer = _upper(answer) + "." * (answer[-1].isalnum() and self._chance(0.6))
        return PROMPTS["claim"].format(question=self._typed(question), answer=answer), statement

    def _question(self) -> Example:
        while (row := self._answered())[1] != "yes":
            pass
        return PROMPTS["question"].format(claim=row[2]), row[0]

    def _asks(self) -> Example:
        question, _, _, kind = self._answered()
        return PROMPTS["asks"].format(question=self._typed(question)), kind

    def _subject(self) -> Example:
        claim, kind = self._random.choice(self._subjects)
        return PROMPTS["subject"].format(claim=claim), kind

    def _tone(self) -> Example:
        plain = [(lines.split(" / "), fact, "meant") for lines, fact in self._restatements]
        lines, claim, label = rewriter_tone.exchange(self._random, plain)
        return PROMPTS["tone"].format(dialogue="\n".join(lines), claim=claim), label

    def _restate(self) -> Example:
        lines, fact = self._random.choice(self._restatements)
        return PROMPTS["restate"].format(dialogue=lines.replace(" / ", "\n")), fact

    def _search(self) -> Example:
        text, sought = rewriter_searches.search(self._random)
        return PROMPTS["search"].format(text=_upper(text) if self._chance(0.2) else text), sought

    def _moments(self) -> Example:
        other = self._premise()[0].partition(": ")[2]
        question, sought = rewriter_searches.moments(self._random, other)
        typed = self._typed(question)
        return PROMPTS["moments"].format(
            question=typed
        ), sought if typed == question else sought.lower()

    def _things(self) -> Example:
        claim, things, *_ = self._random.choice(self._sights)
        return PROMPTS["things"].format(claim=claim), things or "[none]"

    def _rivals(self) -> Example:
        claim, _, rivals, *_ = self._random.choice(self._sights)
        return PROMPTS["rivals"].format(claim=claim), rivals or "[none]"

    def _change(self) -> Example:
        claim, _, _, *states = self._random.choice(self._sights)
        if self._chance(0.65):
            who, it = (self._random.choice(names.split(", ")) for names in (_PEOPLE, _OBJECTS))
            filled = (
                t.replace("WHO", who).replace("IT", it) for t in self._random.choice(self._changes)
            )
            claim, *states = ("; ".join(map(_upper, text.split("; "))) for text in filled)
        return PROMPTS["change"].format(claim=claim), states[0] if states else "[state]"

    def _report(self) -> Example:
        lines, report = self._random.choice(self._reports)
        if self._chance(0.45):
            said = self._random.choice(self._remarks)
            lines, report = rewriter_reports.reported(self._random, said, self._deeds)
        if " / " not in lines and self._chance(0.5):  # The line before may have no bearing on it.
            before = self._random.choice(self._reports)[0].split(" / ")[-1]
            lines = lines if before.endswith("?") else f"{before} / {lines}"
        return PROMPTS["report"].format(dialogue=lines.replace(" / ", "\n")), report

    def _happening(self) -> Example:
        caption, told = self._random.choice(self._happenings)
        if self._chance(0.4):
            caption, told = rewriter_events.happening(self._random)
        return PROMPTS["happening"].format(caption=caption), told or rewriter_events.NOTHING

    def _bond(self) -> Example:
        sources = self._scenes, self._exchanges, self._effects
        cause, effect, label = rewriter_events.bond(self._random, *sources)
        return PROMPTS["bond"].format(cause=cause, effect=effect), label

    def _refers(self) -> Example:
        *_, text, _, leans = self._random.choice(self._follow_ups)
        if self._chance(0.3):
            *_, text, _, leans = rewriter_follow_ups.follow_up(self._random, self._deeds)
        elif self._chance(0.2):
            text, leans = rewriter_follow_ups.follow_up(self._random, self._deeds)[3], "nothing"
        elif self._chance(0.4):
            text, leans = (
                self._random.choice([self._premise, self._split])()[0].partition(": ")[2],
                "nothing",
            )
        if not text or (leans == "nothing" and _UNNAMED.search(text) and not _NAME.search(text)):
            return self._refers()
        return PROMPTS["refers"].format(text=self._typed(text)), leans

    def _follow_up(self) -> Example:
        asked, found, text, full, _ = self._random.choice(self._follow_ups)
        if not asked or self._chance(0.25):
            asked, found, text, full, _ = rewriter_follow_ups.follow_up(self._random, self._deeds)
        prompt = PROMPTS["follow_up"].format(asked=asked, found=found, text=self._typed(text))
        return prompt, full or rewriter_follow_ups.NONE

    def _general_fact(self) -> Example:
        pair = self._random.choice(self._explained)
        return PROMPTS["fact"].format_map(pair), pair["conceptual_explanation"]

    def _premise(self) -> Example:
        while not (question := self._answered()[0]).endswith("?"):
            pass
        if self._chance(0.25):
            return PROMPTS["split"].format(claim=self._typed(question)), "[single]"
        premise = self._fact()
        word = self._random.choice(["when", "when", "after", "after", "before", "while"])
        whole = f"{question[:-1]} {word} {_after(question, _clause(premise))}?"
        if self._chance(0.12):
            whole = f"{_upper(word)} {_clause(premise)}, {_clause(question)}?"
        return PROMPTS["split"].format(claim=self._typed(whole)), f"{question} [{word}] {premise}"

    def _split(self) -> Example:
        first, second = self._fact(), self._fact()
        join, word = self._random.choice(_JOINS)
        if self._chance(0.4):
            first, reply = self._random.choice(self._splits)
        elif self._chance(0.25):
            reply = "[single]"
        elif self._chance(0.08):
            past, verb, rest = self._random.choice(self._deeds)
            first, reply = f"Sam did not {verb} {rest}.", f"[not] Sam {past} {rest}."
        elif join == ". ":  # Sentences are parted first, whatever they hold.
            if self._chance(0.5):
                first = f"{first[:-1]} and {_after(first, _clause(self._fact()))}."
            if self._chance(0.5):
                second = f"{second[:-1]}, but {_after(second, _clause(self._fact()))}."
            first, reply = f"{first} {_upper(_after(first, second))}", f"{first} [and] {second}"
        else:
            later = _after(first, _clause(second))
            if word == "and" and _NAME.match(first) and first[:4] == second[:4] != f"{first[:3]}'":
                later = second[4:-1]
            first, reply = f"{first[:-1]}{join}{later}.", f"{first} [{word}] {second}"
        return PROMPTS["split"].format(claim=first), reply


def _deed(sentence: str) -> Iterator[tuple[str, str, str]]:
    """The past, the plain verb and the rest, if the sentence is one plain deed of a person."""
    match = re.fullmatch(r"(?:He|She|Tom|Jack|Mary) ([a-z]+) ([a-z ]{6,45})\.", sentence)
    if match and not re.search(r"\b(and|but|because|so|when|after|before|not|his|her)\b", match[2]):
        for verb in lemminflect.getAllLemmas(match[1]).get("VERB", ())[:1]:
            if (
                verb not in ("be", "shall", "can", "will")
                and lemminflect.getInflection(verb, "VBD")[0] == match[1] != verb
            ):
                yield match[1], verb, match[2]
