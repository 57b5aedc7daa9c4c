"""Times decant beside its peers, and prints tables narrow enough for a manual page."""

import argparse
import os
import statistics
import subprocess
import sys
import textwrap
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path

import cores
import measure
import operations
import peers
import race
from jobs import GAINS, JOBS, STARTS, Gain, Job
from measure import CORES, MIB, Timing

FAILURES = (race.WrongOutput, subprocess.CalledProcessError, BrokenExecutor)


def heading(note: str, columns: str = "") -> None:
    print(f"\n{textwrap.fill(note, 72)}\n" + f"\n{columns}" * bool(columns), flush=True)


def ratios(slow: Sequence[Timing], fast: Sequence[Timing]) -> str:
    """Of wall time the median, least and greatest, and of CPU time the median."""
    wall = [a.wall / b.wall for a, b in zip(slow, fast, strict=True)]
    cpu = statistics.median(a.cpu / b.cpu for a, b in zip(slow, fast, strict=True))
    spread = f"{min(wall):.2f}-{max(wall):.2f}"
    return f"{statistics.median(wall):6.2f} {spread:>11} {cpu:6.2f}"


def describe_machine(rounds: int) -> None:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.split(": ")[1] for line in lines if line.startswith("model name")), os.uname().machine)
    absent = [name for name, module in peers.LOADED.items() if not module]
    text = f"{CORES} cores of {model}, at a load of {os.getloadavg()[0]:.1f} beforehand; rounds: {rounds}. "
    text += f"Peers: {', '.join(peers.versions())}."
    if absent:
        text += f" Not in {sys.executable}: {', '.join(absent)}; set PYTHON to one that has them."
    print(textwrap.fill(text, 72))


def show_races(jobs: Sequence[Job], rounds: int, workers: measure.Workers) -> list[race.Result]:
    heading(
        "How many times as fast decant is as the fastest peer: the median of the rounds, their range, and the "
        "same ratio in CPU time. decant is timed as a whole process; libraries run in a warm worker for each core.",
        f"{'Job':12} {'Seconds':>7} {'Times':>6} {'Range':>11} {'CPU':>6}  Fastest peer",
    )
    results = []
    for job in jobs:
        try:
            r = race.run_job(job, rounds, workers)
        except FAILURES as error:
            print(f"{job.name:12} failed: {error}", flush=True)
            continue
        against = f"{ratios(r.theirs, r.ours)}  {r.peer.replace('_', ' ')}" if r.peer else " no peer ran"
        print(f"{job.name:12} {race.median_wall(r.ours):7.3f} {against}", flush=True)
        results.append(r)
    return results


def show_resources(results: Sequence[race.Result]) -> None:
    note = (
        "Peak resident MiB of decant, and of one of the peer's workers; the speed-up of all cores over one run with "
        "-j 1; the share of decant's CPU time outside the codec library, and the part of that which is in the kernel."
    )
    if not any(r.shares for r in results):
        note += " perf does not work here, so there are no shares: see the sysctl kernel.perf_event_paranoid."
    elif any(r.shares and r.shares.kernel is None for r in results):
        note += " perf may not see the kernel here, so shares are of user time."
    heading(note, f"{'Job':12} {'MiB':>5} {'Worker':>7} {'Speed-up':>9} {'Outside':>8} {'Kernel':>7}")
    for r in results:
        outside, kernel = ("-" if share is None else f"{share:.0f}%" for share in r.shares or (None, None))
        memory = f"{round(r.peak / MIB):5} {round(r.peer_peak / MIB) or '-':>7}"
        print(f"{r.job.name:12} {memory} {r.one_thread / race.median_wall(r.ours):9.2f} {outside:>8} {kernel:>7}")
    heading("What the jobs are.", f"{'Job':12} {'Files':>6}  Work on each")
    for r in results:
        print(f"{r.job.name:12} {r.files:6}  {r.job.summary}")


def show_gains(gains: Sequence[Gain], rounds: int) -> int:
    """Returns how many failed."""
    heading("How many times as fast a choice makes decant.", f"{'Choice':38} {'Times':>6} {'Range':>11} {'CPU':>6}")
    failed = 0
    for gain in gains:
        try:
            print(f"{gain.summary:38} {ratios(*race.run_gain(gain, rounds))}", flush=True)
        except FAILURES as error:
            print(f"{gain.summary:38} failed: {error}", flush=True)
            failed += 1
    return failed


