"""A decant command as a PyTorch dataset, divided among ranks and workers, and resumable."""

from __future__ import annotations

import json
import operator
import os
import sys
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
import torch.distributed
from torch.utils.data import IterableDataset, get_worker_info

from . import _share
from ._format import NUMPY_TYPES, Entry, Error, Record
from ._memory import CAN_SHARE, LARGE, Pool, SharedBlock
from ._run import Run, words_of
from ._share import Part

__all__ = ["Dataset"]

_TORCH_TYPES = {
    **{name: dtype.name for name, dtype in NUMPY_TYPES.items()},
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
}


def _is_batch(meta: Mapping[str, str]) -> bool:
    return meta.get("position", "").startswith("[")  # a key could be a file's name that starts so


class _TensorRun(Run):
    """Gives tensors in place of arrays."""

    def __init__(self, argv: list[str]) -> None:
        # torch would copy a worker's batch into fresh shared memory, unless it finds it in such memory already.
        self._shares = (
            CAN_SHARE
            and get_worker_info() is not None
            and torch.multiprocessing.get_sharing_strategy() == "file_descriptor"
            and hasattr(torch.UntypedStorage, "_new_shared_fd_cpu")
        )
        self._shared_pool = Pool(SharedBlock)
        super().__init__(argv, limit_record=sys.maxsize, limit_header=1 << 32)  # the tool has limits of its own

    def close(self) -> None:
        self._shared_pool.clear()
        super().close()

    def _read_array(self, entry: Entry, meta: dict[str, str]) -> torch.Tensor:
        size, dtype = entry.end - entry.start, getattr(torch, _TORCH_TYPES[entry.dtype], None)
        if dtype is None:
            raise Error(f"{entry.name!r} is {entry.dtype}, which torch {torch.__version__} lacks")
        if self._shares and size >= LARGE and _is_batch(meta):
            block = self._shared_pool.take(size)
            self._need(block.memory[:size].data, repr(entry.name))
            fd = block.lend()
            try:
                storage = torch.UntypedStorage._new_shared_fd_cpu(fd, size)
            finally:
                os.close(fd)
            return torch.empty(0, dtype=dtype).set_(storage, 0, entry.shape)
        stored = self._read_stored(entry)
        if entry.dtype in NUMPY_TYPES:
            return torch.from_numpy(stored)
        return torch.from_numpy(stored.view(f"i{stored.itemsize}")).view(dtype)


class _State(NamedTuple):
    """Where an iteration stands: `records` records after the start of `position`."""

    epoch: int
    part: Part
    position: int = 0
    records: int = 0


def _parse_state(state: Mapping[str, Any]) -> _State:
    part = _share.parse_part(state.get("part"))
    counts: list[Any] = [state.get("epoch"), state.get("position"), state.get("records", 0)]
    if not part or not all(type(count) is int and 0 <= count < 1 << 63 for count in counts):
        raise Error(f"not the state of a Dataset: {state!r:.200}")
    return _State(counts[0], part, *counts[1:])


class _Board:
    """What a rank's dataset and the copies in its workers tell each other, through shared memory."""

    _EPOCH, _HAS_WORKERS, _RESUMES, _STATE = 0, 1, 2, slice(3, 8)

    def __init__(self) -> None:
        self._cells = torch.zeros(self._STATE.stop, dtype=torch.int64, device="cpu").share_memory_()

    def copy(self) -> _Board:
        board = _Board()
        board._cells.copy_(self._cells)
        return board

    def __setstate__(self, members: dict[str, Any]) -> None:
        self._cells = members["_cells"].share_memory_()  # already so in a worker, but not after deepcopy or pickle

    @property
    def epoch(self) -> int:
        return int(self._cells[self._EPOCH])

    @epoch.setter
    def epoch(self, epoch: int) -> None:
        self._cells[self._EPOCH] = epoch

    @property
    def has_workers(self) -> bool:
        """Whether the latest iteration was theirs."""
        return bool(self._cells[self._HAS_WORKERS])

    @has_workers.setter
    def has_workers(self, value: bool) -> None:
        self._cells[self._HAS_WORKERS] = value

    @property
    def resume(self) -> _State | None:
        """The state that was loaded for the next iteration."""
        epoch, number, total, position, records = self._cells[self._STATE].tolist()
        return _State(epoch, Part(number, total), position, records) if self._cells[self._RESUMES] else None

    @resume.setter
    def resume(self, state: _State | None) -> None:
        if state:
            self._cells[self._STATE] = self._cells.new_tensor([state.epoch, *state.part, state.position, state.records])
        self._cells[self._RESUMES] = state is not None


