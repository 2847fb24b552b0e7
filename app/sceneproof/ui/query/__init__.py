"""The Ask panel: the query form, the answer and the history."""
