"""The parent's side of the worker: queues, the process, and a pack that is ready."""
