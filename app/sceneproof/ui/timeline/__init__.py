"""The Timeline panel and the painting of its tracks."""
