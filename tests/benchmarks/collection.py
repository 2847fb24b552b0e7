"""A question across 50 and 500 transcripts of 300 lines, against asking the right one alone.

python -m tests.benchmarks.collection FOLDER --ask SET.jsonl... --fill SET.jsonl... [--seconds N]

It works in FOLDER, and resumes there, so it can be run a few minutes at a time.
"""

import argparse
import json
import random
import time
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import psutil

from sceneproof.domain.explanation import Query
from sceneproof.indexing.cache import StageCache
from sceneproof.media.video_source import get_clip_cache_directory
from sceneproof.reasoning.turns import build_turns
from sceneproof.service.worker.evaluation_jobs import MIN_CORRECT_F1, compute_token_f1
from sceneproof.service.worker.resources import Resources
from sceneproof.service.workspace import Workspace

COLLECTION_SIZES, LINES_PER_TRANSCRIPT, QUESTIONS_PER_SET = (1, 50, 500), 300, 20
WARM_UP_QUERY = Query("Who plays the trombone on Sundays?")


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def sample_rows(set_paths):
    """Sample one row for each dialogue, and interleave the rows of `set_paths`."""
    rng, samples = random.Random(0), []
    for path in set_paths:
        rows = rng.sample(rows := read_jsonl(path), len(rows))
        rows = list({row["dialogue"]: row for row in rows}.values())[:QUESTIONS_PER_SET]
        samples.append([row | {"set": path.stem} for row in rows])
    return [row for row_group in zip(*samples, strict=True) for row in row_group]


def write_transcripts(directory, rows, set_paths):
    """Put each row's dialogue in one of the first 50 transcripts, and pad with other dialogues."""
    rng, target_texts = random.Random(0), {row["dialogue"] for row in rows}
    fillers = sorted(
        {row["dialogue"] for path in set_paths for row in read_jsonl(path)} - target_texts
    )
    for clip_number in range(COLLECTION_SIZES[-1]):
        target_dialogues = [
            row["dialogue"]
            for row in rows[clip_number :: COLLECTION_SIZES[1]]
            if clip_number < COLLECTION_SIZES[1]
        ]
        filler_line_count = LINES_PER_TRANSCRIPT - sum(
            len(dialogue.splitlines()) for dialogue in target_dialogues
        )
        lines = [
            line
            for dialogue in rng.sample(fillers, LINES_PER_TRANSCRIPT)
            for line in dialogue.splitlines()
        ][:filler_line_count]
        lines[filler_line_count // 2 : filler_line_count // 2] = (
            line for dialogue in target_dialogues for line in dialogue.splitlines()
        )
        for collection_size in COLLECTION_SIZES[1:]:
            if clip_number < collection_size:
                (directory / str(collection_size)).mkdir(parents=True, exist_ok=True)
                (directory / str(collection_size) / f"{clip_number}.txt").write_text(
                    "\n".join(lines)
                )


def build_line_indexes(directory):
    """Embed each distinct turn once, and copy its vector into the index of each clip with it."""
    with Workspace(directory / "home") as workspace:
        cache = workspace.engine.cache_dir
        encoder, vectors, total_seconds = Resources(cache).models.encoder, {}, 0.0
        for entry in workspace.collection(directory / str(COLLECTION_SIZES[-1])).clips():
            texts = [turn.text for turn in build_turns(workspace.session(entry.id).clip.lines)]
            if new_texts := list(set(texts) - vectors.keys()):
                start_time = time.perf_counter()
                vectors.update(zip(new_texts, encoder.embed(new_texts), strict=True))
                total_seconds += time.perf_counter() - start_time
            observations = StageCache(
                get_clip_cache_directory(entry.id, cache), f"lines-{encoder.version}"
            )
            observations.add_entries({text: vectors[text].astype("f4").tobytes() for text in texts})
    print(
        f"Embedded {len(vectors):,} different turns, {len(vectors) / total_seconds:.0f} a second."
    )


def build_query(row):
    text = row.get("question") or row["claim"]
    return Query(text, tuple(row.get("options", ())), is_claim="claim" in row)


def is_correct(row, outcome):
    if "claim" in row:
        return outcome.proof.verdict.holds == row["gold"]
    if "options" in row:
        return outcome.choice == row["gold"]
    if not row["gold"]:
        return not outcome.proof.verdict.holds
    return compute_token_f1(outcome.answer or "", row["gold"]) >= MIN_CORRECT_F1


def ask_question(workspace, directory, collection_size, clip_number, query):
    if collection_size > 1:
        return (
            workspace.collection(directory / str(collection_size)).ask(query).result().explanation
        )
    return (
        workspace.open(directory / str(COLLECTION_SIZES[1]) / f"{clip_number}.txt")
        .ask(query)
        .result()
    )


