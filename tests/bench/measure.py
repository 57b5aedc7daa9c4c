"""Time, memory and profile of a command, and of a function in warm workers."""

import fcntl
import multiprocessing
import os
import re
import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

CORES = len(os.sched_getaffinity(0))
MIB = 1 << 20
CODECS = re.compile(r"lib(avcodec|x264|dav1d|vpx|jpeg|png16|deflate|isal|z)\.so")


class Timing(NamedTuple):
    wall: float  # seconds
    cpu: float  # seconds, in user and kernel mode, of all threads


class Shares(NamedTuple):
    """Percentages of CPU time."""

    outside: float  # of the codec library, the kernel included
    kernel: float | None  # None where perf may not see it


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def read_output(argv: Sequence[str], read: Callable[[IO[bytes]], int]) -> int:
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as process:
        assert process.stdout
        result = read(process.stdout)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, argv[0])
    return result


def count_bytes(pipe: IO[bytes]) -> int:
    """The pipe gets the size that decant would give it, whoever writes to it."""
    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, MIB)
    block, total = [bytearray(MIB)], 0
    while got := os.readv(pipe.fileno(), block):
        total += got
    return total


def drain(argv: Sequence[str]) -> int:
    return read_output(argv, count_bytes)


def time_command(argv: Sequence[str], piped: bool = False) -> Timing:
    wall, cpu = time.perf_counter(), cpu_seconds()
    if piped:
        drain(argv)
    else:
        subprocess.run(argv, stdout=subprocess.DEVNULL, check=True)
    return Timing(time.perf_counter() - wall, cpu_seconds() - cpu)


def peak_bytes(argv: Sequence[str], piped: bool) -> int:
    """Through time(1), since the peak of a child of this process would count this process's pages."""
    with tempfile.NamedTemporaryFile("r") as kibibytes:
        time_command(["/usr/bin/time", "-f", "%M", "-o", kibibytes.name, *argv], piped)
        return int(kibibytes.read()) * 1024


def profile(argv: Sequence[str], piped: bool) -> Shares | None:
    """None where perf is absent or not permitted."""
    if not shutil.which("perf"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        data = f"{folder}/perf.data"
        try:
            time_command(["perf", "record", "-qBN", "--no-bpf-event", "-e", "cpu-clock", "-o", data, *argv], piped)
            report = subprocess.check_output(["perf", "report", "-i", data, "--stdio", "--sort", "dso"], text=True)
        except subprocess.CalledProcessError:
            return None
    shares = [(float(share), name) for share, name in re.findall(r"^ +([\d.]+)% +(\S+)", report, re.MULTILINE)]
    if not shares:
        return None
    kernel = sum(share for share, name in shares if name.startswith("[kernel"))
    outside = sum(share for share, name in shares if not CODECS.match(name))
    return Shares(outside, None if "cpu-clock:u" in report else kernel)


def work_through(function: Callable[..., int], items: Sequence[tuple[Any, ...]]) -> tuple[int, float, int]:
    """In a worker: the sum of the results, the CPU seconds, and the worker's peak in bytes."""
    Path("/proc/self/clear_refs").write_text("5")
    start = cpu_seconds()
    total = sum(function(*item) for item in items)
    spent = cpu_seconds() - start
    return total, spent, int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


class Workers:
    """A process for each core, forked once the peers are imported, as a DataLoader's are."""

    def __init__(self) -> None:
        self.pool = self.start()
        self.total = 0  # of the results of the latest run
        self.peak = 0  # bytes, in the largest worker of the latest run

    @staticmethod
    def start() -> ProcessPoolExecutor:
        pool = ProcessPoolExecutor(CORES, multiprocessing.get_context("fork"))
        pool.submit(int).result()  # forks them all
        return pool

    def time(self, function: Callable[..., int], items: Sequence[tuple[Any, ...]]) -> Timing:
        size = max(1, len(items) // (16 * CORES))
        batches = [items[i : i + size] for i in range(0, len(items), size)]
        start = time.perf_counter()
        try:
            totals, seconds, peaks = zip(*self.pool.map(partial(work_through, function), batches), strict=True)
        except BrokenProcessPool:  # the peer crashed
            self.close()
            self.pool = self.start()
            raise
        wall = time.perf_counter() - start
        self.total, self.peak = sum(totals), max(peaks)
        return Timing(wall, sum(seconds))

    def close(self) -> None:
        self.pool.shutdown()
