"""Removal of superseded names and wording from exports."""
