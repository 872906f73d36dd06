"""The switch back ends."""
