"""One process's share of a job: which inputs it takes, and how much of the machine."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path, PurePath
from typing import NamedTuple

from ._format import Error

_DEFAULT_MEMORY = 1 << 30  # the tools' own
_TOOLS = ("vread", "clipsample", "imgcodec", "shardcat")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
_LAUNCHERS = (("RANK", "WORLD_SIZE"), ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"), ("PMI_RANK", "PMI_SIZE"))


class Part(NamedTuple):
    number: int
    total: int

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    def divided(self, worker: int, workers: int) -> Part:
        """Together the workers take exactly this part's inputs, so ranks need not have equally many."""
        return Part(self.number + worker * self.total, self.total * workers)


def parse_part(text: object) -> Part | None:
    found = re.fullmatch(r"([0-9]{1,18})/([0-9]{1,18})", text) if isinstance(text, str) else None
    return Part(int(found[1]), int(found[2])) if found and int(found[1]) < int(found[2]) else None


def _variable(name: str, least: int) -> int:
    text = os.environ.get(name)
    if text is None or not re.fullmatch("[0-9]{1,18}", text) or int(text) < least:
        raise Error(f"{name} is {'not set' if text is None else repr(text)}: expected a whole number from {least} up")
    return int(text)


def _part_in(number_name: str, total_name: str) -> Part:
    part = Part(_variable(number_name, 0), _variable(total_name, 1))
    if part.number >= part.total:
        raise Error(f"{number_name} is {part.number}, which is not below {total_name}, {part.total}")
    return part


def _is_interactive_shell() -> bool:
    """Of srun --pty. The tasks of an srun that is typed there inherit the variable, but not the terminal."""
    if "SLURM_PTY_PORT" not in os.environ:
        return False
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def _under_srun() -> bool:
    """A batch script is one process whatever its SLURM_NTASKS, so only a step's count is believed."""
    if "SLURM_STEP_NUM_TASKS" not in os.environ or _is_interactive_shell():
        return False
    return _variable("SLURM_STEP_NUM_TASKS", 1) > 1


def launched_part() -> Part:
    """As --part auto, except that a job array's task is a whole job: such arrays sweep settings."""
    for number, total in _LAUNCHERS:
        if number in os.environ:
            return _part_in(number, total)
    return _part_in("SLURM_PROCID", "SLURM_STEP_NUM_TASKS") if _under_srun() else Part(0, 1)


def accelerate_processes() -> int:
    """Many libraries import Accelerate. Only its state, which it keeps nowhere public, shows that it is running."""
    state = getattr(sys.modules.get("accelerate.state"), "PartialState", None)
    return int(getattr(state, "_shared_state", {}).get("num_processes", 1))


def _tasks_on_node() -> int | None:
    """From a list such as 4(x2),3."""
    node = _variable("SLURM_NODEID", 0) if "SLURM_NODEID" in os.environ else 0
    for tasks, nodes in re.findall(r"([1-9][0-9]*)(?:\(x([0-9]+)\))?", os.environ.get("SLURM_STEP_TASKS_PER_NODE", "")):
        node -= int(nodes or 1)
        if node < 0:
            return int(tasks)
    return None


def launched_neighbours() -> int | None:
    """The ranks on this machine, this one included, if the launcher says."""
    for name in ("LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"):
        if name in os.environ:
            return _variable(name, 1)
    return _tasks_on_node() if _under_srun() else None


def _divide_up(total: int, shares: int) -> int:
    return -(-total // shares)


def _words_in(*paths: PurePath) -> list[str]:
    try:
        return [word for path in paths for word in Path(path).read_text(encoding="utf-8").split()]
    except (OSError, ValueError):
        return []


def _cpus_allowed(groups: str = "/proc/self/cgroup", root: str = "/sys/fs/cgroup") -> int:
    """The affinity, and the tightest quota from this process's control group up."""
    cpus = len(os.sched_getaffinity(0))
    for controllers, path in re.findall(r"\b[0-9]+:(\S*?):/(\S*)", " ".join(_words_in(PurePath(groups)))):
        if controllers and "cpu" not in controllers.split(","):
            continue
        top, names = ("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]) if controllers else ("", ["cpu.max"])
        for group in (PurePath(path), *PurePath(path).parents):
            numbers = _words_in(*(PurePath(root, top, group, name) for name in names))
            if len(numbers) == 2 and all(number.isdecimal() and int(number) for number in numbers):
                cpus = min(cpus, _divide_up(int(numbers[0]), int(numbers[1])))
    return cpus


def jobs_for(ranks: int, workers: int) -> int:
    """Rounds up, since a spare thread costs less than an idle core."""
    allowed = everyones = _cpus_allowed()
    if "SLURM_CPUS_ON_NODE" in os.environ and _under_srun():  # which may have bound this rank to its share already
        everyones = _variable("SLURM_CPUS_ON_NODE", 1)
    return _divide_up(min(allowed, _divide_up(everyones, ranks)), workers)


def memory_for(ranks: int, workers: int) -> int:
    return _divide_up(_DEFAULT_MEMORY, ranks * workers)


class Command:
    """A tool's command line, to which options can be added that override its own."""

    def __init__(self, words: list[str]) -> None:
        # Behind a wrapper such as `nice -n 5` or `srun --mpi=none --`, the options start after the tool's name.
        tools = [at for at, word in enumerate(words) if os.path.basename(word) in _TOOLS]
        start = tools[0] if tools else 0
        is_script = not tools and words[1:2] == ["-c"] and os.path.basename(words[0]) in _SHELLS
        if is_script and not re.search(r"\$\{?[@*1-9]", "".join(words[2:3])):
            raise Error('a Dataset adds options such as --part, so a shell script must pass "$@" on to the tool')
        end = words.index("--", start) if "--" in words[start:] else len(words)
        self.tool = os.path.basename(words[start])
        self._before, self._options, self._after = words[:start], words[start:end], words[end:]

    def value(self, name: str, letter: str = "") -> str | None:
        """What the command gives an option, the last time that it does."""
        spellings = f"--{name}(?:=|$)" + (f"|-[q0]*{letter}" if letter else "")
        value = None
        for word, following in zip(self._options, [*self._options[1:], ""]):
            if found := re.match(spellings, word):
                value = word[found.end() :] or following
        return value

    def has(self, name: str) -> bool:
        return self.value(name) is not None

    def count(self, name: str) -> int:
        """1 if the option is not given, or is given a value that the tool will refuse."""
        value = self.value(name) or ""
        return max(int(value), 1) if value.isdecimal() else 1

    def may_name_index(self) -> bool:
        """Only the tool can tell, since the word may be an option's value."""
        words = [*self._options, *self._after]
        return self.tool == "shardcat" and any(re.search(r"\.json($|[?#])", word, re.IGNORECASE) for word in words)

    def shuffles_whole_files(self) -> bool:
        gives_one_each = self.tool in ("imgcodec", "clipsample") or self.value("chunk") == "all"
        return gives_one_each and self.has("shuffle")

    def adding(self, options: dict[str, object], *flags: str) -> list[str]:
        added = [word for name, value in options.items() for word in (name, str(value))]
        return [*self._before, *self._options, *flags, *added, *self._after]
