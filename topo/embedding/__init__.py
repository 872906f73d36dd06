"""Embedding meshes and tori in a network with faults. `place.py` is the entry point."""
