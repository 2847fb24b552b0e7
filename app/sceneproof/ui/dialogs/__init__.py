"""Dialogs that collect input from the user and pass it to the caller's callback."""
