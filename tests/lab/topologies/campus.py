"""A Mininet `--custom` file that sets all that a `Topo` can of names, addresses and ports."""

from mininet.topo import LinearTopo, Topo


class Campus(Topo):
    def build(self):
        core = self.addSwitch("core", dpid="00000000000000ab")
        east, west = self.addSwitch("s7"), self.addSwitch("edge-2")
        self.addLink(core, east, port1=5)
        self.addLink(self.addHost("h1"), east)
        self.addLink(self.addHost("h2"), west, port2=9)
        self.addLink(east, self.addHost("web-1", ip="192.168.1.10/24", mac="00:00:00:00:aa:01"))
        self.addLink(self.addHost("net", ip="192.168.1.1/24"), west, port1=3)
        self.addLink(self.addHost("db", ip="10.128.0.0/8"), east)
        self.addLink(self.addHost("far", ip="172.16.0.9/30"), west)
        self.addLink(west, core)
        self.addLink(east, west)


topos = {"campus": Campus, "linear": LinearTopo}
