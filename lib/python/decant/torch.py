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
from ._board import Board
from ._format import NUMPY_TYPES, Entry, Error, Record
from ._memory import CAN_SHARE, LARGE, Pool, SharedBlock
from ._run import Run, description, words_of
from ._share import Part
from ._state import WHOLE, Layout, State, parse_state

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


def _own_share(part: Part) -> Part:
    worker = get_worker_info()
    return part.divided(worker.id, worker.num_workers) if worker else part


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

    def __init__(self, start: State, layout: Layout, board: Board) -> None:
        self.state, self._layout, self._board = start, layout, board
        self.items: weakref.ref[_Items] | None = None
        self._replays = start.records
        self._latest = -1

    def current(self) -> State:
        """Only a record tells the order, so before the first this waits for one."""
        if not self.state.order and self.items and (items := self.items()):
            self.state = self.state._replace(order=items.peek_order())
            self._board.note_order(self.state.order)
        return self.state

    def frozen(self) -> _Progress:
        return _Progress(self.current(), self._layout, self._board)

    def admits(self, record: Record) -> bool:
        """Counts a record, and says whether it is new: one that came before the state was saved is not."""
        order = record.meta.pop("order", "")
        if order != self.state.order:
            self.state = self.state._replace(order=order)
            self._board.note_order(order)
        if self.state.even:
            self.state = self.state.after(1, self._layout)
            return True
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

    Through an index, or with a --shuffle of files that each give one record, it adds --even: every rank then takes as
    many steps, the dataset has a length, and a state resumes on any number of ranks and workers.
    """

    def __init__(
        self, argv: Sequence[object], *, meta: bool = False, transform: Callable[[dict[str, Any]], Any] | None = None
    ) -> None:
        self._command, self._meta, self._transform = _share.Command(words_of(argv)), meta, transform
        if self._command.has("skip"):
            raise Error("a Dataset gives --skip itself: resume with load_state_dict")
        if self._command.has("steps"):
            raise Error("a Dataset gives --steps itself, to each of its workers")
        if self._command.has("shuffle") and not self._command.has("seed"):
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
        self._descriptions: dict[tuple[Part, bool], dict[str, Any]] = {}
        _datasets.add(self)

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        """The items that this rank gives in a whole epoch."""
        if self._command.has("repeat") or not self._is_even():
            raise TypeError("a Dataset has a length only under --even, and without --repeat")
        return int(self._describe(self._rank_part(), even=True)["steps"])

    def set_epoch(self, epoch: int) -> None:
        """Chooses the order and the random draws of later iterations. Another epoch's loaded state is dropped."""
        if operator.index(epoch) < 0:
            raise ValueError(f"the epoch is {epoch}: expected a whole number from 0 up")
        board = self._own_board()
        board.epoch, board.is_fixed = epoch, True
        if (resume := board.resume) and resume.epoch != epoch:
            board.resume = None
        if (latest := board.latest) and latest.epoch != epoch:
            board.latest = None
        if self._progress and self._progress.state.epoch != epoch:
            self._progress = None
        if self._worker_resume and self._worker_resume.epoch != epoch:
            self._worker_resume = None

    def state_dict(self, items: int | None = None) -> dict[str, Any]:
        """How far this copy has come, as JSON data. With workers, each has its own and the parent has none.

        Under --even, `items` asks instead for the state after this rank has taken that many of its latest iteration.
        That is the same on every rank, is known to the parent of workers, and loads on any number of either.
        """
        if items is not None:
            return self._state_after(operator.index(items)).as_dict()
        board, in_worker = self._own_board(), get_worker_info() is not None
        state = self._worker_resume or board.resume
        if not state and board.has_workers and not in_worker:
            raise Error(
                "only the workers know their state: ask theirs, as torchdata's StatefulDataLoader does; "
                "or under --even, say how many items were taken, as in state_dict(100)"
            )
        return (state or (self._progress.current() if self._progress else self._fresh(board.epoch))).as_dict()

    def _state_after(self, items: int) -> State:
        if items < 0:
            raise ValueError(f"{items} items: expected a whole number from 0 up")
        board = self._own_board()
        start = board.resume or board.latest or self._fresh(board.epoch)
        if not start.even:
            raise Error("only under --even does a number of items tell the position")
        if start.part != WHOLE:
            raise Error("each worker resumed a state of its own, so only they know the position")
        order = start.order or self._describe(self._rank_part(), even=True)["order"]
        return self._fitted(start)._replace(order=order).after(items, self._layout())

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next iteration, and only that, carry on from a state of the same order."""
        resume = parse_state(state)
        was_shuffled = self._command.tool == "shardcat" and self._command.has("shuffle")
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
            start = self._take_start(board, workers)
            self._warn_of_steps(start)
            self._progress = _Progress(start, self._layout(), board)
            return _Items(_TensorRun(self._argv(start, workers)), self._progress, self._meta, self._transform)
        except Error as error:
            return _Refusal(error)

    def _describe(self, part: Part, *, even: bool) -> dict[str, Any]:
        if (part, even) not in self._descriptions:
            flags = ["--describe", "--even"] if even else ["--describe"]
            self._descriptions[part, even] = description(self._command.adding({"--part": part}, *flags))
        return self._descriptions[part, even]

    def _is_even(self) -> bool:
        command = self._command
        if command.has("even") or command.shuffles_whole_files():
            return True
        return command.may_name_index() and bool(self._describe(WHOLE, even=False)["can_be_even"])

    def _layout(self) -> Layout:
        return Layout(self._rank_part().total, self._command.count("batch"), self._command.count("copies"))

    def _selection(self) -> int:
        return zlib.crc32(json.dumps([self._command.value(name) for name in _SELECTION]).encode())

    def _fresh(self, epoch: int) -> State:
        return State(epoch, WHOLE, even=True) if self._is_even() else State(epoch, self._part())

    def _fitted(self, state: State) -> State:
        """Steps mean nothing in another layout, so the few that a state may have beyond its position come again."""
        return state if state.selection == self._layout().digest() else state._replace(records=0)

    def _check_resume(self, resume: State, workers: int) -> None:
        """A state from before --even was added resumes as it was saved, without that."""
        if resume.even and not self._is_even():
            raise Error("the state was saved under --even, which this command does not have")
        if not resume.even and self._command.has("even"):
            raise Error("the state was saved without --even, so its position means something else")
        if resume.even and resume.part == WHOLE:
            return
        part = _own_share(WHOLE) if resume.even else self._part()
        if not self._worker_resume and workers > 1:
            raise Error(f"one state cannot serve {workers} workers: load each one's own in that worker")
        if resume.part != part:
            raise Error(
                f"the state is of part {resume.part}, and this is {part}: resume with as many ranks and workers"
            )
        if resume.even and resume.selection != self._layout().digest():
            raise Error("a worker's state needs the same ranks, --batch and --copies; state_dict(items) does not")
        if not resume.even and resume.selection not in (0, self._selection()):
            raise Error("the state lies within an input, and was saved with another choice of frames, or of --batch")

    def _take_start(self, board: Board, workers: int) -> State:
        part, own, worker = self._part(), self._worker_resume, get_worker_info()
        resume, fresh = own or board.resume, self._fresh(0)
        if resume:
            self._check_resume(resume, workers)
        self._worker_resume = None
        if worker:
            start = board.claim(worker.id, workers, (worker.seed - worker.id) % (1 << 63), resume, fresh)
        else:
            start = board.begin(resume, fresh)
        start = own or start
        if not start.even:
            return start._replace(part=part, selection=self._selection())
        if start.part != WHOLE:
            return start
        share, start = _own_share(WHOLE), self._fitted(start)
        return start._replace(part=share, records=start.records + share.number, selection=self._layout().digest())

    def _warn_of_steps(self, start: State) -> None:
        command, is_first = self._command, _own_share(WHOLE).number == 0
        shuffles_shards = command.tool == "shardcat" and command.has("shuffle") and not command.has("repeat")
        if shuffles_shards and not start.even and self._rank_part().total > 1 and is_first:
            warnings.warn(
                "ranks divide these shards, not their samples, so they may take different numbers of steps and hang: "
                "name an index (shardcat index makes one), or give --repeat",
                stacklevel=3,
            )

    def _argv(self, start: State, workers: int) -> list[str]:
        options: dict[str, object] = {"--epoch": start.epoch, "--skip": start.position}
        options["--part"] = self._rank_part() if start.even else start.part
        if start.even and (start.records or workers > 1):
            options["--steps"] = f"{start.records}/{workers}"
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
        return self._command.adding(options, *(["--even"] if start.even else []))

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
        return _own_share(self._rank_part())

    def _rank_part(self) -> Part:
        part = self._given_part or self._rank()
        if self._under_accelerate and self._command.value("part") is None:
            raise Error(
                "Accelerate divides a prepared loader among the ranks by itself, so the command must say who does: "
                "give --part 0/1 if the loader is prepared (with dispatch_batches=False, or a transform that leaves "
                "only tensors), and --part auto if it is not"
            )
        return part

    def _own_board(self) -> Board:
        """Ranks that were forked or spawned with one dataset must not share its board, though their workers must."""
        if os.getpid() != self._owner and get_worker_info() is None:
            self._board, self._owner = self._board.copy(), os.getpid()
        return self._board

    def __getstate__(self) -> dict[str, Any]:
        self._own_board()
        self._note_group()
        return {**self.__dict__, "_progress": self._progress and self._progress.frozen()}

    def __setstate__(self, members: dict[str, Any]) -> None:
        self.__dict__.update(members)
        _datasets.add(self)


def _before_fork() -> None:
    for dataset in _datasets:
        dataset._own_board()


_datasets: weakref.WeakSet[Dataset] = weakref.WeakSet()
os.register_at_fork(before=_before_fork)
