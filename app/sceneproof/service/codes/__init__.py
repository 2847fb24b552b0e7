"""The codebook, coding, and suggestions."""
