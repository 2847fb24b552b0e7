"""Readers for tiered annotations (ELAN and Praat), and selection of the tiers that are speech."""

import io
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pympi.Elan import Eaf
from pympi.Praat import TextGrid

from sceneproof.domain.errors import InputError
from sceneproof.domain.formatting import MACHINE_TAG
from sceneproof.media import limits
from sceneproof.media.cues import Cue, check_limit, check_line_count
from sceneproof.media.speakers import matches_name_pattern

# Start and end in seconds, and text. A time is None if its ELAN time slot is not aligned.
Annotation = tuple[float | None, float | None, str]

# Conventional tier names, for formats that do not state what a tier holds.
_SPEECH_TIER_NAME = r"words?|utt(?:erance)?s?|sentences?|transcript(?:ion)?|text|speech|ort(?:ho)?"
_OTHER_TIER_NAME = re.compile(
    r"(?:^|[\W_])(?:comment|note|noise|event|gesture|gaze|translation|gloss|phone(?:me)?|tone"
    r"|syllable|topic|code|silence|background)s?(?:$|[\W_])",
    re.IGNORECASE,
)
_SILENCE_LABEL = re.compile(r"sil|sp|spn|<\w{1,8}:?>|[\W_]*")


@dataclass(frozen=True, slots=True, eq=False)
class Tier:
    """A named sequence of annotations. `parent` is the name of the tier that it depends on."""

    name: str
    participant: str | None
    annotations: list[Annotation]
    parent: str | None = None

    @property
    def word_count(self) -> int:
        """The number of words in all annotations."""
        return sum(len(text.split()) for *_, text in self.annotations)

    def iter_cues(self, speaker: str | None) -> Iterator[Cue]:
        """Yield a cue by `speaker` for each annotation. An unaligned one follows the previous."""
        time = 0.0
        for start, end, text in self.annotations:
            start = time if start is None else start
            time = start if end is None else end
            yield Cue.from_utterance(text, start, time, speaker)


