"""What a rank's dataset and the copies in its workers tell each other, through shared memory."""

from __future__ import annotations

import contextlib
import errno
import secrets
import socket
import time
from collections.abc import Iterator
from typing import Any

import torch

from ._share import Part
from ._state import State

_ORDER_CELLS = 32
_STATE_CELLS = 7 + _ORDER_CELLS


def _store_order(cells: torch.Tensor, order: str) -> None:
    cells[:] = cells.new_tensor(list(order.encode().ljust(_ORDER_CELLS, b"\0")))


def _load_order(cells: torch.Tensor) -> str:
    """One that is half written is not known yet."""
    order = bytes(cells.tolist())
    return "" if 0 in order else order.decode()


def _store(cells: torch.Tensor, state: State) -> None:
    numbers = [state.epoch, *state.part, state.position, state.records, state.selection, state.even]
    cells[:-_ORDER_CELLS] = cells.new_tensor(numbers)
    _store_order(cells[-_ORDER_CELLS:], state.order)


def _load(cells: torch.Tensor) -> State:
    epoch, number, total, position, records, selection, even = cells[:-_ORDER_CELLS].tolist()
    order = _load_order(cells[-_ORDER_CELLS:])
    return State(epoch, Part(number, total), position, records, order, selection, bool(even))


class _Cell:
    def __init__(self, place: int) -> None:
        self._place = place

    def __get__(self, board: Board, owner: type) -> int:
        return int(board.cells[self._place])

    def __set__(self, board: Board, value: int) -> None:
        board.cells[self._place] = value


class _Slot:
    """A state, or None."""

    def __init__(self, place: int) -> None:
        self._flag, self._cells = place, slice(place + 1, place + 1 + _STATE_CELLS)

    def __get__(self, board: Board, owner: type) -> State | None:
        return _load(board.cells[self._cells]) if board.cells[self._flag] else None

    def __set__(self, board: Board, state: State | None) -> None:
        if state:
            _store(board.cells[self._cells], state)
        board.cells[self._flag] = state is not None


class Board:
    epoch = _Cell(0)  # of the next iteration
    is_fixed = _Cell(1)  # set_epoch has been called, so that does not advance
    has_workers = _Cell(2)  # the latest iteration was theirs
    _name, _iterations = _Cell(3), _Cell(4)
    resume = _Slot(5)  # the state that was loaded for the next iteration
    latest = _Slot(6 + _STATE_CELLS)  # where the latest began
    _ROWS = 7 + 2 * _STATE_CELLS
    # For each of the latest iterations: its workers' seed, their number, a bit for each that has begun, and its start.
    _RECENT, _ROW = 8, 2 + 32 + _STATE_CELLS

    def __init__(self, cells: torch.Tensor | None = None) -> None:
        size = self._ROWS + self._RECENT * self._ROW
        self.cells = (torch.zeros(size, dtype=torch.int64, device="cpu") if cells is None else cells).share_memory_()
        self._name = secrets.randbits(63)

    def copy(self) -> Board:
        return Board(self.cells.clone())

    def __setstate__(self, members: dict[str, Any]) -> None:
        self.cells = members["cells"].share_memory_()  # already so in a worker, but not after deepcopy or pickle

    def note_order(self, order: str) -> None:
        """Of the latest iteration, once a record has told it."""
        _store_order(self.cells[self._ROWS - _ORDER_CELLS : self._ROWS], order)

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

    def begin(self, resume: State | None, fresh: State) -> State:
        """The start of an iteration that begins now: the state that it resumes, or `fresh` in the next epoch."""
        start = resume or fresh._replace(epoch=self.epoch)
        if not self.is_fixed:
            self.epoch = start.epoch + 1
        self.latest, self.resume = start, None
        return start

    def claim(self, worker: int, workers: int, seed: int, resume: State | None, fresh: State) -> State:
        """The same for a worker. One may be yielding before another has begun, so the first begins it for all.

        Persistent workers have one seed for every iteration, and each joins the oldest that it has not been in.
        """
        rows = self.cells[self._ROWS :].view(self._RECENT, self._ROW)
        word, bit = 2 + worker // 32, 1 << worker % 32
        with self._locked():
            for number in range(max(self._iterations - self._RECENT, 0), self._iterations):
                row = rows[number % self._RECENT]
                if row[:2].tolist() == [seed, workers] and not int(row[word]) & bit:
                    break
            else:
                row = rows[self._iterations % self._RECENT].zero_()
                row[:2] = row.new_tensor([seed, workers])
                _store(row[-_STATE_CELLS:], self.begin(resume, fresh))
                self._iterations += 1
            row[word] |= bit
            return _load(row[-_STATE_CELLS:])
