"""Workloads: messages that wait for each other. Broadcasts, collectives and traces are all that."""
