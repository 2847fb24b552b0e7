"""Expanders, which decompose a goal into sub-goals."""
