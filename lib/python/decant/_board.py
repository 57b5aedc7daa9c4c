"""What a rank's dataset and the copies in its workers tell each other, through shared memory."""

from __future__ import annotations

import contextlib
import errno
import secrets
import socket
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import torch

from ._format import Error
from ._share import Part, parse_part

STATE_VERSION = 2  # release 0.2 wrote none


class State(NamedTuple):
    """Where an iteration stands: `records` records after the start of `position`."""

    epoch: int
    part: Part
    position: int = 0
    records: int = 0
    order: str = ""  # the tool's --order-id, once a record has told it
    selection: int = 0  # a hash of the options that divide an input into those records

    def as_dict(self) -> dict[str, Any]:
        known = {"order": self.order} if self.order else {}
        within = {"records": self.records, "selection": self.selection} if self.records else {}
        place = {"epoch": self.epoch, "part": str(self.part), "position": self.position}
        return {"version": STATE_VERSION, **place, **known, **within}


def parse_state(state: Mapping[str, Any]) -> State:
    if state.get("version", STATE_VERSION) != STATE_VERSION:
        raise Error(f"the state is of version {state['version']!r:.20}, which a later release wrote")
    part, order = parse_part(state.get("part")), state.get("order", "")
    counts: list[Any] = [state.get("epoch"), state.get("position"), state.get("records", 0), state.get("selection", 0)]
    is_id = isinstance(order, str) and len(order) in (0, 32) and order.isascii()
    if not part or not is_id or not all(type(count) is int and 0 <= count < 1 << 63 for count in counts):
        raise Error(f"not the state of a Dataset: {state!r:.200}")
    return State(counts[0], part, counts[1], counts[2], order, counts[3])


class _Cell:
    def __init__(self, place: int) -> None:
        self._place = place

    def __get__(self, board: Board, owner: type) -> int:
        return int(board.cells[self._place])

    def __set__(self, board: Board, value: int) -> None:
        board.cells[self._place] = value


class Board:
    epoch = _Cell(0)  # of the next iteration
    is_fixed = _Cell(1)  # set_epoch has been called, so that does not advance
    has_workers = _Cell(2)  # the latest iteration was theirs
    _resumes, _name, _iterations = _Cell(3), _Cell(4), _Cell(5)
    _STATE, _ORDER = slice(6, 12), slice(12, 44)
    # For each of the latest iterations: its workers' seed, their number, its epoch, and a bit for each that has begun.
    _RECENT, _ROW = 8, 3 + 32

    def __init__(self, cells: torch.Tensor | None = None) -> None:
        size = self._ORDER.stop + self._RECENT * self._ROW
        self.cells = (torch.zeros(size, dtype=torch.int64, device="cpu") if cells is None else cells).share_memory_()
        self._name = secrets.randbits(63)

    def copy(self) -> Board:
        return Board(self.cells.clone())

    def __setstate__(self, members: dict[str, Any]) -> None:
        self.cells = members["cells"].share_memory_()  # already so in a worker, but not after deepcopy or pickle

    @property
    def resume(self) -> State | None:
        """The state that was loaded for the next iteration."""
        epoch, number, total, position, records, selection = self.cells[self._STATE].tolist()
        order = bytes(self.cells[self._ORDER].tolist()).rstrip(b"\0").decode()
        return State(epoch, Part(number, total), position, records, order, selection) if self._resumes else None

    @resume.setter
    def resume(self, state: State | None) -> None:
        if state:
            numbers = [state.epoch, *state.part, state.position, state.records, state.selection]
            self.cells[self._STATE] = self.cells.new_tensor(numbers)
            self.cells[self._ORDER] = self.cells.new_tensor(list(state.order.encode().ljust(32, b"\0")))
        self._resumes = state is not None

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        """Only one socket can have a name. Unlike multiprocessing's locks it can be copied, and dies with a worker."""
        with socket.socket(socket.AF_UNIX) as lock:
            while True:
                try:
                    lock.bind(f"\0decant-{self._name}")
                    break
                except OSError as error:
                    if error.errno != errno.EADDRINUSE:
                        raise
                    time.sleep(0.001)
            yield

    def advance(self, resumed: int | None) -> int:
        """The epoch of an iteration that begins now, which is that of any state that it resumes."""
        epoch = self.epoch if resumed is None else resumed
        if not self.is_fixed:
            self.epoch = epoch + 1
        return epoch

    def claim(self, worker: int, workers: int, seed: int, resumed: int | None) -> int:
        """The same for a worker. One may be yielding before another has begun, so the first claims the epoch for all.

        Persistent workers have one seed for every iteration, and each joins the oldest that it has not been in.
        """
        rows = self.cells[self._ORDER.stop :].view(self._RECENT, self._ROW)
        word, bit = 3 + worker // 32, 1 << worker % 32
        with self._locked():
            for number in range(max(self._iterations - self._RECENT, 0), self._iterations):
                row = rows[number % self._RECENT]
                if row[:2].tolist() == [seed, workers] and not int(row[word]) & bit:
                    break
            else:
                row = rows[self._iterations % self._RECENT].zero_()
                row[:3] = row.new_tensor([seed, workers, self.advance(resumed)])
                self._iterations += 1
            row[word] |= bit
            return int(row[2]) if resumed is None else resumed
