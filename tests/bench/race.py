"""Runs one job or gain: checks that everyone does the work, then times them in alternating rounds."""

import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import measure
import peers
from jobs import Gain, Job, values
from measure import CORES, Shares, Timing, Workers

Peer = Callable[..., int]
Items = list[tuple[Any, ...]]

QUICK_ITEMS = 8 * CORES  # a job with more has items so quick that a first call would distort a trial


class WrongOutput(Exception):
    pass


@dataclass
class Result:
    job: Job
    files: int
    ours: list[Timing] = field(default_factory=list)
    theirs: list[Timing] = field(default_factory=list)  # of the fastest peer, round by round
    peer: str = ""
    peer_peak: int = 0  # bytes in one worker; 0 for a command
    peak: int = 0  # bytes
    one_thread: float = 0  # seconds with -j 1
    shares: Shares | None = None


def median_wall(timings: list[Timing]) -> float:
    return statistics.median(timing.wall for timing in timings)


def check(found: int, expected: int) -> None:
    """Lossy audio may differ by its padding, which is under one part in a hundred."""
    if not expected or abs(found - expected) > expected // 100:
        raise WrongOutput(f"it gave {found} where {expected} were due")


def fastest_peer(job: Job, items: Items, workers: Workers) -> Peer | None:
    """Tries each installed peer on a few inputs."""
    few = items[: max(CORES, min(len(items) // 8, 1000 * CORES))]
    seconds = {}
    for peer in (peer for peer in job.peers if peers.is_installed(peer.__name__)):
        try:
            if len(items) > QUICK_ITEMS:
                workers.time(peer, few[:CORES])  # the first call loads code and tables
            cpu = workers.time(peer, few).cpu
            check(workers.total, job.each * (1 if job.shared else len(few)))
            seconds[peer] = cpu
        except Exception as error:  # whatever a peer raises costs only that peer
            print(f"bench: {job.name}: {peer.__name__} is left out: {error}".splitlines()[0], file=sys.stderr)
    return min(seconds, key=seconds.__getitem__) if seconds else None


def run_job(job: Job, rounds: int, workers: Workers) -> Result:
    files = sorted(map(str, Path(job.folder).iterdir()))
    passes = max(1, job.passes * max(1, CORES // 2))
    items: Items = [(file,) for file in files * passes]
    if job.shared:
        items = [(files[0], part, CORES) for part in range(CORES)]
    argv = job.command.split() + (job.inputs.split() or [job.folder]) * passes
    result = Result(job, len(files) * passes)

    subprocess.run(job.prepare, shell=True, check=True, stdout=subprocess.DEVNULL)
    check(measure.read_output(argv, job.count), job.each * result.files)  # this also fills the page cache
    peer = fastest_peer(job, items, workers)
    for _ in range(rounds):
        if peer:
            result.theirs.append(workers.time(peer, items))
            check(workers.total, job.each * result.files)
        result.ours.append(measure.time_command(argv, job.piped))
    if peer:
        result.peer = peer.__name__
        result.peer_peak = 0 if result.peer.startswith("ff") else workers.peak

    result.one_thread = measure.time_command([*argv, "-j", "1"], job.piped).wall
    result.peak = measure.peak_bytes(argv, job.piped)
    result.shares = measure.profile(argv, job.piped)
    return result


def run_gain(gain: Gain, rounds: int) -> tuple[list[Timing], list[Timing]]:
    """The timings of the plain command, and of the changed one."""
    plain, changed = gain.plain.split(), gain.changed.split()
    if gain.prepare:
        measure.time_command(gain.prepare.split())
    check(measure.read_output(changed, values), measure.read_output(plain, values))
    pairs = [[measure.time_command(argv, gain.piped) for argv in (plain, changed)] for _ in range(rounds)]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]
