"""The reader for noScribe's HTML transcripts."""

import re
from html.parser import HTMLParser

from sceneproof.media.cues import Cue, check_line_count
from sceneproof.media.timecodes import CLOCK_TIME_PATTERN


def parse_noscribe_html(html: str) -> list[Cue]:
    """Return a cue for each paragraph of `html`, timed by its `ts_START_END_SPEAKER` anchors."""
    check_line_count(html.count("<") // 10)
    parser = _ParagraphParser()
    parser.feed(html.replace("<![", "<!"))  # The parser fails on these, which hold no text.
    cues: list[Cue] = []
    for fragments, times in parser.paragraphs:
        text = " ".join(re.sub(rf"\[{CLOCK_TIME_PATTERN}\]", " ", "".join(fragments)).split())
        if times:
            cues.append(Cue(text, min(times), max(times)))
        elif cues:  # The user added this paragraph. Text before the first anchor is the header.
            cues.append(Cue(text, cues[-1].start, cues[-1].end))
    return cues


class _ParagraphParser(HTMLParser):
    """Collects the text fragments and the anchor times, in seconds, of each paragraph."""

    def __init__(self) -> None:
        super().__init__()
        self.paragraphs: list[tuple[list[str], list[float]]] = [([], [])]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        """Start a paragraph, or record an anchor's times, according to `tag`."""
        if tag == "p":
            self.paragraphs.append(([], []))
        elif tag == "br":
            self.handle_data(" ")
        elif times := re.match(r"ts_(\d{1,10})_(\d{1,10})", dict(attrs).get("name") or ""):
            self.paragraphs[-1][1].extend(int(time) / 1000 for time in times.groups())

    def handle_data(self, data: str) -> None:
        """Append the text `data` to the current paragraph."""
        self.paragraphs[-1][0].append(data)
