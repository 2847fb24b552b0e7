"""Draws and voices the sample clip, and writes it with its subtitles to resources/sample.

Piper brings its own ONNX Runtime, so run this in an environment of its own:

    pip install piper-tts av huggingface-hub jinja2 pysubs2 PySide6-Essentials
    python models/recipes/sample_clip.py
"""

import math
from pathlib import Path
from typing import Any

import av
import numpy as np
import pysubs2
from huggingface_hub import hf_hub_download
from jinja2 import Template
from numpy.typing import NDArray
from piper import PiperVoice, SynthesisConfig
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

AudioSamples = NDArray[np.float64]

OUTPUT_DIRECTORY = Path(__file__).parents[2] / "resources" / "sample"
WIDTH, HEIGHT, FPS, SAMPLE_RATE, DURATION_SECONDS = 1280, 720, 24, 22_050, 33

VOICES = {
    "Maya": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "Ben": "en/en_US/john/medium/en_US-john-medium",
}
SCRIPT = [
    (0.6, "Maya", "Ben, please don't throw that ball in the house."),
    (3.9, "Ben", "Relax, Maya. The dog needs some exercise."),
    (8.5, "Ben", "Go and get the ball!"),
    (16.3, "Maya", "The cat is running away because the noise scared her."),
    (20.4, "Maya", "That vase was a gift from my grandmother!"),
    (23.8, "Ben", "I'm sorry. The vase fell because the dog hit the table."),
    (28.4, "Ben", "I will sweep the floor, and buy you a new vase tomorrow."),
]
THROW_TIME, CHASE_TIME, BUMP_TIME, FALL_TIME, CRASH_TIME, FLIGHT_TIME, SWEEP_TIME = (
    9.7,
    10.2,
    12.0,
    13.5,
    14.1,
    16.9,
    28.0,
)
BOUNCE_TIMES = (10.6, 11.3, 11.8)
# Each shot's start time in seconds, then the left, top and width of its SVG view box.
SHOTS = [
    (0.0, 0, 0, 1600),
    (3.8, 200, 255, 1060),
    (10.0, 700, 445, 700),
    (12.6, 760, 300, 840),
    (15.8, 0, 400, 495),
    (20.1, 500, 265, 1100),
    (23.6, 0, 0, 1600),
    (SWEEP_TIME, 520, 275, 1080),
]


def interpolate_keyframes(time: float, *keyframes: tuple[float, float]) -> float:
    """Interpolate linearly between `keyframes` of (seconds, value) at `time` seconds."""
    return float(np.interp(time, *zip(*keyframes, strict=True)))


def get_ball_position(time: float, arm_degrees: float) -> dict[str, float]:
    """Return the ball's x and y at `time` seconds, held at `arm_degrees` until it is thrown."""
    if time < THROW_TIME:
        arm_radians = math.radians(arm_degrees)
        return {"x": 654 - 185 * math.sin(arm_radians), "y": 458 + 185 * math.cos(arm_radians)}
    x = interpolate_keyframes(
        time, (THROW_TIME, 825), (BOUNCE_TIMES[0], 1010), (BOUNCE_TIMES[2], 1150), (12.6, 1190)
    )
    flight_arcs = zip(
        (THROW_TIME, *BOUNCE_TIMES), BOUNCE_TIMES, (395, 745, 745), (130, 120, 45), strict=False
    )
    for start_time, end_time, start_y, arc_height in flight_arcs:
        if time < end_time:
            fraction = (time - start_time) / (end_time - start_time)
            return {
                "x": x,
                "y": start_y
                + (745 - start_y) * fraction**2
                - 4 * arc_height * fraction * (1 - fraction),
            }
    return {"x": x, "y": 745}


