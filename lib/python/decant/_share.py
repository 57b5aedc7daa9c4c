"""One process's share of a job: which inputs it takes, and how much of the machine."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from ._format import Error

_DEFAULT_MEMORY = 1 << 30  # the tools' own
_TOOLS = ("vread", "clipsample", "imgcodec", "shardcat")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")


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


def _under_srun() -> bool:
    """A batch script is one process whatever its SLURM_NTASKS, so only a step's count is believed."""
    return "SLURM_STEP_NUM_TASKS" in os.environ and _variable("SLURM_STEP_NUM_TASKS", 1) > 1


def launched_part() -> Part:
    """As --part auto, except that a job array's task is a whole job: such arrays sweep settings."""
    if "RANK" in os.environ:
        return _part_in("RANK", "WORLD_SIZE")
    return _part_in("SLURM_PROCID", "SLURM_STEP_NUM_TASKS") if _under_srun() else Part(0, 1)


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
    if "LOCAL_WORLD_SIZE" in os.environ:
        return _variable("LOCAL_WORLD_SIZE", 1)
    return _tasks_on_node() if _under_srun() else None


def _divide_up(total: int, shares: int) -> int:
    return -(-total // shares)


def _cpus_allowed() -> int:
    cpus = len(os.sched_getaffinity(0))
    try:
        with open("/sys/fs/cgroup/cpu.max", encoding="ascii") as file:
            quota, period = map(int, file.read().split())
    except (OSError, ValueError):  # no container, or no quota
        return cpus
    return min(cpus, _divide_up(quota, period))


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
        self._before, self._options, self._after = words[:start], words[start:end], words[end:]

    def value(self, name: str, letter: str = "") -> str | None:
        """What the command gives an option, the last time that it does."""
        spellings = f"--{name}(?:=|$)" + (f"|-[q0]*{letter}" if letter else "")
        value = None
        for word, following in zip(self._options, [*self._options[1:], ""]):
            if found := re.match(spellings, word):
                value = word[found.end() :] or following
        return value

    def adding(self, options: dict[str, object]) -> list[str]:
        added = [word for name, value in options.items() for word in (name, str(value))]
        return [*self._before, *self._options, *added, *self._after]
