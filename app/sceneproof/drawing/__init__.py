"""Lays out and paints proof trees and causal graphs, for the window and the exports."""
