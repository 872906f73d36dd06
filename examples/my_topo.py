"""An ordinary Mininet topology: two offices, joined by a slow link and by a detour.

sudo mn --custom examples/my_topo.py --topo offices,3 --link tc   # needs a controller for loops
hoplab check examples/my_topo.py
hoplab info examples/my_topo.py:offices,3,bw=20
sudo hoplab run examples/my_topo.py
"""

from mininet.topo import Topo


class Offices(Topo):
    def build(self, n=2, bw=10):
        """Each office has n hosts, and the link between the offices carries bw Mbit/s."""
        left, right, detour = (self.addSwitch(name) for name in ("s1", "s2", "s3"))
        for number in range(1, 2 * n + 1):
            host = self.addHost(f"h{number}")
            self.addLink(host, left if number <= n else right, bw=100, delay="1ms")
        self.addLink(left, right, bw=bw, delay="10ms", max_queue_size=100)
        self.addLink(left, detour, bw=5, delay="20ms", loss=1)
        self.addLink(detour, right, bw=5, delay="20ms")


topos = {"offices": Offices}

if __name__ == "__main__":
    print(Offices().links(sort=True))
