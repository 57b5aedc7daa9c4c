import io
import mmap
import os
import unittest

import numpy as np

import decant
from decant._memory import LARGE, MOST_BLOCKS, Pool, SharedBlock
from support import stream


def large_records(count):
    return decant.read(
        io.BytesIO(stream(*({"x": np.full(LARGE // 4, n, "f4"), "y": np.ones(2)} for n in range(count))))
    )


class Memory(unittest.TestCase):
    def test_whatever_refers_to_an_array_keeps_its_values(self):
        holds = [lambda x: x, lambda x: x[5:][::2], memoryview, lambda x: np.frombuffer(x.data, "f4")]
        count = 2 * MOST_BLOCKS + 8
        kept = {n: holds[n // 2 % 4](record["x"]) for n, record in enumerate(large_records(count)) if n % 2}
        self.assertEqual({n: np.unique(x).tolist() for n, x in kept.items()}, {n: [n] for n in range(1, count, 2)})

    def test_keeping_a_small_field_frees_the_large_one(self):
        kept = [(record["x"].ctypes.data, record["y"]) for record in large_records(8)]
        self.assertEqual(len({address for address, _ in kept}), 2)

    def test_a_shared_block_is_busy_while_any_descriptor_or_mapping_lives(self):
        pool = Pool(SharedBlock)
        block = pool.take(LARGE)
        block.memory[:3] = [1, 2, 3]
        fd = block.lend()
        self.assertFalse(block.is_free())
        with mmap.mmap(fd, LARGE) as mapping:
            os.close(fd)
            self.assertEqual(mapping[:3], b"\1\2\3")
            self.assertFalse(block.is_free())
        self.assertIs(pool.take(LARGE), block)
        self.assertIsNot(pool.take(LARGE + 1), block)
