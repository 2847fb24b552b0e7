"""The checks that a model must pass before its first verdict."""
