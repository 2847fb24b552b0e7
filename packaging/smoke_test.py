"""Tests a built standalone app as a first-time user. Requires Linux, Xvfb and xdotool.

The app is copied to a path with spaces, and runs with an empty home directory and no Python on
PATH. When started by root, it runs as the user `nobody`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import wave
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from zipfile import ZipFile

import commands

T = TypeVar("T")

QUESTION, ANSWER = "What will Ben buy tomorrow?", "vase"
VISUAL_CLAIM = "A vase of flowers is on a table"
SIGN_VIDEO = Path(__file__).with_name("sign.mp4")  # A four-second video of the text NORTH GATE 42.
FRENCH_TEXT = "Où est passé le vase que ma grand-mère m’a donné cet été ? Il était sur la table."
EXPORT_FORMATS = ("html", "pdf", "png", "svg", "md", "json", "csv", "eaf", "vtt", "graphml", "dot")
TRANSCRIPT_FORMATS = ("srt", "txt", "docx")
NETWORK_VARIABLE_PREFIXES = (
    "HF_HUB_",
    "HF_ENDPOINT",
    "SSL_CERT_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
)
TIMEOUT_SECONDS = 120


class Installation:
    """A copy of the standalone app with its own empty home directory."""

    def __init__(self, build_directory: Path, temporary_directory: Path) -> None:
        self.home = temporary_directory / "new home"
        self.home.mkdir()
        self.directory = shutil.copytree(
            build_directory, temporary_directory / "My Apps" / "Scene proof", symlinks=True
        )
        self.sample = self.directory / "_internal/sceneproof/_data/resources/sample/sample.mp4"
        self.environment_variables = {
            "HOME": str(self.home),
            "PATH": str(self.home),
            "LANG": "C.UTF-8",
        } | {
            name: value
            for name, value in os.environ.items()
            if name.upper().startswith(NETWORK_VARIABLE_PREFIXES)
        }
        self._user_options: dict[str, Any] = {}
        if os.geteuid() == 0:
            temporary_directory.chmod(0o755)
            shutil.chown(self.home, "nobody")
            self._user_options = {
                "user": "nobody",
                "group": self.home.stat().st_uid,
                "extra_groups": [],
            }

    def start_process(self, *arguments: object) -> "subprocess.Popen[bytes]":
        """Start the app with `arguments` and return the process, with stdout piped."""
        command = [str(part) for part in (self.directory / "sceneproof", *arguments)]
        return subprocess.Popen(
            command,
            cwd=self.home,
            env=self.environment_variables,
            stdout=subprocess.PIPE,
            **self._user_options,
        )

    def run_command(self, *arguments: object) -> bytes:
        """Run the app with `arguments`, require exit status 0, and return its stdout."""
        process = self.start_process(*arguments)
        output, _ = process.communicate()
        require_condition(
            process.returncode == 0, f"{arguments} exits with 0, not {process.returncode}"
        )
        return output

    def run_json_command(self, *arguments: object) -> Any:
        """Run the app with `arguments` and `--json`, and return the decoded output."""
        return json.loads(self.run_command(*arguments, "--json"))


def require_condition(condition: object, description: str) -> None:
    """Exit with `description` in the error message unless `condition` is true."""
    if not condition:
        sys.exit(f"The smoke test failed. It expects that {description}.")


@contextmanager
def start_virtual_display() -> Iterator[str]:
    """Run an Xvfb server for the duration of the context, and yield its `DISPLAY` value."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def ask_through_gui(installation: Installation, display: str) -> Any:
    """Type `QUESTION` into the window on `display` and return the stored explanation's JSON."""

    def run_xdotool(*arguments: str) -> str:
        environment_variables = {**os.environ, "DISPLAY": display}
        result = subprocess.run(
            ["xdotool", *arguments], env=environment_variables, capture_output=True
        )
        return result.stdout.decode().strip()

    def wait_until(poll: Callable[[], T], description: str) -> T:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (result := poll()):
            require_condition(app.poll() is None and time.monotonic() < deadline, description)
            time.sleep(3)
        return result

    installation.environment_variables["DISPLAY"] = display
    app = installation.start_process(installation.sample)
    del installation.environment_variables["DISPLAY"]
    try:
        window = wait_until(lambda: run_xdotool("search", "--name", "^sample "), "the sample opens")
        run_xdotool("windowfocus", "--sync", window, "key", "ctrl+l", "sleep", "1")
        run_xdotool("type", QUESTION)
        run_xdotool("key", "Return")
        (clip,) = installation.run_json_command("history")["clips"]
        answers = wait_until(
            lambda: installation.run_json_command("history", clip["id"])["explanations"],
            "it answers",
        )
        run_xdotool("key", "ctrl+q")
        require_condition(app.wait(TIMEOUT_SECONDS) == 0, "the window closes cleanly")
        return answers[0]
    finally:
        app.kill()


def install_pack(installation: Installation, models_directory: Path | None) -> None:
    """Install the pack, from `models_directory` if given, and check that every model loads."""
    installation.run_command(
        "models", "install", *(("--from", models_directory.resolve()) if models_directory else ())
    )
    for model in installation.run_json_command("doctor")["models"]:
        require_condition(model["device"], f"{model['name']} loads")
        print(f"  {model['role']}: {model['name']} on {model['device']}")


