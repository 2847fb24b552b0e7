"""Detection of CPUs and GPUs, and the device on which a model runs."""
