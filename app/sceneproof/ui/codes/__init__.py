"""The codebook, the coding commands and the table of codes by clip."""
