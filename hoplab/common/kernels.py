"""Hot loops that start interpreted, and are compiled once there is enough work to pay for it.

Loading Numba takes longer than all that is done on a small network. A kernel must give the same
result either way: it draws no random numbers of its own and does no arithmetic in narrow types.
"""

from collections.abc import Callable
from typing import Generic, ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

INTERPRETED_STEPS = 1_000_000  # about as many as run while Numba loads


class Kernel(Generic[Arguments, Result]):
    """Decorates a function in Numba's subset of Python. Call it as `kernel.sized(steps)(...)`."""

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self.interpreted = function
        self._compiled: Callable[Arguments, Result] | None = None
        self._steps = 0

    def sized(self, steps: int) -> Callable[Arguments, Result]:
        """The form to use for a job of about `steps` array accesses, over however many calls."""
        self._steps += steps
        return self.interpreted if self._steps <= INTERPRETED_STEPS else self.compiled()

    def compiled(self) -> Callable[Arguments, Result]:
        if self._compiled is None:
            from numba import njit

            dispatcher: object
            try:
                dispatcher = njit(cache=True)(self.interpreted)
            except RuntimeError:  # no folder to keep the machine code in
                dispatcher = njit(self.interpreted)
            self._compiled = cast(Callable[Arguments, Result], dispatcher)
        return self._compiled
