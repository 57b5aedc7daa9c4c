"""A decant command as a PyTorch dataset, divided among ranks and workers, and resumable."""

from __future__ import annotations

import contextlib
import itertools
import json
import operator
import os
import sys
import warnings
import weakref
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
import torch.distributed
from torch.utils.data import IterableDataset, get_worker_info

from . import _share
from ._board import Board, State, parse_state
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


# The options that decide how many records vread makes of an input
_SELECTION = ("start", "end", "pts-range", "index", "at", "fps", "chunk", "batch")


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


class _Progress:
    """Follows the records of one iteration. It outlives the iteration without keeping the command alive."""

    def __init__(self, start: State) -> None:
        self.state = start
        self.items: weakref.ref[_Items] | None = None
        self._replays = start.records
        self._latest = -1

    def current(self) -> State:
        """Only a record tells the order, so before the first this waits for one."""
        if not self.state.order and self.items and (items := self.items()):
            self.state = self.state._replace(order=items.peek_order())
        return self.state

    def admits(self, record: Record) -> bool:
        """Counts a record, and says whether it is new: one that came before the state was saved is not."""
        positions = json.loads(record.meta["position"])
        first, last = (int(positions[0]), int(positions[-1])) if _is_batch(record.meta) else (positions, positions)
        starts_input, self._latest = first > self._latest, last
        self.state = self.state._replace(order=record.meta.pop("order", ""))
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


class _Refusal(Iterator[Any]):
    """Raises when an item is asked for. A persistent worker passes that on, whereas an error from iter kills it."""

    def __init__(self, error: Error) -> None:
        self._message = str(error)

    def __next__(self) -> Any:
        raise Error(self._message)


class _Items(Iterator[Any]):
    """Not a generator, which after raising once would look as if it had ended."""

    def __init__(self, run: Run, progress: _Progress, meta: bool, transform: Callable[[Any], Any] | None) -> None:
        self._run, self._progress, self._meta, self._transform = run, progress, meta, transform
        self._ahead: list[Record] = []
        progress.items = weakref.ref(self)

    def peek_order(self) -> str:
        with contextlib.suppress(Error):  # which the run raises again when an item is asked for
            self._ahead = self._ahead or list(itertools.islice(self._run, 1))
        return self._ahead[0].meta.get("order", "") if self._ahead else ""

    def __next__(self) -> Any:
        ahead, self._ahead = self._ahead, []
        for record in itertools.chain(ahead, self._run):
            if "position" not in record.meta:
                raise Error("a record has no position: a Dataset runs vread, clipsample, imgcodec decode or shardcat")
            if self._progress.admits(record):
                key = record.meta["key"]
                item = {**record, "__key__": json.loads(key) if _is_batch(record.meta) else key}
                if self._meta:
                    item["__meta__"] = record.meta
                return self._transformed(item)
        raise StopIteration

    def _transformed(self, item: dict[str, Any]) -> Any:
        try:
            return self._transform(item) if self._transform else item
        except StopIteration as error:  # which would pass for the end of the epoch
            raise RuntimeError("the transform raised StopIteration") from error


