"""The proof search (TV-TREES)."""