def show_cores() -> None:
    jobs = {job.name: job for job in JOBS}
    heading(
        f"With -j {cores.THREADS}, the share of CPU time in each step that takes one thread at a time, and the cores "
        "that the largest would keep busy, with their GB a second. Start-up is apart.",
        f"{'To /dev/null':12} {'Reader':>7} {'Lock':>7} {'Writer':>7} {'Cores':>7} {'GB/s':>7}",
    )
    for name in ("jpeg", "shards", "clips"):
        argv = [*jobs[name].command.split(), jobs[name].folder]
        found = cores.measure_serial(argv, piped=False)
        shares = " ".join(f"{found.seconds[step] / found.cpu:7.2%}" for step in cores.STEPS)
        most = max(*found.seconds.values(), found.cpu / 1000)
        print(f"{name:12} {shares} {found.cpu / most:7.0f} {measure.drain(argv) / most / 1e9:7.0f}", flush=True)
    heading(
        "A pipe's writer and reader take turns, so their CPU time together sets what it can carry, and how many "
        "cores the shards job needs to fill it. The reader copies into one buffer of 1 MiB.",
        f"{'To a pipe':12} {'GB/s':>7} {'Cores':>7}",
    )
    for dtype in ("u8", "f32"):
        found = cores.measure_serial([*jobs["shards"].command.split(), "--dtype", dtype, "shards"], piped=True)
        turns = found.seconds["writer"] + found.consumer
        print(f"{dtype:12} {found.size / turns / 1e9:7.1f} {found.cpu / turns:7.0f}", flush=True)


def show_starts(rounds: int) -> None:
    heading("Start-up: the least of several runs, on one small input.", f"{'Command':24} {'ms':>7}")
    commands = [(command.split()[0], command.split(), 2 * rounds) for command in STARTS]
    for name, module in peers.MODULES.items():
        if peers.LOADED[name]:
            commands.append((f"import {module.split('.')[0]}", [sys.executable, "-c", f"import {module}"], 2))
    for label, argv, runs in commands:
        print(f"{label:24} {1000 * min(measure.time_command(argv).wall for _ in range(runs)):7.1f}", flush=True)


def main() -> int:
    names = [job.name for job in JOBS] + ["gains"] + [gain.name for gain in GAINS]
    names += ["operations", "cores", "start-up"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="the folder that holds decant's tools")
    parser.add_argument("--inputs", type=Path, required=True, help="the folder that inputs.py filled")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("names", nargs="*", metavar="JOB", help=f"by default all of: {' '.join(names)}")
    options = parser.parse_args()
    chosen = options.names or names
    if unknown := [name for name in chosen if name not in names]:
        parser.error(f"no job is named {unknown[0]}; expected any of: {' '.join(names)}")
    if options.rounds < 1:
        parser.error("expected at least one round")
    os.environ["PATH"] = f"{options.bin.resolve()}:{os.environ['PATH']}"
    timer = options.bin.resolve().parent / "tests/tools/time-ops"
    os.chdir(options.inputs)

    describe_machine(options.rounds)
    failed = 0
    if jobs := [job for job in JOBS if job.name in chosen]:
        workers = measure.Workers()
        results = show_races(jobs, options.rounds, workers)
        workers.close()
        show_resources(results)
        failed += len(jobs) - len(results)
    if gains := [gain for gain in GAINS if gain.name in chosen or "gains" in chosen]:
        failed += show_gains(gains, options.rounds)
    if "operations" in chosen and peers.LOADED["pillow"]:
        heading(
            "The least microseconds of CPU time for one operation on a 224x224 picture. Geometry is bicubic.",
            f"{'Operation':18} {'decant':>7} {'Pillow':>7} {'Times':>7}",
        )
        operations.show(timer)
    if "cores" in chosen:
        try:
            show_cores()
        except (subprocess.CalledProcessError, OSError) as error:
            print(f"This needs perf, and to see the kernel: {error}", flush=True)
    if "start-up" in chosen:
        show_starts(options.rounds)
    return failed > 0


if __name__ == "__main__":
    sys.exit(main())