def check_gui_question(installation: Installation) -> None:
    """Check that a question typed into the window gets a proved answer."""
    with start_virtual_display() as display:
        answer = ask_through_gui(installation, display)
    print(f"  {QUESTION} {answer['answer']} ({answer['verdict']})")
    require_condition(
        ANSWER in answer["answer"] and answer["verdict"] != "unproven", "the answer is proved"
    )


def check_visual_claim(installation: Installation) -> None:
    """Check that a claim about the sample's frames is supported."""
    result = installation.run_json_command("check", installation.sample, VISUAL_CLAIM)
    require_condition(result["verdict"] == "supported", f"“{VISUAL_CLAIM}” is supported")


def check_dialogue_and_ocr_search(installation: Installation) -> None:
    """Check that `find` returns a line of dialogue and on-screen text."""
    dialogue_moments = installation.run_json_command("find", installation.sample, "grandmother")[
        "moments"
    ]
    require_condition(
        any("gift" in moment["text"] for moment in dialogue_moments), "a line is found"
    )
    ocr_moments = installation.run_json_command(
        "find", shutil.copy(SIGN_VIDEO, installation.home), "North Gate"
    )["moments"]
    texts = [moment["text"] for moment in ocr_moments if moment["kind"] == "writing"]
    require_condition(
        any("NORTH GATE 42" in text for text in texts), f"the sign is read, not {ocr_moments}"
    )


def check_causes_and_summary(installation: Installation) -> None:
    """Check that the sample has a causal link and a summary that mentions `ANSWER`."""
    graph = installation.run_json_command("causes", installation.sample)
    print(f"  {len(graph['events'])} events, {len(graph['links'])} links")
    require_condition(any(link["causal"] for link in graph["links"]), "some event causes another")
    summary = " ".join(
        sentence["text"]
        for sentence in installation.run_json_command("summary", installation.sample)["sentences"]
    )
    print(f"  {summary}")
    require_condition(ANSWER in summary, "the summary tells of the vase")


def check_export_round_trip(installation: Installation) -> None:
    """Check that every export format is written, and that exported transcripts can be imported."""
    clip_id = installation.run_json_command("transcript", installation.sample)["id"]
    for suffix in (*EXPORT_FORMATS, *TRANSCRIPT_FORMATS):
        output = installation.home / f"my export.{suffix}"
        installation.run_command(
            "export", clip_id, "--output", output, *["--excerpts"] * (suffix == "html")
        )
        require_condition(output.stat().st_size > 200, f"{output.name} has contents")
    for name in (f"my export.{suffix}" for suffix in (*TRANSCRIPT_FORMATS, "eaf")):
        speakers = {
            line["speaker"] for line in installation.run_json_command("transcript", name)["lines"]
        }
        require_condition({"Ben", "Maya"} <= speakers, f"{name} is read with its speakers")


def check_collection(installation: Installation) -> None:
    """Check a claim against each clip of a collection, and export the collection as `.qdpx`."""
    (installation.home / "later.txt").write_text("Maya: Ben bought a blue vase at the market.")
    installation.run_command("collection", "add", "home", installation.sample, "later.txt")
    installation.run_command(
        "check", "@home", "Ben bought a blue vase", "--each", "--output", "each.csv"
    )
    require_condition(
        "supported" in (installation.home / "each.csv").read_text("utf-8"), "one clip has a proof"
    )
    installation.run_command("export", "@home", "--output", "study.qdpx")
    with ZipFile(installation.home / "study.qdpx") as project:
        require_condition(b"later" in project.read("project.qde"), "the project names its sources")
        require_condition(
            any(name.endswith(".mp4") for name in project.namelist()), "it has the recording"
        )


def check_audio_and_legacy_encodings(installation: Installation) -> None:
    """Check an audio-only source, speech recognition, and a transcript in Windows-1252."""
    with wave.open(str(installation.home / "quiet.wav"), "wb") as wav_file:
        wav_file.setparams((1, 2, 16_000, 0, "NONE", ""))
        wav_file.writeframes(bytes(2 * 16_000 * 40))
    subtitles = installation.sample.with_suffix(".srt")
    lines = installation.run_json_command("transcript", "quiet.wav", "--subtitles", subtitles)[
        "lines"
    ]
    require_condition(lines, "a recording without a picture takes subtitles")
    transcribed_lines = installation.run_json_command(
        "transcript", installation.sample, "--translate"
    )["lines"]
    require_condition(
        any(line["machine"] and "ball" in line["text"] for line in transcribed_lines),
        "the speech is recognised",
    )
    (installation.home / "french.txt").write_text(f"Zoé: {FRENCH_TEXT}", encoding="cp1252")
    french_transcript = installation.run_json_command("transcript", "french.txt")
    require_condition(
        (french_transcript["language"], french_transcript["lines"][0]["text"])
        == ("French", FRENCH_TEXT),
        "it is French",
    )


CHECKS = (
    check_gui_question,
    check_visual_claim,
    check_dialogue_and_ocr_search,
    check_causes_and_summary,
    check_export_round_trip,
    check_collection,
    check_audio_and_legacy_encodings,
)


def main(arguments: list[str]) -> int:
    """Run all checks on the app that `arguments` name, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the built app, such as dist/cpu/sceneproof")
    parser.add_argument("--models", type=Path, help="install from this folder, not from the hub")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as temporary_directory:
        installation = Installation(options.folder, Path(temporary_directory))
        install_pack(installation, options.models)
        for check in CHECKS:
            commands.print_status(check.__name__.replace("_", " ").capitalize())
            check(installation)
    commands.print_status("The smoke test passed.")
    return 0


if __name__ == "__main__":
    commands.run_main(main)