def build_scene_state(time: float, mouth_openings: dict[str, float]) -> dict[str, Any]:
    """Return the SVG template's variables at `time` seconds, with each speaker's mouth opening."""
    _, left, top, width = max(shot for shot in SHOTS if shot[0] <= time)
    if 12.6 <= time < 15.8:  # The view box pans down with the falling vase.
        top = interpolate_keyframes(time, (FALL_TIME, 300), (CRASH_TIME + 0.1, 425))
    is_sweeping = time >= SWEEP_TIME
    arm_degrees = interpolate_keyframes(
        time, (8.9, -42), (9.4, -15), (THROW_TIME, -112), (10.6, -9)
    )
    table_oscillation = math.sin((time - BUMP_TIME) * 14) if time > BUMP_TIME else 0
    fall_progress = interpolate_keyframes(time, (FALL_TIME, 0), (CRASH_TIME, 1))
    cat_jump_progress = interpolate_keyframes(time, (FLIGHT_TIME + 0.9, 0), (FLIGHT_TIME + 2.2, 1))
    is_dog_running = CHASE_TIME < time < BUMP_TIME
    return {
        "view": (left, top, width, width * 9 / 16),
        "upset": CRASH_TIME < time < SWEEP_TIME + 2,
        "blink": time % 3.7 > 3.58,
        "sway": math.sin(time * 2),
        "stride": math.sin(time * 15),
        "table_tilt": abs(table_oscillation)
        * interpolate_keyframes(time, (BUMP_TIME, 6), (FALL_TIME, 0)),
        "ball": get_ball_position(time, arm_degrees),
        "maya": {
            "mouth": mouth_openings["Maya"],
            "gaze": -1,
            "arm": interpolate_keyframes(
                time, (0.5, 9), (1, 55), (3.2, 55), (3.8, 9), (CRASH_TIME, 9), (14.5, 24)
            ),
        },
        "ben": {
            "mouth": mouth_openings["Ben"],
            "gaze": 1,
            "x": 890 if is_sweeping else 600,
            "arm": -19 if is_sweeping else arm_degrees,
            "broom": -14 + 9 * math.sin(time * 4) if is_sweeping else None,
        },
        "dog": {
            "x": 650
            if is_sweeping
            else interpolate_keyframes(time, (CHASE_TIME, 770), (BUMP_TIME, 945), (12.4, 905)),
            "y": 822 - (22 * abs(math.sin(time * 7.5)) if is_dog_running else 0),
            "running": is_dog_running,
        },
        "cat": {
            "x": 290 - 520 * cat_jump_progress,
            "y": 600 - 330 * cat_jump_progress + 480 * cat_jump_progress**2,
            "tilt": 18 - 50 * cat_jump_progress if cat_jump_progress else 0,
            "running": cat_jump_progress > 0,
        },
        "vase": {
            "x": interpolate_keyframes(
                time, (BUMP_TIME, 1215), (FALL_TIME, 1305), (CRASH_TIME, 1290)
            )
            + 40 * fall_progress,
            "y": 564 + 230 * fall_progress**2,
            "tilt": table_oscillation * 10 * (1 - fall_progress) + 80 * fall_progress,
            "broken": time >= CRASH_TIME,
            "scatter": interpolate_keyframes(
                time,
                (CRASH_TIME, 0.3),
                (CRASH_TIME + 0.25, 1),
                (SWEEP_TIME, 1),
                (DURATION_SECONDS, 0.7),
            ),
        },
    }


def render_frame(svg: str) -> av.VideoFrame:
    """Rasterize `svg` to a YUV 4:2:0 video frame."""
    image = QImage(WIDTH, HEIGHT, QImage.Format.Format_RGBX8888)
    with QPainter(image) as painter:
        QSvgRenderer(svg.strip().encode()).render(painter)
    pixels = np.array(image.constBits()).reshape(HEIGHT, WIDTH, 4)
    return av.VideoFrame.from_ndarray(pixels, "rgba").reformat(
        format="yuv420p", dst_colorspace="ITU709"
    )


def synthesize_tone(frequency_hz: float, duration_seconds: float) -> AudioSamples:
    """Return a decaying sine wave of `frequency_hz` that lasts `duration_seconds`."""
    time = np.arange(int(duration_seconds * SAMPLE_RATE)) / SAMPLE_RATE
    return np.sin(2 * np.pi * frequency_hz * time) * np.exp(-6 * time / duration_seconds)


