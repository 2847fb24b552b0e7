"""Derives the revision id of a corrected transcript or graph from its base and its corrections."""

import hashlib

import msgspec


def compute_digest(value: object) -> str:
    """Return the first 16 hex digits of the SHA-256 of `value` as JSON."""
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:16]


def derive_revision(revision: str, corrections: object) -> str:
    """Return `revision` with a digest of `corrections` appended, if there are any."""
    return f"{revision}+{compute_digest(corrections)}" if corrections else revision


def get_base_revision(revision: str) -> str:
    """Return `revision` without its corrections digest."""
    return revision.partition("+")[0]
