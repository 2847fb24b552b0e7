"""Searching dialogue, frames and on-screen text for every moment that matches a query."""
