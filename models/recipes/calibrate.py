"""Fit the compact pack's calibration, and write the rows that are held out to measure it.

    python models/recipes/calibrate.py DATA

DATA/sets holds tvqa-dev, dream-dev, friendsqa-dev and near-misses-dev as batch files, and copies of
the dev files in tests/benchmarks/sets, whose clips are in DATA/films and DATA/everyday.
"""

import json
import random
import subprocess
import sys
import zlib
from pathlib import Path

from sceneproof.inference.packs.catalog import SHIPPED_CALIBRATION

UNSAMPLED_SETS = ("near-misses-dev", "dialogue-dev", "claims-dev", "film-claims-dev")


def write_splits(sets_directory: Path) -> list[Path]:
    """Write sampled training and held-out files to `sets_directory`; return the training paths.

    The sets are sampled because each row takes two seconds.
    """
    tvqa, dream, friendsqa = (
        (sets_directory / f"{name}-dev.jsonl").read_text().splitlines(keepends=True)
        for name in ("tvqa", "dream", "friendsqa")
    )
    is_training_row = {row: zlib.crc32(json.loads(row)["dialogue"].encode()) % 2 for row in dream}
    samples = {
        "tvqa-fit": (tvqa, 450),
        "dream-fit": ([row for row in dream if is_training_row[row]], 180),
        "dream-held": ([row for row in dream if not is_training_row[row]], 200),
        "friendsqa-fit": (friendsqa[:300], 120),
        "friendsqa-held": (friendsqa[300:], 150),
    }
    for name, (rows, sample_count) in samples.items():
        random.Random(0).shuffle(rows)
        (sets_directory / f"{name}.jsonl").write_text("".join(rows[:sample_count]))
    return [sets_directory / f"{name}.jsonl" for name in samples if name.endswith("fit")]


if __name__ == "__main__":
    sets_directory = Path(sys.argv[1], "sets")
    files = [
        *(sets_directory / f"{name}.jsonl" for name in UNSAMPLED_SETS),
        *write_splits(sets_directory),
    ]
    command = [sys.executable, "-m", "sceneproof", "calibrate", *files]
    subprocess.run([*command, "--output", SHIPPED_CALIBRATION], check=True)
