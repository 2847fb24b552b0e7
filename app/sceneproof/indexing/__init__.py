"""A clip's index: stages of observations that are computed once, before any question."""