def synthesize_effects() -> list[tuple[float, AudioSamples]]:
    """Return each sound effect with its start time in seconds."""
    rng = np.random.default_rng(0)
    noise = rng.normal(size=SAMPLE_RATE // 2) * np.exp(-np.linspace(0, 7, SAMPLE_RATE // 2))
    shard_sounds = [
        (CRASH_TIME + rng.exponential(0.15), 0.08 * synthesize_tone(rng.uniform(1800, 7000), 0.25))
        for _ in range(30)
    ]
    bounce_sounds = [(time, 0.3 * synthesize_tone(170, 0.15)) for time in BOUNCE_TIMES]
    return [
        *bounce_sounds,
        (BUMP_TIME, 0.7 * synthesize_tone(85, 0.35)),
        (CRASH_TIME, 0.22 * noise),
        *shard_sounds,
    ]


def load_voice(name: str) -> PiperVoice:
    """Download and load the Piper voice `name`."""
    files = (
        hf_hub_download("rhasspy/piper-voices", name + suffix) for suffix in (".onnx", ".onnx.json")
    )
    return PiperVoice.load(*files)


def synthesize_soundtrack() -> tuple[dict[str, AudioSamples], pysubs2.SSAFile]:
    """Return an audio track for each speaker and one for the effects, and the subtitles."""
    tracks = {name: np.zeros(DURATION_SECONDS * SAMPLE_RATE) for name in (*VOICES, "effects")}
    voices = {speaker: load_voice(name) for speaker, name in VOICES.items()}
    cues = [(BUMP_TIME, BUMP_TIME + 1, "[thud]"), (CRASH_TIME, CRASH_TIME + 1.5, "[vase shatters]")]
    sounds = [("effects", start, sound) for start, sound in synthesize_effects()]
    for start, speaker, text in SCRIPT:
        chunks = voices[speaker].synthesize(text, SynthesisConfig(length_scale=0.92, volume=0.7))
        speech = np.concatenate([chunk.audio_float_array for chunk in chunks])
        sounds.append((speaker, start, speech))
        cues.append((start, start + len(speech) / SAMPLE_RATE, f"{speaker}: {text}"))
    for track, start, sound in sounds:
        tracks[track][int(start * SAMPLE_RATE) :][: len(sound)] += sound
    subtitles = pysubs2.SSAFile()
    for start, end, text in sorted(cues):
        subtitles.append(pysubs2.SSAEvent(round(start * 1000), round(end * 1000), text))
    return tracks, subtitles


def main() -> None:
    """Render the sample video and its subtitles to `OUTPUT_DIRECTORY`."""
    tracks, subtitles = synthesize_soundtrack()
    subtitles.save(OUTPUT_DIRECTORY / "sample.srt")
    template = Template(Path(__file__).with_suffix(".svg.j2").read_text())
    with av.open(OUTPUT_DIRECTORY / "sample.mp4", "w", options={"movflags": "faststart"}) as output:
        video = output.add_stream("libx264", FPS, {"crf": "27", "tune": "animation", "g": "48"})
        video.width, video.height = WIDTH, HEIGHT
        video.codec_context.colorspace = 1  # BT.709
        audio = output.add_stream("aac", SAMPLE_RATE, layout="mono", bit_rate=56_000)
        audio.metadata["language"] = "eng"
        for frame_index in range(DURATION_SECONDS * FPS):
            sample_range = slice(
                frame_index * SAMPLE_RATE // FPS, (frame_index + 1) * SAMPLE_RATE // FPS
            )
            mouth_openings = {name: min(tracks[name][sample_range].std() * 8, 1) for name in VOICES}
            video_frame = render_frame(
                template.render(build_scene_state(frame_index / FPS, mouth_openings))
            )
            video_frame.pts = frame_index
            mixed_samples = sum(track[None, sample_range] for track in tracks.values()).clip(-1, 1)
            audio_frame = av.AudioFrame.from_ndarray(
                mixed_samples.astype(np.float32), "fltp", "mono"
            )
            audio_frame.sample_rate, audio_frame.pts = SAMPLE_RATE, sample_range.start
            output.mux([*video.encode(video_frame), *audio.encode(audio_frame)])
        output.mux([*video.encode(), *audio.encode()])


if __name__ == "__main__":
    main()
