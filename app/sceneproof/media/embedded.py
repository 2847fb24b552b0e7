"""The reader for subtitle tracks embedded in a video file."""

from contextlib import suppress
from pathlib import Path

import av
from av.subtitles.subtitle import AssSubtitle

from sceneproof.media.container import iter_packets, open_container
from sceneproof.media.cues import Cue, check_line_count
from sceneproof.media.subtitles import parse_substation_text

_DEFAULT_CUE_SECONDS = 4.0


def read_embedded_cues(path: Path, track_index: int, origin: float) -> list[Cue]:
    """Return the cues of stream `track_index` in `path`.

    `origin` is the first frame's timestamp in seconds.
    """
    cues: list[Cue] = []
    with open_container(path) as container:
        stream = next(
            candidate for candidate in container.streams.subtitles if candidate.index == track_index
        )
        time_base = float(stream.time_base or 0)
        for packet in iter_packets(container, stream):
            start = (packet.pts or 0) * time_base - origin
            end = start + ((packet.duration or 0) * time_base or _DEFAULT_CUE_SECONDS)
            with suppress(av.FFmpegError):
                for subtitle in stream.decode(packet):
                    # FFmpeg gives every text format as an ASS event with nine fields.
                    if isinstance(subtitle, AssSubtitle):
                        fields = subtitle.ass.decode(errors="replace").split(",", 8)
                        if len(fields) == 9 and end > 0:
                            cues += parse_substation_text(fields[8], max(start, 0), end, fields[3])
            check_line_count(len(cues))
    return list(dict.fromkeys(cues))  # ASS repeats a cue for each layer of effects.
