"""Where an iteration stands, as a value and as JSON data."""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from ._format import Error
from ._share import Part, parse_part

STATE_VERSION = 2  # release 0.2 wrote none
WHOLE = Part(0, 1)


class Layout(NamedTuple):
    """How the positions of an even order make steps."""

    ranks: int
    batch: int
    copies: int

    def digest(self) -> int:
        return zlib.crc32(repr(tuple(self)).encode())


class State(NamedTuple):
    """An iteration stands `records` records after the start of `position`.

    Under --even the position is that of all ranks, the records are steps, and the part is a worker's among its rank's.
    """

    epoch: int
    part: Part
    position: int = 0
    records: int = 0
    order: str = ""  # the tool's --order-id, once that is known
    selection: int = 0  # a hash of the options that make those records
    even: bool = False

    def after(self, items: int, layout: Layout) -> State:
        """For an even state. A whole rank's steps become positions, as far as they hold all their inputs' copies."""
        steps = self.records + items * self.part.total
        spent = 0 if self.part != WHOLE else steps - steps % (layout.copies // math.gcd(layout.batch, layout.copies))
        position = self.position + spent * layout.batch // layout.copies * layout.ranks
        return self._replace(position=position, records=steps - spent, selection=layout.digest())

    def as_dict(self) -> dict[str, Any]:
        is_shared = self.even and self.part == WHOLE
        state: dict[str, Any] = {"version": STATE_VERSION, "epoch": self.epoch}
        if not is_shared:
            state["part"] = str(self.part)
        state["position"] = self.position
        if self.even:
            state["even"] = True
        if self.order:
            state["order"] = self.order
        if self.records or (self.even and not is_shared):
            state.update(records=self.records, selection=self.selection)
        return state


def parse_state(state: Mapping[str, Any]) -> State:
    if state.get("version", STATE_VERSION) != STATE_VERSION:
        raise Error(f"the state is of version {state['version']!r:.20}, which a later release wrote")
    even, order = state.get("even") is True, state.get("order", "")
    part = WHOLE if even and "part" not in state else parse_part(state.get("part"))
    counts: list[Any] = [state.get("epoch"), state.get("position"), state.get("records", 0), state.get("selection", 0)]
    is_id = isinstance(order, str) and len(order) in (0, 32) and order.isascii()
    if not part or not is_id or not all(type(count) is int and 0 <= count < 1 << 63 for count in counts):
        raise Error(f"not the state of a Dataset: {state!r:.200}")
    return State(counts[0], part, counts[1], counts[2], order, counts[3], even)
