"""The number of CPU threads for inference."""

import psutil


def get_thread_count() -> int:
    """Return the number of usable physical cores, since more threads slow the matrix kernels."""
    core_count = psutil.cpu_count(logical=False) or 1
    process = psutil.Process()
    # macOS has no affinity.
    allowed_cpus = process.cpu_affinity() if hasattr(process, "cpu_affinity") else None
    return min(core_count, len(allowed_cpus)) if allowed_cpus else core_count
