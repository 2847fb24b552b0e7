"""The vocabulary, as frozen dataclasses. No I/O."""