class _Progress:
    """Follows the records of one iteration. It outlives the iteration without keeping the command alive."""

    def __init__(self, start: _State) -> None:
        self.state = start
        self._replays = start.records
        self._latest = -1

    def admits(self, record: Record) -> bool:
        """Counts a record, and says whether it is new: one that came before the state was saved is not."""
        positions = json.loads(record.meta["position"])
        first, last = (int(positions[0]), int(positions[-1])) if _is_batch(record.meta) else (positions, positions)
        starts_input, self._latest = first > self._latest, last
        if self._replays:
            self._replays -= 1
            return False
        # vread may have more records to come from its latest input, and --skip can only find an input's start.
        if ("video" not in record and "audio" not in record) or "video:frames" in record.meta:
            self.state = self.state._replace(position=last + 1, records=0)
        elif starts_input:
            self.state = self.state._replace(position=first, records=1)
        else:
            self.state = self.state._replace(records=self.state.records + 1)
        return True


class _Refusal(Iterator[dict[str, Any]]):
    """Raises when an item is asked for. A persistent worker passes that on, whereas an error from iter kills it."""

    def __init__(self, error: Error) -> None:
        self._message = str(error)

    def __next__(self) -> dict[str, Any]:
        raise Error(self._message)


class _Items(Iterator[dict[str, Any]]):
    """Not a generator, which after raising once would look as if it had ended."""

    def __init__(self, run: Run, progress: _Progress) -> None:
        self._run, self._progress = run, progress

    def __next__(self) -> dict[str, Any]:
        for record in self._run:
            if "position" not in record.meta:
                raise Error("a record has no position: a Dataset runs vread, clipsample, imgcodec decode or shardcat")
            if self._progress.admits(record):
                key = record.meta["key"]
                return {**record, "__key__": json.loads(key) if _is_batch(record.meta) else key}
        raise StopIteration


