"""Reading of recordings, subtitles and transcripts."""
