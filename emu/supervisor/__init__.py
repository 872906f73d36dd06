"""The process that owns a lab, and how callers reach it."""
