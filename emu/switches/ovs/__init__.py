"""The Open vSwitch back end."""
