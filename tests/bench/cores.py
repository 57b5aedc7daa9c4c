"""How many cores a job could keep busy, from the share of its CPU time that only one thread at a time can spend."""

import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import measure

THREADS = 32  # so that waking and waiting cost what they would on a large machine
STEPS = ("reader", "lock", "writer")
LOCKED = re.compile(r"(work|run_job|wait_for|wake_sleepers|deliver\.\S+|dc_job_\w+|dc_item_(take|return))$")
READING = re.compile(r"dc_walk_shards$")


class Serial(NamedTuple):
    cpu: float  # seconds in all
    seconds: dict[str, float]  # of those, in each of STEPS
    consumer: float  # CPU seconds of whatever read the pipe
    size: int  # bytes that it read


def step_of(stack: Sequence[str]) -> str:
    """From the program's own functions in a sample's stack, innermost first."""
    for depth, name in enumerate(stack):
        if name in ("deliver", "write_whole"):
            return "writer"
        if READING.match(name):
            return "reader"
        if LOCKED.match(name):
            if depth == 0:
                return "lock"
            if name == "run_job":  # whatever lies beyond is only waiting for this job
                break
    return "parallel"


def stacks(data: str, program: str) -> list[list[str]]:
    text = subprocess.check_output(["perf", "script", "-i", data, "--no-inline", "-F", "period,ip,sym,dso"], text=True)
    own = re.compile(rf"^\s+\w+ (\S+) \(.*/{program}\)$", re.MULTILINE)
    return [own.findall(sample) for sample in text.strip().split("\n\n")]


def measure_serial(argv: Sequence[str], piped: bool) -> Serial:
    """Raises CalledProcessError or OSError where perf does not work."""
    hertz = 2000
    with tempfile.TemporaryDirectory() as folder:
        data = f"{folder}/perf.data"
        record = ["perf", "record", "-qBN", "--no-bpf-event", "-e", "cpu-clock", "-F", str(hertz), "-m", "32M"]
        command = [*record, "--call-graph", "dwarf,16384", "-o", data, *argv, "-j", str(THREADS)]
        size, start = 0, time.process_time()
        if piped:
            size = measure.drain(command)
        else:
            measure.time_command(command)
        consumer = time.process_time() - start
        counts = Counter(map(step_of, stacks(data, argv[0])))
    return Serial(counts.total() / hertz, {step: counts[step] / hertz for step in STEPS}, consumer, size)