class Dataset(IterableDataset[dict[str, Any]]):
    """The records of vread, clipsample, imgcodec decode or shardcat, as dicts of tensors with a "__key__".

    Each iteration, on each rank and in each DataLoader worker, runs the command with an --epoch, a --skip and a --part
    of its own. With --batch in the command, give DataLoader batch_size=None.
    """

    def __init__(self, argv: Sequence[object]) -> None:
        self._command = _share.Command(words_of(argv))
        if self._command.value("skip") is not None:
            raise Error("a Dataset gives --skip itself: resume with load_state_dict")
        if self._command.value("shuffle") is not None and self._command.value("seed") is None:
            raise Error("--shuffle needs --seed in a Dataset, so that all ranks and workers agree on the order")
        part, epoch = self._command.value("part"), self._command.value("epoch") or "0"
        self._given_part = _share.parse_part(part)
        if part not in (None, "auto") and not self._given_part:
            raise Error(f"--part {part}: expected auto, or I/N with I from 0 to N-1")
        if not epoch.isdecimal():
            raise Error(f"--epoch {epoch}: expected a whole number from 0 up")
        self._board, self._owner = _Board(), os.getpid()
        self._board.epoch = int(epoch)
        self._epoch_is_set = False
        self._group: Part | None = None  # torch.distributed's, for a spawned worker that cannot ask
        self._worker_resume: _State | None = None
        self._progress: _Progress | None = None
        _datasets.add(self)

    def set_epoch(self, epoch: int) -> None:
        """Chooses the order and the random draws of later iterations. Another epoch's loaded state is dropped."""
        if operator.index(epoch) < 0:
            raise ValueError(f"the epoch is {epoch}: expected a whole number from 0 up")
        board = self._own_board()
        board.epoch, self._epoch_is_set = epoch, True
        if (resume := board.resume) and resume.epoch != epoch:
            board.resume = None
        if self._progress and self._progress.state.epoch != epoch:
            self._progress = None
        if self._worker_resume and self._worker_resume.epoch != epoch:
            self._worker_resume = None

    def state_dict(self) -> dict[str, Any]:
        """How far this copy has come, as JSON data. With workers, each has its own and the parent has none."""
        board, in_worker = self._own_board(), get_worker_info() is not None
        state = self._worker_resume or board.resume
        if not state and board.has_workers and not in_worker:
            raise Error("only the workers know their state: ask theirs, as torchdata's StatefulDataLoader does")
        state = state or (self._progress.state if self._progress else _State(board.epoch, self._part()))
        more = {"records": state.records} if state.records else {}
        return {"epoch": state.epoch, "part": str(state.part), "position": state.position, **more}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next iteration, and only that, carry on from a state of the same part."""
        resume = _parse_state(state)
        if get_worker_info():
            self._worker_resume = resume
        else:
            board = self._own_board()
            board.resume = resume
            # StatefulDataLoader loads a state only as it starts to iterate, after the set_epoch that should follow it.
            if not self._epoch_is_set:
                board.epoch = resume.epoch

    def __iter__(self) -> Iterator[dict[str, Any]]:
        board, worker = self._own_board(), get_worker_info()
        board.has_workers = worker is not None
        workers = worker.num_workers if worker else 1
        try:
            self._progress = _Progress(self._take_start(board, workers))
            return _Items(_TensorRun(self._argv(self._progress.state, workers)), self._progress)
        except Error as error:
            return _Refusal(error)

    def _take_start(self, board: _Board, workers: int) -> _State:
        part, resume = self._part(), self._worker_resume or board.resume
        if resume and not self._worker_resume and workers > 1:
            raise Error(f"one state cannot serve {workers} workers: load each one's own in that worker")
        if resume and resume.part != part:
            raise Error(
                f"the state is of part {resume.part}, and this is {part}: resume with as many ranks and workers"
            )
        self._worker_resume = board.resume = None
        return resume or _State(board.epoch, part)

    def _argv(self, start: _State, workers: int) -> list[str]:
        options: dict[str, object] = {"--epoch": start.epoch, "--skip": start.position, "--part": start.part}
        # Ranks that no launcher describes are taken to be one to a GPU, or without GPUs all on this machine.
        world = self._rank().total
        ranks = _share.launched_neighbours() or (
            world if world == 1 else min(world, torch.cuda.device_count() or world)
        )
        if self._command.value("jobs", "j") is None:
            options["-j"] = _share.jobs_for(ranks, workers)
        if self._command.value("memory") is None:
            options["--memory"] = _share.memory_for(ranks, workers)
        return self._command.adding(options)

    def _note_group(self) -> None:
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            self._group = Part(torch.distributed.get_rank(), torch.distributed.get_world_size())
        elif get_worker_info() is None:
            self._group = None

    def _rank(self) -> Part:
        self._note_group()
        return self._group or _share.launched_part()

    def _part(self) -> Part:
        part, worker = self._given_part or self._rank(), get_worker_info()
        return part.divided(worker.id, worker.num_workers) if worker else part

    def _own_board(self) -> _Board:
        """Ranks that were forked or spawned with one dataset must not share its board, though their workers must."""
        if os.getpid() != self._owner and get_worker_info() is None:
            self._board, self._owner = self._board.copy(), os.getpid()
        return self._board

    def __getstate__(self) -> dict[str, Any]:
        self._own_board()
        self._note_group()
        return self.__dict__

    def __setstate__(self, members: dict[str, Any]) -> None:
        self.__dict__.update(members)
        _datasets.add(self)


def _before_fork() -> None:
    for dataset in _datasets:
        dataset._own_board()


_datasets: weakref.WeakSet[Dataset] = weakref.WeakSet()
os.register_at_fork(before=_before_fork)
