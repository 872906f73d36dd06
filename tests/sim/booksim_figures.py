"""Figures measured with BookSim2 (commit 28f4329), for the tests and the benchmark.

Its settings are `SETTINGS` in benchmarks/simulator.py. Traffic includes packets to self.
"""

from typing import NamedTuple


class Case(NamedTuple):
    """`saturation` is the highest load with three times the zero-load latency at most.

    `latency` is by load, up to 70% of that.
    """

    net: str
    pattern: str
    vcs: int
    saturation: float
    latency: dict[float, float]


CASES = [
    Case("mesh:8x8", "uniform", 2, 0.35, {0.02: 28.4, 0.1: 31.36, 0.2: 36.71}),
    Case("mesh:8x8", "uniform", 4, 0.36, {0.02: 28.41, 0.1: 31.61, 0.2: 38.26, 0.25: 43.69}),
    Case("mesh:8x8", "transpose", 2, 0.14, {0.02: 28.02, 0.05: 29.63, 0.08: 31.06}),
    Case("mesh:8x8", "transpose", 4, 0.14, {0.02: 28.05, 0.05: 29.77, 0.08: 31.64}),
    Case("torus:8x8", "uniform", 2, 0.38, {0.02: 24.54, 0.1: 26.41, 0.2: 29.91}),
    Case("torus:8x8", "uniform", 4, 0.51, {0.02: 24.6, 0.1: 26.74, 0.2: 30.38, 0.3: 35.22}),
    Case("torus:8x8", "transpose", 2, 0.23, {0.02: 24.32, 0.05: 25.01, 0.1: 26.6, 0.15: 29.62}),
    Case("torus:8x8", "transpose", 4, 0.24, {0.02: 24.41, 0.05: 25.33, 0.1: 27.29, 0.15: 30.39}),
    Case(
        "hypercube:6",
        "uniform",
        2,
        0.74,
        {0.02: 21.31, 0.1: 22.48, 0.2: 24.38, 0.3: 26.8, 0.45: 31.41},
    ),
    Case(
        "hypercube:6",
        "uniform",
        4,
        0.75,
        {0.02: 21.31, 0.1: 22.53, 0.2: 24.57, 0.3: 27.23, 0.45: 32.75},
    ),
    Case("hypercube:6", "transpose", 2, 0.2, {0.02: 21.63, 0.05: 22.39, 0.1: 25.31}),
    Case("hypercube:6", "transpose", 4, 0.2, {0.02: 21.65, 0.05: 22.47, 0.1: 25.99}),
    Case("mesh:8x8x8", "uniform", 2, 0.34, {0.02: 36.43, 0.1: 40.73, 0.2: 47.86}),
    Case("mesh:8x8x8", "uniform", 4, 0.36, {0.02: 36.44, 0.1: 41.22, 0.2: 49.97, 0.25: 57.2}),
]


DRAGONFLY, HYPERX = "dragonfly:4,2,wiring=absolute,hosts=2", "hyperx:4x4,hosts=4"
LONG_LINKS = {"buffer": 256, "links": ["local:delay=10cy", "global:delay=100cy"]}


class RoutingCase(NamedTuple):
    """`overload` is what is accepted at an offered load of 1; None where BookSim2 deadlocked.

    `latency` is by load, up to 70% of that. BookSim2's `valiant` on the HyperX delivers a packet
    that passes its destination in the first phase, which saves 0.12 hops. Its adaptive routings
    choose by other rules than ours, which need only be as good.
    """

    net: str
    routing: str
    pattern: str
    vcs: int
    zero_load: float
    overload: float | None
    latency: dict[float, float]

    @property
    def name(self):
        return f"{self.net.partition(':')[0]}, {self.routing}, {self.pattern}"

    @property
    def options(self):
        """The keywords of `simulate`."""
        own = {"routing": self.routing, "pattern": self.pattern, "vcs": self.vcs}
        return own | {"self_traffic": True} | (LONG_LINKS if self.net == DRAGONFLY else {})

    @property
    def overload_periods(self):
        """BookSim2's, since the accepted load drifts beyond saturation."""
        return dict.fromkeys(("warmup", "cycles"), 2500 if self.net == DRAGONFLY else 1500)

    def agrees(self, latencies, overload):
        """Whether these relative differences from BookSim2 are within the targets."""
        if self.routing in ("ugal", "adaptive"):
            return max(latencies) <= 0.1 and overload >= -0.1
        return max(map(abs, latencies)) <= 0.05 and abs(overload) <= 0.1


ROUTING_CASES = [
    RoutingCase(
        DRAGONFLY,
        "minimal",
        "uniform",
        2,
        119.667,
        0.615,
        {0.02: 121.07, 0.22: 125.85, 0.25: 126.31, 0.4: 139.59},
    ),
    RoutingCase(DRAGONFLY, "minimal", "next-group", 2, 132.0, 0.117, {0.02: 132.82, 0.05: 134.9}),
    RoutingCase(DRAGONFLY, "ugal", "uniform", 3, 119.667, 0.59, {0.02: 119.64, 0.24: 139.91}),
    RoutingCase(DRAGONFLY, "ugal", "next-group", 3, 132.0, 0.186, {0.02: 145.31, 0.07: 161.59}),
    RoutingCase(HYPERX, "minimal", "uniform", 4, 16.5, 0.639, {0.02: 16.64, 0.26: 24.35}),
    RoutingCase(HYPERX, "valiant", "uniform", 4, 20.227, 0.348, {0.02: 21.31, 0.14: 28.2}),
    RoutingCase(HYPERX, "ugal", "uniform", 4, 16.5, 0.554, {0.02: 16.89, 0.22: 22.99}),
    RoutingCase(HYPERX, "ugal", "bit-complement", 4, 18.0, 0.271, {0.02: 18.75, 0.11: 22.83}),
    RoutingCase(
        "kary-ntree:4,3", "minimal", "uniform", 4, 22.125, 0.667, {0.02: 22.85, 0.27: 32.41}
    ),
    RoutingCase(
        "kary-ntree:4,3", "adaptive", "uniform", 4, 22.125, 0.673, {0.02: 22.43, 0.27: 31.02}
    ),
    # The mean of 0.164, 0.180 and 0.186, from seeds 1 to 3; the other cases have seed 1 alone.
    RoutingCase(
        "mesh:8x8", "valiant", "uniform", 4, 43.5, 0.177, {0.02: 46.11, 0.05: 50.23, 0.07: 53.04}
    ),
    RoutingCase("mesh:8x8", "valiant", "transpose", 4, 43.5, None, {0.02: 45.43, 0.05: 49.68}),
]
