"""Starts Sceneproof from a checkout, and is the bundle's entry point."""

from sceneproof.__main__ import main

if __name__ == "__main__":
    main()
