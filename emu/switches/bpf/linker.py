"""Links a switch's tables into an image: the graph of steps that pipeline.c walks.

Rules of one table with the same priority and mask cannot overlap, so they form a binary search
tree, whose leaves lead on to the next tree. A lookup thus costs a few steps for each distinct
priority and mask, however many rules have it. Every step is written after those that it leads to.
"""

import math
import struct
from array import array
from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter

from hoplab.emu.switches.bpf import parsing
from hoplab.emu.switches.bpf.parsing import KEY_BYTES, Bucket, Instructions
from hoplab.emu.switches.bpf.protocol import ALL_PORTS, ANY, FLOOD, IN_PORT, Error, Refusal
from hoplab.emu.switches.bpf.tables import Counter, Tables

MAX_CHAIN = 4  # groups that lead to groups; each takes two of the pipeline's MAX_CALLS at most
MAX_SLOTS = 1024  # of a select group; weights that add up to more are rounded

RETURN, CALL, JUMP, MATCH, SELECT, IF_LIVE, COUNT, SET, PUSH_VLAN, POP_VLAN = range(10)
OUTPUT, TURN_BACK = 10, 11
END = 0  # the place of a RETURN

STEP = struct.Struct("=4I")  # operation, next, a, b
COUNTS = struct.Struct("=16xQQ")  # the packets and bytes of a COUNT

_NO_COUNTS = bytes(16)
_TABLE_OF, _TREE_OF = itemgetter(0), itemgetter(slice(3 + KEY_BYTES))  # of a rule's slot


class Linker:
    """Making it links `tables` into `code`, for a switch with these `interfaces` by port.

    The COUNT at each of `places` counts for the one of `counters` with the same index.
    """

    def __init__(self, tables: Tables, interfaces: Mapping[int, int]) -> None:
        self.code = bytearray(2 * STEP.size)
        self.counters: list[Counter] = []
        self.places = array("I")
        self._tables, self._interfaces = tables, interfaces
        self._linked: dict[Instructions, int] = {}
        self._table_starts: dict[int | None, int] = {}
        self._group_starts: dict[int, int] = {}
        self._chains: dict[int, int] = {}  # the longest chain that begins with each group
        for group in tables.groups:
            self._group(group, ())
        for table, slots in groupby(sorted(tables.rules, reverse=True), _TABLE_OF):
            self._table(table, list(slots)[::-1])
        STEP.pack_into(self.code, STEP.size, JUMP, self._table_starts.get(0, END), 0, 0)

    def _step(self, operation: int, then: int, a: int = 0, b: int = 0, data: bytes = b"") -> int:
        place = len(self.code)
        self.code += STEP.pack(operation, then, a, b) + data
        return place

    def _count(self, counter: Counter, then: int) -> int:
        self.counters.append(counter)
        self.places.append(place := self._step(COUNT, then, 0, 0, _NO_COUNTS))
        return place

    def _table(self, table: int, slots: Sequence[bytes]) -> None:
        lookups, misses = self._tables.table_counters.setdefault(table, (Counter(0), Counter(0)))
        start = self._count(misses, END)
        for _, tree in groupby(slots, _TREE_OF):
            start = self._tree(list(tree), start)
        self._table_starts[table] = self._count(lookups, start)

    def _tree(self, slots: Sequence[bytes], otherwise: int) -> int:
        middle = len(slots) // 2
        below = self._tree(slots[:middle], otherwise) if middle else otherwise
        above = self._tree(slots[middle + 1 :], otherwise) if len(slots) > 2 else otherwise
        rule, counter = self._tables.rules[slots[middle]], self._tables.rule_counters[slots[middle]]
        hit = self._count(counter, self._instructions(rule.instructions))
        return self._step(MATCH, hit, below, above, rule.selection.match.code)

    def _instructions(self, instructions: Instructions) -> int:
        if (then := self._linked.get(instructions)) is not None:
            return then
        then = self._table_starts.get(instructions.next_table, END)
        for action in reversed(instructions.actions):
            if action[0] == "set":
                then = self._step(SET, then, data=action[1])
            elif action[0] == "output":
                then = self._output(action[1], then)
            elif action[0] == "group":
                then = self._call(self._group_starts.get(action[1], END), then)
            else:
                then = self._step(
                    PUSH_VLAN if action[0] == "push_vlan" else POP_VLAN, then, action[1]
                )
        self._linked[instructions] = then
        return then

    def _call(self, start: int, then: int) -> int:
        return start if then == END else self._step(CALL, then, start)

    def _output(self, port: int, then: int) -> int:
        operation = TURN_BACK if port == IN_PORT else OUTPUT
        for number in self._interfaces if port in (IN_PORT, FLOOD, ALL_PORTS) else [port]:
            if number in self._interfaces:
                then = self._step(operation, then, self._interfaces[number], number)
        return then

    def _group(self, number: int, callers: tuple[int, ...]) -> int:
        """Link a group after those that it leads to. Returns the longest chain from it."""
        if number in callers:
            raise Refusal(Error.GROUP_LOOP)
        if number in self._chains or not (group := self._tables.groups.get(number)):
            return self._chains.get(number, 0)
        if len(callers) == MAX_CHAIN:
            raise Refusal(Error.CHAIN_TOO_LONG)
        called = {other for bucket in group.buckets for other in bucket.instructions.groups}
        chain = 1 + max((self._group(other, (*callers, number)) for other in called), default=0)
        if chain > MAX_CHAIN:
            raise Refusal(Error.CHAIN_TOO_LONG)
        own, *counters = self._tables.group_counters[number]
        buckets = [
            (bucket, self._count(counter, self._instructions(bucket.instructions)))
            for bucket, counter in zip(group.buckets, counters, strict=True)
        ]
        start = END
        if group.kind == parsing.SELECT:
            start = self._select([each for each in buckets if each[0].weight])
        elif group.kind == parsing.FAILOVER:
            start = self._first_live(buckets, END)
        else:
            for _, place in reversed(buckets):
                start = self._call(place, start)
        self._group_starts[number], self._chains[number] = self._count(own, start), chain
        return chain

    def _first_live(self, buckets: Sequence[tuple[Bucket, int]], otherwise: int) -> int:
        for bucket, place in reversed(buckets):
            if bucket.watch_port == ANY:
                otherwise = place
            elif interface := self._interfaces.get(bucket.watch_port):
                otherwise = self._step(IF_LIVE, place, interface, otherwise)
        return otherwise

    def _select(self, buckets: Sequence[tuple[Bucket, int]]) -> int:
        """A bucket has slots by its weight. While its port is down, the first live one serves."""
        if not buckets:
            return END
        weights = [bucket.weight for bucket, _ in buckets]
        unit = max(math.gcd(*weights), sum(weights) / MAX_SLOTS)
        spare, slots = self._first_live(buckets, END), []
        for each, weight in zip(buckets, weights, strict=True):
            slots += [self._first_live([each], spare)] * max(1, round(weight / unit))
        first, *_ = [self._step(JUMP, place) for place in slots]
        return self._step(SELECT, first, len(slots))
