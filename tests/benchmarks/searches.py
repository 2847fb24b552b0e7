"""Score `sceneproof find` on a file of searches.

    python -m tests.benchmarks.searches sets/searches-test.jsonl

A row's `gold` has the spans that must be found, and `also` those that may be.
"""

import json
import subprocess
import sys
from pathlib import Path


def overlaps_any(moment, spans):
    return any(moment["start"] < end and start < moment["end"] for start, end in spans)


def print_report(rows, results):
    positive_rows = [
        (row, moments) for row, moments in zip(rows, results, strict=True) if row["gold"]
    ]
    correctness = [
        [overlaps_any(moment, row["gold"] + row.get("also", [])) for moment in moments]
        for row, moments in positive_rows
    ]
    top_result_flags = [
        max(
            zip((moment["probability"] for moment in moments), flags, strict=True),
            key=lambda pair: pair[0],
        )[1]
        for (_, moments), flags in zip(positive_rows, correctness, strict=True)
        if moments
    ]
    counts = {
        "The earliest result is right": [any(flags[:1]) for flags in correctness],
        "The likeliest result is right": top_result_flags
        + [False] * (len(positive_rows) - len(top_result_flags)),
        "Results that are right": [flag for flags in correctness for flag in flags],
        "Moments found": [
            any(overlaps_any(moment, [span]) for moment in moments)
            for row, moments in positive_rows
            for span in row["gold"]
        ],
        "Absent things that give nothing": [
            not moments for row, moments in zip(rows, results, strict=True) if not row["gold"]
        ],
    }
    for name, flags in counts.items():
        print(f"{name}: {sum(flags)} of {len(flags)}")


if __name__ == "__main__":
    file = Path(sys.argv[1])
    output = subprocess.check_output([sys.executable, "-m", "sceneproof", "batch", file])
    print_report(
        [json.loads(line) for line in file.read_bytes().splitlines()],
        [json.loads(line)["moments"] for line in output.splitlines()],
    )
