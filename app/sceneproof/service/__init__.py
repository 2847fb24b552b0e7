"""The use cases and the worker process."""

WORKER_FLAG = "--worker"  # As the only argument, starts the worker process.
