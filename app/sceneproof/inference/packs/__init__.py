"""The catalog of model packs, and their installation."""
