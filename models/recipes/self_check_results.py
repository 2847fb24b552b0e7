"""Records how the compact pack does on the self-check's examples, to compare other packs with.

Run it in the app's own environment, after a change to the examples, the search or the calibration.
"""

import msgspec

from sceneproof.domain.job import run_to_completion
from sceneproof.inference.packs.catalog import (
    CHAT_ROLES,
    DEFAULT_PACK,
    SHIPPED_CALIBRATION,
    find_pack,
)
from sceneproof.reasoning.calibration import load_calibration
from sceneproof.service.worker.self_check.thresholds import (
    COMPACT_RESULTS,
    collect_pack_examples,
    compute_statistics,
)

if __name__ == "__main__":
    examples = run_to_completion(collect_pack_examples(find_pack(DEFAULT_PACK), CHAT_ROLES))
    check_results = compute_statistics(examples, load_calibration(SHIPPED_CALIBRATION))
    COMPACT_RESULTS.write_bytes(msgspec.json.format(msgspec.json.encode(check_results)) + b"\n")
