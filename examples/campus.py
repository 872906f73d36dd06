"""A Mininet topology with arguments: `hoplab info examples/campus.py:campus,3,uplink=20`."""

from mininet.topo import Topo


class Campus(Topo):
    """A core switch, and on it `floors` switches with three hosts each. Rates are in Mbit/s."""

    def build(self, floors=2, uplink=10):
        core = self.addSwitch("s1")
        for floor in range(floors):
            switch = self.addSwitch(f"s{floor + 2}")
            self.addLink(switch, core, bw=uplink)
            for desk in range(3):
                self.addLink(self.addHost(f"h{3 * floor + desk + 1}"), switch, bw=10)


topos = {"campus": Campus}
