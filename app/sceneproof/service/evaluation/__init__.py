"""Scoring the search against labelled rows, and calibrating it on them."""
