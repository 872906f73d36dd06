"""The live view: its frame time at 1,000 switches, and its cost to a lab of 64. Needs Chromium.

The large networks have no lab: the real server and page are fed counters in which every link is
loaded. Chromium draws without a GPU, at 1920 by 1080.
"""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright

import hoplab
from hoplab.emu.operations.inspection import HostView

LARGE, LAB = ("torus:32x32", "hypercube:10"), "mh:4,16"
TARGET_FRAME_MS, TARGET_PERCENT = 1000 / 30, 5
FRAME_SECONDS, COST_SECONDS = 5, 15

FRAME_TIMES = """async ([seconds, moving]) => {
    const {map} = await import("./main.js");
    const times = [await new Promise(requestAnimationFrame)];
    while (times.at(-1) < times[0] + 1000 * seconds) {
        const phase = (times.at(-1) - times[0]) / 400;
        if (moving) map.pan(4 * Math.cos(phase), 0), map.zoom(1 + 0.01 * Math.sin(phase));
        times.push(await new Promise(requestAnimationFrame));
    }
    return times;
}"""


class LoadedNetwork:
    """Answers the view as a lab would, whose links each carry a random rate."""

    name = "benchmark"

    def __init__(self, net: str) -> None:
        self.topology = topology = hoplab.network(net)
        shape = len(topology.links) + topology.endpoints, 2
        self.rates = np.random.default_rng(0).integers(10, 1000, shape)

    def status(self) -> hoplab.LabStatus:
        topology = self.topology
        hosts = (HostView(h, f"h{h}", "", "", h, "", "", None) for h in range(topology.endpoints))
        known = {"name": self.name, "network": topology.name, "routing": "none", "hosts": (*hosts,)}
        blank = dict.fromkeys(hoplab.LabStatus.__dataclass_fields__)
        return hoplab.LabStatus(**blank | known | {"topology": topology})

    def counters(self) -> hoplab.Counters:
        now = time.monotonic()
        packets = (self.rates * now).astype(int)
        counts = packets, 1500 * packets, packets * (self.rates > 995)
        return hoplab.Counters(now, *counts, hoplab.Faults(), frozenset(), False, (), (), None)


@contextmanager
def shown(lab: object, **settings: str) -> Iterator[Page]:
    with hoplab.View(lab) as view, sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1920, "height": 1080}, **settings)
        page.goto(view.url)
        page.wait_for_selector("body.live")
        page.wait_for_timeout(3000)
        yield page


def verdict(value: float, target: float) -> str:
    return f"target {target:.0f}: {'met' if value <= target else 'MISSED'}"


def frame_times(net: str) -> None:
    network = LoadedNetwork(net)
    print(f"{net}: {network.topology.nodes:,} switches, {len(network.topology.links):,} links")
    with shown(network) as page:
        for what, moving in ("watching", False), ("panning and zooming", True):
            frames = np.diff(page.evaluate(FRAME_TIMES, [FRAME_SECONDS, moving]))
            median, slow = np.percentile(frames, [50, 95])
            figures = f"median {median:.1f} ms, 95% within {slow:.1f} ms"
            print(f"  a frame, {what}: {figures}; {verdict(median, TARGET_FRAME_MS)}")


def percent_of_core(lab: hoplab.Lab) -> np.ndarray:
    """The CPU that the lab takes meanwhile, its supervisor alone, and the server, which is ours."""
    server = psutil.Process()
    (sandbox,) = (each for each in server.children() if "sandbox" in " ".join(each.cmdline()))

    def seconds() -> np.ndarray:
        whole = sum(sum(each.cpu_times()[:4]) for each in processes)
        return np.array([whole, *(sum(each.cpu_times()[:2]) for each in (supervisor, server))])

    processes = sandbox.children(recursive=True)
    supervisor = psutil.Process(lab._client.pid())
    before = seconds()
    time.sleep(COST_SECONDS)
    return 100 * (seconds() - before) / COST_SECONDS


def cost(rate: str | None) -> None:
    with hoplab.Lab(LAB, rate=rate) as lab:
        time.sleep(3)
        idle = percent_of_core(lab)
        print(f"{LAB}, links at {rate or 'no rate'}: the idle lab takes {idle[0]:.1f}% of a core")
        with shown(lab, reduced_motion="reduce") as page:
            for what, name in ("the map", None), ("with a switch's rules", "s21"):
                if name:
                    page.fill("#find input", name)
                    page.keyboard.press("Enter")
                    page.wait_for_selector(".rules tr")
                in_lab, reading, server = percent_of_core(lab) - idle
                figures = f"{in_lab:.1f}% more in the lab, {verdict(in_lab, TARGET_PERCENT)}"
                print(f"  {what}: {figures}")
                print(
                    f"    {reading:.1f}% is its supervisor's; the view's server takes {server:.1f}%"
                )


def main() -> None:
    for net in LARGE:
        frame_times(net)
    for rate in None, "10mbit":
        cost(rate)


if __name__ == "__main__":
    main()
