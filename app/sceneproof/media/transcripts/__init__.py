"""Readers for the transcript formats of transcription tools and human transcribers."""
