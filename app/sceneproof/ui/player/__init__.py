"""The Player panel and its video widget."""
