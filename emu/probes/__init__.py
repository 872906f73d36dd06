"""Probe packets: their format, their traces, and what these add up to."""
