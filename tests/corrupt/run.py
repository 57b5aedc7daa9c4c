"""Runs the tools on seeded corruptions of small files, each between two healthy neighbours.

Every run is capped in memory and time, and must neither crash, hang, write an invalid stream nor lose a
neighbour. A case depends on the seed and its number alone, so --first N --count 1 repeats it.
"""

import argparse
import functools
import itertools
import json
import math
import os
import random
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from specimens import make_specimens, tar

MOST_KIB, MOST_SECONDS = 2_000_000, 10
PAGE = b"<!DOCTYPE html>\n<html><body><h1>503 Service Unavailable</h1></body></html>\n"
EXTREMES = [b"\xff\xff\xff\xff", b"\x7f\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\0", b"\x80\0", b"\0\x80"]
ELEMENT_BYTES = {"BOOL": 1, "U8": 1, "I8": 1, "BF16": 2} | {f"{t}{8 * n}": n for t in "UIF" for n in (2, 4, 8)}

COMMANDS = {
    "video": [
        "vread --width 16",
        "vread --width 16 --chunk all",
        "vread --width 16 --chunk 7 --audio",
        "vread --width 16 --index=-1,0,3",
        "vread --width 16 --fps 5 --end 60",
        "clipsample --width 16 --frames 4",
        "clipsample --width 16 --sampler random-indices --frames 2 --clips 2 --audio --seed 1",
        "vpts --format tensor",
        "vscan --min 0 --max 0.5",
    ],
    "audio": ["vread", "vread --start 0.5 --end 1.4 --chunk 0.3s --sample-rate 16k", "vpts --audio --format tensor"],
    "picture": [
        "imgcodec decode --width 64 --height 64",
        "imgcodec decode --fast --short 12 --crop 8 --color gray",
        "imgcodec decode --preset dino --dtype u8 --srgb --seed 1",
    ],
    "member": ["shardcat --width 16", "shardcat --width 16 --audio --sampler uniform --frames 2"],
    "shard": ["shardcat --width 16", "shardcat --raw", "shardcat --select cls,txt", "shardcat --raw --where .key"],
    "stream": ["tensorcat", "imgcodec transform --width 4"],
}
# These write a file or a sample for each input.
WRITERS = {
    "video": [
        "vwrite --width 16 --format mp4",
        "vwrite --codec ffv1 --format mkv",
        "shardcat pack --to mp4 --width 16",
    ],
    "audio": ["vwrite --format opus", "shardcat pack --to flac --sample-rate 16k"],
    "picture": ["shardcat pack --to jpg --width 16 --height 16"],
}
NEIGHBOURS = {"video": "h264.mp4", "audio": "a.flac", "picture": "a.jpg", "stream": "pictures.stream"}
SALVAGERS = ("vread", "clipsample", "imgcodec decode", "shardcat", "vscan")


class Finding(Exception):
    pass


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Finding(otherwise)


