"""The algorithms and bounds of collectives. `planning.py` is the entry point."""