class Dataset(IterableDataset[Any]):
    """The records of vread, clipsample, imgcodec decode or shardcat, as dicts of tensors with a "__key__".

    Each iteration, on each rank and in each DataLoader worker, runs the command with an --epoch, a --skip and a --part
    of its own. With --batch in the command, give DataLoader batch_size=None. Until set_epoch is called, each
    iteration takes the next epoch. `meta` adds each record's metadata as "__meta__"; `transform` maps each item.
    """

    def __init__(
        self, argv: Sequence[object], *, meta: bool = False, transform: Callable[[dict[str, Any]], Any] | None = None
    ) -> None:
        self._command, self._meta, self._transform = _share.Command(words_of(argv)), meta, transform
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
        self._board, self._owner = Board(), os.getpid()
        self._board.epoch = int(epoch)
        self._under_accelerate = False  # for a spawned worker that cannot ask, as is the next
        self._group: Part | None = None  # torch.distributed's
        self._worker_resume: State | None = None
        self._progress: _Progress | None = None
        _datasets.add(self)

    def set_epoch(self, epoch: int) -> None:
        """Chooses the order and the random draws of later iterations. Another epoch's loaded state is dropped."""
        if operator.index(epoch) < 0:
            raise ValueError(f"the epoch is {epoch}: expected a whole number from 0 up")
        board = self._own_board()
        board.epoch, board.is_fixed = epoch, True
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
        return (state or (self._progress.current() if self._progress else State(board.epoch, self._part()))).as_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next iteration, and only that, carry on from a state of the same part and order."""
        resume = parse_state(state)
        was_shuffled = self._command.tool == "shardcat" and self._command.value("shuffle") is not None
        if "version" not in state and was_shuffled and resume.position:
            warnings.warn(
                "this state is from decant 0.2, which shuffled samples in another order: "
                "until the end of its epoch, some will come again and some not at all",
                stacklevel=2,
            )
        if get_worker_info():
            self._worker_resume = resume
        else:
            board = self._own_board()
            board.resume = resume
            # StatefulDataLoader loads a state only as it starts to iterate, after the set_epoch that should follow it.
            if not board.is_fixed:
                board.epoch = resume.epoch

    def __iter__(self) -> Iterator[Any]:
        board, worker = self._own_board(), get_worker_info()
        board.has_workers = worker is not None
        workers = worker.num_workers if worker else 1
        try:
            self._progress = _Progress(self._take_start(board, workers))
            run = _TensorRun(self._argv(self._progress.state, workers))
            return _Items(run, self._progress, self._meta, self._transform)
        except Error as error:
            return _Refusal(error)

    def _take_start(self, board: Board, workers: int) -> State:
        part, resume, worker = self._part(), self._worker_resume or board.resume, get_worker_info()
        selection = zlib.crc32(json.dumps([self._command.value(name) for name in _SELECTION]).encode())
        if resume and not self._worker_resume and workers > 1:
            raise Error(f"one state cannot serve {workers} workers: load each one's own in that worker")
        if resume and resume.part != part:
            raise Error(
                f"the state is of part {resume.part}, and this is {part}: resume with as many ranks and workers"
            )
        if resume and resume.selection not in (0, selection):
            raise Error("the state lies within an input, and was saved with another choice of frames, or of --batch")
        self._worker_resume = board.resume = None
        resumed = resume.epoch if resume else None
        if worker:
            epoch = board.claim(worker.id, workers, (worker.seed - worker.id) % (1 << 63), resumed)
        else:
            epoch = board.advance(resumed)
        return (resume or State(epoch, part))._replace(selection=selection)

    def _argv(self, start: State, workers: int) -> list[str]:
        options: dict[str, object] = {"--epoch": start.epoch, "--skip": start.position, "--part": start.part}
        options["--order-id"] = start.order or "-"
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
        if get_worker_info() is None or _share.accelerate_processes() > 1:
            self._under_accelerate = _share.accelerate_processes() > 1
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            self._group = Part(torch.distributed.get_rank(), torch.distributed.get_world_size())
        elif get_worker_info() is None:
            self._group = None

    def _rank(self) -> Part:
        self._note_group()
        return self._group or _share.launched_part()

    def _part(self) -> Part:
        part, worker = self._given_part or self._rank(), get_worker_info()
        if self._under_accelerate and self._command.value("part") is None:
            raise Error(
                "Accelerate divides a prepared loader among the ranks by itself, so the command must say who does: "
                "give --part 0/1 if the loader is prepared (with dispatch_batches=False, or a transform that leaves "
                "only tensors), and --part auto if it is not"
            )
        return part.divided(worker.id, worker.num_workers) if worker else part

    def _own_board(self) -> Board:
        """Ranks that were forked or spawned with one dataset must not share its board, though their workers must."""
        if os.getpid() != self._owner and get_worker_info() is None:
            self._board, self._owner = self._board.copy(), os.getpid()
        return self._board

    def __getstate__(self) -> dict[str, Any]:
        self._own_board()
        self._note_group()
        return {**self.__dict__, "_progress": self._progress and _Progress(self._progress.current())}

    def __setstate__(self, members: dict[str, Any]) -> None:
        self.__dict__.update(members)
        _datasets.add(self)


def _before_fork() -> None:
    for dataset in _datasets:
        dataset._own_board()


_datasets: weakref.WeakSet[Dataset] = weakref.WeakSet()
os.register_at_fork(before=_before_fork)