def spoil(data: bytes, chance: random.Random) -> tuple[str, bytes]:
    """A third of the accidents are near the start and a sixth near the end, where headers and indexes are."""
    near = chance.randrange(min(len(data), chance.choice([64, 1024])))
    at = chance.choice([near, near, len(data) - 1 - near, *[chance.randrange(len(data))] * 3])
    length = chance.choice([1, 16, 512, 4096])

    def overwritten(new: bytes) -> bytes:
        return (data[:at] + new + data[at + len(new) :])[: len(data)]

    def scattered() -> bytes:
        changed = bytearray(data)
        for _ in range(8):
            changed[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        return bytes(changed)

    accidents: dict[str, Callable[[], bytes]] = {
        "cut": lambda: data[:at],
        "zeros to the end": lambda: data[:at].ljust(len(data), b"\0"),
        "an error page to the end": lambda: data[:at] + PAGE,
        f"{length} zeros": lambda: overwritten(bytes(length)),
        f"{length} bytes of noise": lambda: overwritten(chance.randbytes(length)),
        f"{length} bytes missing": lambda: data[:at] + data[at + length :],
        f"{length} bytes twice": lambda: data[: at + length] + data[at:],
        "an extreme number": lambda: overwritten(chance.choice(EXTREMES)),
        "a flipped bit": lambda: overwritten(bytes([data[at] ^ 1 << chance.randrange(8)])),
        "flipped bits all over, not just": scattered,
    }
    name = chance.choice(list(accidents))
    return f"{name} at {at}", accidents[name]()


def read_metadata(stream: bytes) -> list[dict[str, str]]:
    """That of each record, having held the stream to the format without the help of the tools."""
    found, at = [], 0
    try:
        while at < len(stream):
            (size,) = struct.unpack_from("<Q", stream, at)
            tensors = json.loads(stream[at + 8 : at + 8 + size].decode())
            metadata, end = tensors.pop("__metadata__"), 0
            expect((8 + size) % 64 == 0, "a record's data is not aligned")
            expect(all(isinstance(value, str) for value in metadata.values()), "metadata is not text")
            for tensor in sorted(tensors.values(), key=lambda tensor: tuple(tensor["data_offsets"])):
                length = math.prod(tensor["shape"]) * ELEMENT_BYTES[tensor["dtype"]]
                expect(tensor["data_offsets"] == [end, end + length], "a tensor does not fill its place")
                end += length
            found.append(metadata)
            at += 8 + size + end
    except (ValueError, KeyError, struct.error) as error:
        raise Finding(f"the stream is invalid: {error!r}") from error
    expect(at == len(stream), "the stream ends inside a record")
    return found


def read_shots(lines: bytes) -> list[dict[str, str]]:
    try:
        shots = [json.loads(line) for line in lines.splitlines()]
    except ValueError as error:
        raise Finding(f"a line is not JSON: {error!r}") from error
    for before, shot in itertools.pairwise([{"last": -1}, *shots]):
        expect(shot["first"] in (0, before["last"] + 1) and shot["first"] <= shot["last"], "the shots do not tile")
        expect(all(0 <= shot[name] <= 1 for name in ("brightness", "motion", "black", "frozen")), "a score is wild")
    return shots


def run(command: str, folder: Path, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    cap = "" if os.environ.get("DECANT_SANITIZED") else f"ulimit -v {MOST_KIB};"  # a sanitizer maps terabytes
    words = ["sh", "-c", f'{cap} exec "$@"', "sh", *command.split()]
    try:
        done = subprocess.run(words, cwd=folder, input=given, capture_output=True, timeout=MOST_SECONDS, check=False)
    except subprocess.TimeoutExpired as error:
        raise Finding(f"it ran for over {MOST_SECONDS} s") from error
    expect(done.returncode in (0, 1), f"status {done.returncode}: {done.stderr[-300:]!r}")
    return done


@functools.cache
def healthy_output(command: str, neighbour: str, folder: Path) -> bytes:
    done = run(f"{command} {neighbour}", folder)
    alarms = [line for line in done.stderr.splitlines() if b": warning: --" not in line]  # of an option with no effect
    expect(done.stdout and not alarms, f"a false alarm: {done.stderr!r}")
    return done.stdout


@dataclass
class Case:
    folder: Path
    command: str
    neighbour: str
    victim: str
    piped: bytes
    jobs: int

    def attempt(self, options: str) -> tuple[int, bytes]:
        done = run(f"{self.command} {options} {self.neighbour} {self.victim} {self.neighbour}", self.folder, self.piped)
        healthy, said = healthy_output(self.command, self.neighbour, self.folder), done.stderr.decode(errors="replace")
        read = read_shots if self.command.startswith("vscan") else read_metadata
        marked = any("damaged" in metadata for metadata in read(done.stdout))
        expect(done.stdout.startswith(healthy), "the neighbour before is lost")
        expect(done.stdout[len(healthy) :].endswith(healthy), "the neighbour after is lost")
        expect(all(line.startswith(self.command.split()[0]) for line in said.split("\n")[:-1]), f"stray text: {said!r}")
        expect(not done.returncode or f" {self.victim}: " in said, f"the error does not name the input: {said!r}")
        expect(not marked or "salvaged" in said, "a record is marked without a warning")
        return done.returncode, done.stdout

    def check(self) -> bool:
        """Returns whether the damage was noticed. Some costs nothing, and some leaves no sign."""
        strict = self.attempt(f"-j {self.jobs}")
        if self.command.startswith(SALVAGERS):
            salvaged = self.attempt(f"-j {self.jobs} --salvage")
            expect(strict[0] or salvaged == strict, "--salvage changes what was found healthy")
            if strict[0] and self.jobs > 1:
                expect(self.attempt("-j 1 --salvage") == salvaged, "what is salvaged depends on -j")
        return bool(strict[0])


class WritingCase(Case):
    def check(self) -> bool:
        """Whatever is written must be healthy, and the victim must be written or named."""
        packs = "pack" in self.command
        with tempfile.TemporaryDirectory(dir=self.folder) as made:
            out = Path(made).name
            name = f"{out}/{'all.tar' if packs else '{stem}'}"
            done = run(f"{self.command} -j {self.jobs} -o {name} {self.victim} {self.neighbour}", self.folder)
            files = [f"{out}/{file}" for file in os.listdir(made) if "index" not in file or not packs]
            expect(files, "nothing is written")
            audit = run(f"{'shardcat check' if packs else 'vpts --check'} {' '.join(files)}", self.folder)
        expect(not audit.returncode, f"what is written is bad: {audit.stdout[-300:]!r}")
        count = json.loads(audit.stdout)["samples"] if packs else len(files)
        expect(count == 2 - done.returncode, f"{count} results, with status {done.returncode}")
        expect(not done.returncode or self.victim.encode() in done.stderr, f"the input is not named: {done.stderr!r}")
        return bool(done.returncode)


def try_case(number: int, seed: int, specimens: dict[str, dict[str, bytes]], folder: Path) -> tuple[bool, str]:
    chance = random.Random(f"{seed} {number}")
    everything = [(kind, name) for kind, files in specimens.items() for name in files]
    random.Random(seed).shuffle(everything)
    kind, name = everything[number % len(everything)]
    accident, data = spoil(specimens[kind][name], chance)
    victim = folder / f"{number}-{name}{'.tar' * (kind == 'member')}"
    victim.write_bytes(tar({"bad.id": b"1", f"bad.{name}": data}) if kind == "member" else data)
    piped = victim.read_bytes() if chance.random() < 0.25 else b""
    command = chance.choice(COMMANDS[kind] + ([] if piped else WRITERS.get(kind, [])))
    neighbour, kind_of_case = NEIGHBOURS.get(kind, "neighbour.tar"), Case if command in COMMANDS[kind] else WritingCase
    case = kind_of_case(folder, command, neighbour, "-" if piped else victim.name, piped, chance.choice([1, 3]))
    try:
        noticed = case.check()
    except Finding as finding:
        return False, f"{victim.name}, {accident}: {command} -j {case.jobs}{' -' * bool(piped)}: {finding}"
    victim.unlink()
    return noticed, ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the files that led to findings")
    options = parser.parse_args()
    noticed = findings = 0

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        specimens = make_specimens(folder)
        (folder / NEIGHBOURS["stream"]).write_bytes(specimens["stream"][NEIGHBOURS["stream"]])
        (folder / "neighbour.tar").write_bytes(tar({"good.cls": b"1", "good.jpg": specimens["picture"]["a.jpg"]}))
        attempt = functools.partial(try_case, seed=options.seed, specimens=specimens, folder=folder)
        for was_noticed, finding in pool.map(attempt, range(options.first, options.first + options.count)):
            noticed += was_noticed
            findings += bool(finding)
            if finding:
                print(finding, flush=True)
    files = sum(map(len, specimens.values()))
    print(f"{options.count} corruptions of {files} files: {noticed} reported as bad, {findings} findings")
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main())
