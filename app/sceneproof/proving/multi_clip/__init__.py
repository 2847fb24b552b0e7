"""Queries over many clips. The prover handles each clip separately, and only proofs are merged."""
