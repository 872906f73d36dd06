"""The UDP ports whose broadcasts make monitor.py misbehave."""

CRASH, REFUSED, EXIT = 9001, 9002, 9003