def parse_eaf(text: str, notify: Callable[[str], None]) -> list[Cue]:
    """Return the speech in the ELAN document `text`, and name the other tiers to `notify`."""
    if "<!ENTITY" in text:
        raise InputError("declares XML entities, which ELAN's format does not allow.")
    check_line_count(text.count("<") // 10)
    with TemporaryDirectory() as directory:  # pympi reads only files, in their declared encoding.
        path = Path(directory, "copy.eaf")
        path.write_text(re.sub(r"\A\W*<\?xml[^>]*>", "", text), "utf-8")
        try:
            document = Eaf(path, suppress_version_warning=True)
            tiers = [_read_eaf_tier(document, name) for name in document.tiers]
        except Exception as error:  # pympi raises no narrower exception.
            raise InputError("is an ELAN file that cannot be read: it may be damaged.") from error
    if document.adocument["AUTHOR"] == "Sceneproof":
        return [
            replace(cue, is_machine_transcribed=MACHINE_TAG in tier.name)
            for tier in tiers
            if tier.name.startswith("Dialogue")
            for cue in tier.iter_cues(tier.participant)
        ]
    return _select_speech(tiers, notify)


def _read_eaf_tier(document: Any, name: str) -> Tier:
    aligned_annotations, reference_annotations, attributes, _ = document.tiers[name]
    entries = [entry[:3] for entry in aligned_annotations.values()]
    for key, (_, text, *_) in reference_annotations.items():
        for _ in document.tiers:  # Only a cyclic chain of references is longer.
            if reference := document.tiers[document.annotations[key]][1].get(key):
                key = reference[0]
        entries.append((*document.tiers[document.annotations[key]][0][key][:2], text))
    times = document.timeslots
    annotations = [
        (times[start] and times[start] / 1000, times[end] and times[end] / 1000, text)
        for start, end, text in entries
    ]
    participant = attributes.get("PARTICIPANT", "").strip() or name.partition("@")[2] or None
    return Tier(name, participant, annotations, attributes.get("PARENT_REF"))


def parse_textgrid(data: bytes, notify: Callable[[str], None]) -> list[Cue]:
    """Return the speech in a binary or UTF-8 TextGrid, and name the other tiers to `notify`."""
    if data.startswith(b"File"):  # pympi counts rows, and does not parse exponents.
        data = re.sub(rb"\n\s*\n", b"\n", data).replace(b'"TextGrid"', b'"TextGrid"\n', 1)
        data = re.sub(
            rb"(?m)(^|= )([\d.]+e-\d+) *$", lambda match: match[1] + b"%f" % float(match[2]), data
        )
        check_line_count(data.count(b"\n") // 20)
        # pympi takes quadratic time on a string that does not end with its row.
        for match in re.finditer(rb'(?:"[^"]*+")++(.*)', data):
            if trailing_text := match[1].strip().decode(errors="replace"):
                raise InputError(
                    f"is a Praat TextGrid with {trailing_text[:30]!r} after a closing quote."
                )
    textgrid = TextGrid(xmax=0)
    try:
        textgrid.from_file(io.BytesIO(data), "utf-8")
    except Exception as error:  # pympi raises no narrower exception.
        raise InputError("is a Praat TextGrid that cannot be read: it may be damaged.") from error
    tiers = [
        Tier(
            tier.name,
            None,
            [interval for interval in tier.intervals if not _SILENCE_LABEL.fullmatch(interval[2])],
        )
        for tier in textgrid.tiers
        if tier.tier_type == "IntervalTier"
    ]
    return select_flat_tiers(tiers, notify)


def select_flat_tiers(tiers: list[Tier], notify: Callable[[str], None]) -> list[Cue]:
    """Return the speech in `tiers` that state no parents, and name the others to `notify`."""
    check_limit(len(tiers), limits.MAX_TIERS, "tiers")
    tiers = [_infer_participant(tier) for tier in tiers if tier.word_count]
    # One tier may hold the speaker's name for each annotation of the others.
    speaker_tier = next((t for t in tiers if re.fullmatch("(?i)speakers?", t.name)), None)
    if speaker_tier and len(tiers) > 1 and len({t for *_, t in speaker_tier.annotations}) < 20:
        tiers.remove(speaker_tier)
        names = sorted((start or 0, name) for start, _, name in speaker_tier.annotations)
        return [
            replace(
                cue, speaker=names[bisect(names, (midpoint,)) - 1][1], has_explicit_speaker=True
            )
            for cue in select_flat_tiers(tiers, notify)
            for midpoint in [((cue.start or 0) + (cue.end or 0)) / 2]
        ]
    candidates = [tier for tier in tiers if not _OTHER_TIER_NAME.search(tier.name)]
    # Of two tiers with the same intervals the earlier is the parent, unless it has only labels.
    candidates.sort(key=_has_only_labels)
    roots: list[Tier] = []
    for tier in candidates:
        if not any(_is_subdivision(tier, root) for root in roots):
            roots = [*(root for root in roots if not _is_subdivision(root, tier)), tier]
    generic_roots = [root for root in roots if re.fullmatch(_SPEECH_TIER_NAME, root.name, re.I)]
    # Beside a tier such as "words" or "text@Ann", only a capitalized tier name is a speaker's.
    are_all_speakers = not (generic_roots or any(root.participant for root in roots))
    speakers = {root: root.participant for root in roots if root.participant or are_all_speakers}
    if generic_roots and not speakers:
        speakers[generic_roots[0]] = None
    elif len(roots) == 1 or not are_all_speakers:
        named_roots = (
            root for root in roots if root not in generic_roots and matches_name_pattern(root.name)
        )
        speakers |= {root: root.participant or root.name for root in named_roots}
    return _select_speech(
        [
            replace(tier, participant=speakers[tier])
            if tier in speakers
            else replace(tier, parent="\0")
            for tier in tiers
        ],
        notify,
    )


def _has_only_labels(tier: Tier) -> bool:
    has_sentences = any(text.endswith((".", "?", "!")) for *_, text in tier.annotations)
    return not has_sentences and tier.word_count < 2 * len(tier.annotations)


def _infer_participant(tier: Tier) -> Tier:
    """Take a missing participant from a tier name such as `act@Ann` or `Ann - words`."""
    match = re.fullmatch(rf".*@(.+)|(.+?)[ _-]+(?:{_SPEECH_TIER_NAME})", tier.name, re.IGNORECASE)
    return replace(tier, participant=tier.participant or (match and (match[1] or match[2])))


def _is_subdivision(tier: Tier, parent: Tier) -> bool:
    """Return whether the annotations of `tier` lie within those of `parent`, on its boundaries."""
    if tier.participant and parent.participant and tier.participant != parent.participant:
        return False
    spans = sorted((start or 0, end or 0) for start, end, _ in parent.annotations)
    shares_start: dict[int, bool] = {}
    for start, end, _ in tier.annotations:
        index = bisect(spans, (start or 0, float("inf"))) - 1
        if index < 0 or (end or 0) > spans[index][1]:
            return False
        shares_start[index] = shares_start.get(index, False) or start == spans[index][0]
    return 2 * sum(shares_start.values()) > len(shares_start)


def _select_speech(tiers: list[Tier], notify: Callable[[str], None]) -> list[Cue]:
    """Return each speaker's top-level tier: the one with their name, or else the most words."""
    roots = [
        (tier, text_tier)
        for tier in tiers
        if not tier.parent and (text_tier := _find_text_tier(tier, tiers))
    ]
    has_participants = any(root.participant for root, _ in roots)
    candidates: defaultdict[str | None, list[Tier]] = defaultdict(list)
    for root, text_tier in roots:
        if root.participant or not has_participants:
            speaker = root.participant or (root.name if len(roots) > 1 else None)
            candidates[speaker].append(text_tier)
    speech_tiers = {
        speaker: max(speaker_tiers, key=lambda tier: (tier.name == speaker, tier.word_count))
        for speaker, speaker_tiers in candidates.items()
    }
    if names := [t.name for t in tiers if t.word_count and t not in speech_tiers.values()]:
        notify(f"these tiers were not read as speech: {', '.join(names)}.")
    return [cue for speaker, tier in speech_tiers.items() for cue in tier.iter_cues(speaker)]


def _find_text_tier(root: Tier, tiers: list[Tier]) -> Tier | None:
    """Return `root`, or its first child if `root` holds only an identifier for each utterance."""
    if all(re.fullmatch(r"(\S*\d)?", text) for *_, text in root.annotations):
        return next((tier for tier in tiers if tier.parent == root.name and tier.word_count), None)
    return root
