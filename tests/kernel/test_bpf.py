"""This kernel's eBPF helpers rewrite frames as Open vSwitch does."""

from tests.lab.bpf.test_against_ovs import compare


def test_random_tables_on_bpf():
    compare(8)
