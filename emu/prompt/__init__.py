"""Mininet's prompt on a running lab. Each habit works, or is refused with what to type."""
