"""The process that owns a lab, and how callers reach it."""

import sys

from hoplab.common.errors import MachineError

if sys.platform != "linux":  # here, before any module asks for what only Linux has
    raise MachineError(f"labs need Linux, not {sys.platform}: use WSL2 or the Vagrantfile")
