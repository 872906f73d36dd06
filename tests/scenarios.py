"""Forwarding tables for the tests that look inside one."""

from hoplab.topo.scenario import Scenario


def plan(net, **options):
    return Scenario(net, **options).table
