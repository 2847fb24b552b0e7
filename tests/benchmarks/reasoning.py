"""Prints the answer and the proof for each row of a `reasoning-*.toml` set, as JSON lines.

    python -m tests.benchmarks.reasoning sets/reasoning-dev.toml DATA_DIRECTORY

Whether an answer matches its `expected` text is judged by reading the output.
"""

import argparse
import json
import tempfile
import time
import tomllib
from pathlib import Path

from sceneproof.service.workspace import Workspace


def open_scene(workspace, scene, data_directory, scratch_directory):
    """Open the scene's dialogue without its video, with the speakers that the set names."""
    if "subtitles" in scene:
        session = workspace.open(data_directory / scene["subtitles"])
        for index, name in enumerate(scene.get("speakers", "").split()[: len(session.clip.lines)]):
            if name != "-":
                session.edit.name_speaker([index], name)
        return session
    dialogue = scene.get("dialogue")
    if dialogue is None:
        lines = (data_directory / "sets" / "friendsqa-dev.jsonl").read_text("utf-8").splitlines()
        rows = map(json.loads, lines)
        dialogue = next(row["dialogue"] for row in rows if row["id"] == scene["friendsqa"])
    path = Path(tempfile.mkdtemp(dir=scratch_directory)) / "scene.txt"
    path.write_text(dialogue, "utf-8")
    return workspace.open(path)


def format_proof(proof):
    """Return one indented line for each step, with its assumptions and quotes."""
    return [
        f"{'  ' * len(path)}{step.claim} [{step.verdict}] "
        + " ".join(f"<{assumption.text}>" for assumption in step.direct_assumptions)
        + (
            " / ".join(item.text for item in step.evidence)
            if step.verdict.holds
            else step.rationale
        )
        for path, step in proof.walk()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set_path", type=Path)
    parser.add_argument("data_directory", type=Path)
    arguments = parser.parse_args()
    scenes = tomllib.loads(arguments.set_path.read_text("utf-8"))["scene"]
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        Workspace(Path(temporary_directory) / "home") as workspace,
    ):
        workspace.warm_up().result()
        for scene in scenes:
            session = open_scene(workspace, scene, arguments.data_directory, temporary_directory)
            for kind, text, expected in scene["rows"]:
                start_time, is_claim = time.perf_counter(), kind in ("claim", "paragraph")
                task = session.check(text) if is_claim else session.ask(text, verbatim=True)
                outcome = task.result().outcome
                result = {
                    "kind": kind,
                    "text": text,
                    "expected": expected,
                    "answer": outcome.answer,
                }
                result |= {"verdict": outcome.proof.verdict, "proof": format_proof(outcome.proof)}
                result["seconds"] = round(time.perf_counter() - start_time, 1)
                print(json.dumps(result, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main()
