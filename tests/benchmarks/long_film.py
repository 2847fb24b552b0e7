"""Builds a two-hour video by looping a short one, and a library with many stored results."""

import math
import random

import av
import pysubs2

from sceneproof.domain.causal import CausalGraph, Event, Link
from sceneproof.media.frames import FrameReader
from sceneproof.media.source import find_sidecar_files
from sceneproof.service.workspace import Workspace
from tests.ui import stored_results

DURATION_SECONDS = 7200
EVENT_COUNT, CAUSES_PER_EVENT, EXPLANATION_COUNT = 1000, 20, 100


def loop_video(video_path, output_path):
    """Repeat `video_path` and its English subtitles to `DURATION_SECONDS`, without re-encoding."""
    with FrameReader(video_path) as reader:
        loop_seconds = math.ceil(reader.duration)
    lines = pysubs2.load(
        next(
            path
            for path, language in find_sidecar_files(video_path)
            if language in (None, "English")
        )
    )
    subtitles = pysubs2.SSAFile()
    with av.open(video_path) as source, av.open(output_path, "w") as output:
        output_streams = {
            stream: output.add_stream_from_template(stream) for stream in source.streams
        }
        for offset in range(0, DURATION_SECONDS, loop_seconds):
            source.seek(0)
            for packet in source.demux():
                if packet.dts is not None:
                    packet.pts += round(offset / packet.time_base)
                    packet.dts += round(offset / packet.time_base)
                    packet.stream = output_streams[packet.stream]
                    output.mux(packet)
            subtitles.extend(line.copy() for line in lines)
            lines.shift(s=loop_seconds)
    subtitles.save(output_path.with_suffix(".srt"))
    return output_path


def populate_library(home, video_path):
    rng, event_seconds = random.Random(7), DURATION_SECONDS / EVENT_COUNT
    events = tuple(
        Event(
            f"e{index}",
            index * event_seconds,
            (index + 1.2) * event_seconds,
            f"Thing {index} happens.",
            (index + 0.5) * event_seconds,
        )
        for index in range(EVENT_COUNT)
    )
    links = tuple(
        Link(cause.id, effect.id, (probability := rng.random() ** 6), probability > 0.5)
        for index, effect in enumerate(events)
        for cause in events[max(index - CAUSES_PER_EVENT, 0) : index]
    )
    with Workspace(home) as workspace:
        session = workspace.open(video_path)
        stored_results.store_result(session, CausalGraph(events, links, revision="crowd"))
        for _ in range(EXPLANATION_COUNT):
            stored_results.store_result(session, stored_results.build_glue_outcome(session.clip))
