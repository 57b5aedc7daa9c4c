"""What the tests of the package share. The tools must be on the PATH."""

import contextlib
import io
import os
import subprocess
import tarfile
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

import numpy as np

import decant

SIZES = [9, 4, 7, 6]
KEYS = [f"{shard}-{n}" for shard, size in enumerate(SIZES) for n in range(size)]


def output(*argv, given=None):
    return subprocess.run(argv, input=given, stdout=subprocess.PIPE, check=True).stdout


def stream(*records, **options):
    file = io.BytesIO()
    for n, fields in enumerate(records):
        decant.write(file, fields, key=str(n), **options)
    return file.getvalue()


def records(data, **options):
    return list(decant.read(io.BytesIO(data), **options))


def keys(found):
    return [record.meta["key"] for record in found]


class Case(unittest.TestCase):
    """Runs outside any job, in a folder of its own that holds the shards 0.tar to 3.tar."""

    def setUp(self):
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.callback(os.chdir, os.getcwd())
        os.chdir(self.folder)
        kept = {k: v for k, v in os.environ.items() if not k.startswith("SLURM_") and not k.endswith(("RANK", "SIZE"))}
        stack.enter_context(mock.patch.dict(os.environ, kept, clear=True))
        self.stderr = stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
        random = np.random.default_rng(0)
        for shard, size in enumerate(SIZES):
            with tarfile.open(f"{shard}.tar", "w") as tar:
                for n in range(size):
                    members = {"ppm": b"P6 12 12 255\n" + random.bytes(432), "cls": b"%d" % n, "txt": "é".encode() * n}
                    for field, body in members.items():
                        member = tarfile.TarInfo(f"{shard}-{n}.{field}")
                        member.size = len(body)
                        tar.addfile(member, io.BytesIO(body))

    def shardcat(self, options="", shards="{0..3}"):
        return ["shardcat", *options.split(), f"{self.folder}/{shards}.tar"]

    def running(self):
        """The processes that were given this test's folder."""
        found = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                if bytes(self.folder) in path.read_bytes():
                    found.append(int(path.parent.name))
        return found

    def assert_all_end(self):
        for _ in range(1000):
            if not self.running():
                return
            time.sleep(0.02)
        self.fail(f"still running: {self.running()}")