def run_trial(workspace, directory, collection_size, clip_number, row):
    worker = psutil.Process(workspace.engine.worker.pid)

    def get_cpu_seconds():
        return time.process_time() + sum(worker.cpu_times()[:2])

    start_time, start_cpu_seconds = time.perf_counter(), get_cpu_seconds()
    outcome = ask_question(
        workspace, directory, collection_size, clip_number, build_query(row)
    ).outcome
    return {
        "seconds": time.perf_counter() - start_time,
        "cpu": get_cpu_seconds() - start_cpu_seconds,
        "memory": worker.memory_info().rss,
        "right": is_correct(row, outcome),
        "verdict": outcome.proof.verdict,
        "there": {evidence.clip_title for evidence in outcome.proof.all_evidence}
        <= {"", str(clip_number)},
    }


def print_report(trials):
    for name in (None, *dict.fromkeys(trial["set"] for trial in trials)):
        print(f"\n{name or 'All sets'}")
        rows = [trial for trial in trials if name in (None, trial["set"])]
        for collection_size in map(str, COLLECTION_SIZES):
            results = [trial[collection_size] for trial in rows]
            proved_results = [
                result for result in results if result["verdict"] in ("supported", "conditional")
            ]
            incorrect_verdicts = [
                result["verdict"] for result in proved_results if not result["right"]
            ]
            mean_seconds, mean_cpu_seconds = (
                sum(result[key] for result in results) / len(results) for key in ("seconds", "cpu")
            )
            ratios = [trial[collection_size]["seconds"] / trial["1"]["seconds"] for trial in rows]
            print(
                f"{collection_size:>4} clips: {mean_seconds:.2f} s, {mean_cpu_seconds:.2f} CPU s; "
                f"ratio median {median(ratios):.2f}, most {max(ratios):.2f}, "
                f"over 3 in {sum(ratio > 3 for ratio in ratios)}; "
                f"worker {max(result['memory'] for result in results) / 1e6:,.0f} MB; "
                f"right {sum(result['right'] for result in results)} of {len(results)}; "
                f"proved {len(proved_results)}, "
                f"{sum(not result['there'] for result in proved_results)} in another clip, "
                f"{len(incorrect_verdicts)} wrongly "
                f"({incorrect_verdicts.count('supported')} supported)"
            )


def main(directory, question_sets, filler_sets, time_limit_seconds):
    deadline, rows, checkpoint_path = (
        time.monotonic() + time_limit_seconds,
        sample_rows(question_sets),
        directory / "trials.jsonl",
    )
    if not (directory / str(COLLECTION_SIZES[-1])).exists():
        write_transcripts(directory, rows, [*question_sets, *filler_sets])
    if not checkpoint_path.exists():
        build_line_indexes(directory)
        checkpoint_path.touch()
    with ExitStack() as stack, suppress(TimeoutError):
        # One worker for each size, so that none benefits from another's caches.
        workspaces = {
            collection_size: stack.enter_context(Workspace(directory / "home"))
            for collection_size in COLLECTION_SIZES
        }
        indexing = (
            workspaces[COLLECTION_SIZES[-1]]
            .collection(directory / str(COLLECTION_SIZES[-1]))
            .ask(WARM_UP_QUERY)
        )
        indexing.result(deadline - time.monotonic())
        for collection_size, workspace in workspaces.items():
            workspace.engine.worker.stop_process()  # Exclude the memory that indexing used.
            ask_question(workspace, directory, collection_size, 0, WARM_UP_QUERY)
        for index, row in islice(enumerate(rows), len(read_jsonl(checkpoint_path)), None):
            if time.monotonic() > deadline:
                break
            order = islice(cycle(COLLECTION_SIZES), index, index + len(COLLECTION_SIZES))
            results = {
                collection_size: run_trial(
                    workspaces[collection_size],
                    directory,
                    collection_size,
                    index % COLLECTION_SIZES[1],
                    row,
                )
                for collection_size in order
            }
            with checkpoint_path.open("a") as file:
                print(json.dumps({"set": row["set"], "id": row["id"]} | results), file=file)
    print(f"{len(read_jsonl(checkpoint_path))} of {len(rows)} questions. Last: {indexing.progress}")
    if trials := read_jsonl(checkpoint_path):
        print_report(trials)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ask", type=Path, nargs="+", required=True)
    parser.add_argument("--fill", type=Path, nargs="+", default=[])
    parser.add_argument("--seconds", type=float, default=24 * 3600)
    arguments = parser.parse_args()
    main(arguments.folder, arguments.ask, arguments.fill, arguments.seconds)
