"""The reader for TTML and DFXP, whose ticks, frames and speakers pysubs2 does not read."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from sceneproof.domain.errors import InputError
from sceneproof.media import limits
from sceneproof.media.cues import Cue, check_line_count
from sceneproof.media.timecodes import parse_clock


def parse_ttml(text: str) -> list[Cue]:
    """Return the cues of the TTML document `text`."""
    if "<!ENTITY" in text:
        raise InputError("declares XML entities, which TTML does not allow.")
    check_line_count(text.count("<") // 10)
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"is not well-formed TTML ({error}).") from error
    is_apple_lyrics = any("apple.com" in name for name in root.attrib)
    elements = [root]
    for _ in range(limits.MAX_XML_DEPTH):
        for element in elements:  # Namespaces differ between the format's versions.
            element.tag = element.tag.rpartition("}")[2]
            element.attrib = {
                name.rpartition("}")[2]: value for name, value in element.attrib.items()
            }
        elements = [child for element in elements for child in element]
    if elements:
        raise InputError(f"its elements nest more than {limits.MAX_XML_DEPTH} deep, the limit.")
    try:
        return list(
            _Document(root, has_absolute_times=is_apple_lyrics).iter_cues(root, 0, None, None)
        )
    except (ValueError, ZeroDivisionError) as error:
        raise InputError(f"has a time or rate that cannot be read ({error}).") from error


class _Document:
    """The time units and speakers that the `root` element of a TTML document declares."""

    def __init__(self, root: Element, has_absolute_times: bool) -> None:
        self._has_absolute_times = (
            has_absolute_times  # Apple's lyrics do not count times from their parent's.
        )
        numerator, denominator = map(float, root.get("frameRateMultiplier", "1 1").split())
        frame_rate = float(root.get("frameRate", 30)) * numerator / denominator
        tick_rate = float(root.get("tickRate", frame_rate if "frameRate" in root.attrib else 1))
        self._seconds_per_unit = {
            "h": 3600,
            "m": 60,
            "s": 1,
            "ms": 0.001,
            "f": 1 / frame_rate,
            "t": 1 / tick_rate,
        }
        self._agent_names = {
            agent.get("id"): agent.findtext("name") for agent in root.iter("agent")
        }

    def iter_cues(
        self, element: Element, start: float, end: float | None, speaker: str | None
    ) -> Iterator[Cue]:
        """Yield the cues under `element`, which inherits `start` and `end` in seconds, and
        `speaker`.
        """
        base_time = 0 if self._has_absolute_times else start
        if begin := element.get("begin"):
            start = base_time + self._parse_time(begin)
        if end_attribute := element.get("end"):
            end = base_time + self._parse_time(end_attribute)
        elif duration := element.get("dur"):
            end = start + self._parse_time(duration)
        speaker = self._agent_names.get(element.get("agent", "")) or speaker
        if element.get("backgroundImage") or element.tag == "image":
            raise InputError("these subtitles are pictures, not text.")
        if element.tag == "p" and end is not None:
            yield Cue(_extract_text(element), start, end, speaker)
        elif element.tag == "p" and not element.findall("span[@begin]"):
            yield Cue(_extract_text(element), speaker=speaker)
        elif element.tag == "span":
            yield Cue(_extract_text(element), start, end, speaker)
        else:
            for child in element:
                if child.tag in {"body", "div", "p", "span", "image"}:
                    yield from self.iter_cues(child, start, end, speaker)

    def _parse_time(self, time: str) -> float:
        if offset_match := re.fullmatch(r"([\d.]+)(h|ms|m|s|f|t)", time.strip()):
            return float(offset_match[1]) * self._seconds_per_unit[offset_match[2]]
        fields = time.strip().split(":")
        frame_count = float(fields.pop()) if len(fields) == 4 else 0
        return parse_clock(":".join(fields[-3:])) + frame_count * self._seconds_per_unit["f"]


def _extract_text(element: Element) -> str:
    if element.tag == "br":
        return "\n"
    parts = [re.sub(r"\s+", " ", element.text or "")]
    for child in element:
        if child.tag in {"span", "br"}:
            parts.append(_extract_text(child))
        parts.append(re.sub(r"\s+", " ", child.tail or ""))
    return "".join(parts)
