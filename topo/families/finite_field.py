"""Finite fields, on which Slim Fly and PolarFly are built."""


class FiniteField:
    """GF(q). The base-p digits of an element are the coefficients of a polynomial."""

    def __init__(self, order: int) -> None:
        prime = _least_factor(order)
        self._prime, self._order = prime, order
        self.sums = [[self._add(a, b) for b in range(order)] for a in range(order)]
        candidates = map(self._powers_of_x, range(1, order))
        self.powers = next(p for p in candidates if len(set(p) - {0}) == order - 1)
        self._logarithm = {element: power for power, element in enumerate(self.powers)}

    def times(self, a: int, b: int) -> int:
        if a == 0 or b == 0:
            return 0
        return self.powers[(self._logarithm[a] + self._logarithm[b]) % len(self.powers)]

    def _add(self, a: int, b: int) -> int:
        p = self._prime
        return (a + b) % p + p * self._add(a // p, b // p) if a or b else 0

    def _powers_of_x(self, overflow: int) -> list[int]:
        """1, x, x^2, ... if the first power that is too high for an element equals `overflow`."""
        powers = [1]
        for _ in range(self._order - 2):
            carry, element = divmod(powers[-1] * self._prime, self._order)
            for _ in range(carry):
                element = self.sums[element][overflow]
            powers.append(element)
        return powers


def is_prime_power(number: int) -> bool:
    """Whether a field of this order exists."""
    return number >= 2 and _least_factor(number) ** number % number == 0


def _least_factor(number: int) -> int:
    return next(factor for factor in range(2, number + 1) if number % factor == 0)
