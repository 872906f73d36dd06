from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoplab.common.errors import InputError, NetworkError
from hoplab.controller import compiler as compiler_module
from hoplab.controller import failover
from hoplab.controller.changes import changes
from hoplab.controller.compiler import Compiler
from hoplab.controller.compress import ANY, compress
from hoplab.controller.proof import prove
from hoplab.controller.rules import IPV4, FlowTable, Priority, to_addresses
from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.reroute import reroute
from tests.scenarios import plan


def compiled(net, routing=None):
    table = plan(net, routing=routing)
    return table, Compiler(table).compile(table)


@given(st.integers(0, 7), st.sampled_from([1, 2, 5, 9, 40, 500]), st.floats(0, 1), st.integers(0))
def test_random_rows_keep_their_labels(bits, kinds, careless, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(kinds, size=(3, 1 << bits))
    labels[rng.random(labels.shape) < careless] = ANY
    for row, entries in zip(labels.tolist(), compress(labels), strict=True):
        assert len(entries) <= len(row) - row.count(ANY)
        for address, label in enumerate(row):
            hits = {e.depth: e.label for e in entries if address & ~e.wildcards == e.value}
            assert label == ANY or hits[max(hits)] == label


def test_more_labels_than_a_machine_word_has_bits():
    (entries,) = compress(np.arange(128)[None])
    assert sorted(entry.label for entry in entries) == list(range(128))


@pytest.mark.parametrize("pick", [lambda x: x & -x, int.bit_length], ids=["lowest", "highest"])
def test_a_cube_takes_an_entry_a_dimension_whichever_bit_it_flips_first(pick):
    labels = np.array([[pick(to ^ 37) if to != 37 else ANY for to in range(64)]])
    assert len(next(compress(labels))) == 6


@pytest.mark.parametrize(
    ("net", "most"), [("hypercube:8", 64), ("petersen:3", 128), ("ring:99", 32)]
)
def test_tables_are_small_with_failover_and_groups(net, most):
    assert max(len(switch.rules) + len(switch.groups) for switch in compiled(net)[1]) <= most


@pytest.mark.parametrize(("net", "routing"), [("mh:3,4", None), ("hypercube:3", "ecmp")])
def test_the_proof_misses_no_lost_or_misdirected_rule(net, routing):
    table, (first, *others) = compiled(net, routing)
    needed = [
        r for r in first.rules if r.table != FlowTable.CLASSIFY and r.priority != Priority.MISS
    ]
    assert len(needed) > 5
    for rule in needed:
        rest = first.rules - {rule}
        wrong = next(r.actions for r in needed if r.actions[-1:] != rule.actions[-1:])
        for rules in rest, rest | {rule._replace(actions=wrong)}:
            if rule.actions or rules == rest:
                with pytest.raises(NetworkError, match="switch 0"):
                    prove(table, [replace(first, rules=rules), *others])


def test_the_proof_refuses_a_rule_that_admits_addresses_outside_the_lab():
    table, (first, *others) = compiled("hypercube:3")
    (entry,) = (rule for rule in first.rules if rule.admits and rule.actions)
    rules = first.rules - {entry} | {entry._replace(match=(IPV4, to_addresses(0x0A010000, 255)))}
    with pytest.raises(NetworkError, match="outside the lab"):
        prove(table, [replace(first, rules=rules), *others])


def test_the_proof_refuses_rules_that_tie():
    table, (first, *others) = compiled("hypercube:3")
    (entry,) = (rule for rule in first.rules if rule.admits and rule.actions)
    rules = first.rules | {entry._replace(match=(IPV4, to_addresses(0x0A010003)))}
    with pytest.raises(NetworkError, match=r"first tag for 10\.1\.0\.3"):
        prove(table, [replace(first, rules=rules), *others])


def test_the_compiler_proves_healthy_and_repaired_tables(monkeypatch):
    table = plan("mh:3,4")
    compiler = Compiler(table)
    monkeypatch.setattr(compiler_module, "compress", lambda *a: (r[:1] for r in compress(*a)))
    with pytest.raises(NetworkError, match="differ from the table"):
        Compiler(table)
    with pytest.raises(NetworkError, match="differ from the table"):
        compiler.compile(reroute(table, Faults(nodes=frozenset({5}))))


def test_a_table_that_does_not_extend_the_healthy_one_is_compiled_by_itself():
    other = plan("mh:3,4", routing="mesh-first")
    switches = Compiler(plan("mh:3,4", routing="cube-first")).compile(other)
    assert switches == Compiler(other).compile(other)


def test_networks_beyond_the_limits_are_refused(monkeypatch):
    monkeypatch.setattr(failover, "DETOUR_VLANS", range(2080, 2090))
    with pytest.raises(InputError, match="more than the 10 VLAN ids"):
        compiled("ring:6")


def test_a_fault_changes_only_entries_and_the_repair_tag():
    table = plan("mh:4,16")
    compiler = Compiler(table)
    before = compiler.compile(table)
    after = compiler.compile(reroute(table, Faults(frozenset({(0, 1)}))))
    differences = list(map(changes, before, after))
    assert 0 < sum(map(len, differences)) < sum(len(switch.rules) for switch in before) / 5
    assert not any(difference.clean for difference in differences)
    prepared = {rule.priority for d in differences for rule in d.prepare.add_rules}
    assert prepared == {Priority.REROUTE}
    assert not any(map(changes, after, after))
