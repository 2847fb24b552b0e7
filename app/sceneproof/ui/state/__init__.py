"""The state that all panels share, and the threads that keep it current. It has no widgets."""
