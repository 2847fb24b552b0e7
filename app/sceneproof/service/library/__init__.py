"""Opening, reading, writing, importing and exporting the clips of the library."""
