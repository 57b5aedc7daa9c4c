import io
import json
import math
import os
import pickle
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import decant
from support import KEYS, Case, keys, output, records, stream


def handmade(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def tensor(dtype="U8", shape=(1,), offsets=(0, 1)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


class Trickle(io.RawIOBase):
    """Moves less than it is asked to, as a pipe may."""

    def __init__(self, data=b""):
        self.file = io.BytesIO(data)

    def readinto(self, target):
        return self.file.readinto(target[:5])

    def write(self, data):
        return self.file.write(data[:5])


class Reading(Case):
    def test_values_are_the_shards(self):
        record = records(output("shardcat", "0.tar"))[3]
        self.assertEqual((record.meta["key"], record["cls"], record["txt"]), ("0-3", 3, "ééé"))
        self.assertIs(type(record["cls"]), int)
        self.assertEqual(record["ppm"].shape, (12, 12, 3))
        self.assertEqual(record["ppm"].tobytes(), output("tar", "-xOf", "0.tar", "0-3.ppm")[-432:])
        self.assertTrue(record["ppm"].flags.writeable)
        self.assertEqual(pickle.loads(pickle.dumps(record)).meta, record.meta)

    def test_a_batch(self):
        batch = records(output("shardcat", "--batch", "3", "0.tar"))[0]
        self.assertEqual((batch["cls"].tolist(), batch["txt"]), ([0, 1, 2], ["", "é", "éé"]))

    def test_bf16_is_widened(self):
        wide, narrow = (records(output("shardcat", "--dtype", dtype, "1.tar"))[0]["ppm"] for dtype in ("f32", "bf16"))
        self.assertEqual(narrow.dtype, np.float32)
        np.testing.assert_allclose(narrow, wide, rtol=2**-8)
        self.assertEqual(records(handmade({"x": tensor("BF16", (), (0, 2))}, b"\xc0\xbf"))[0]["x"], -1.5)

    def test_f8_is_widened(self):
        cases = {
            "F8_E4M3": {0x38: 1, 0xFE: -448, 0x01: 2**-9, 0x7F: math.nan},
            "F8_E5M2": {0x3C: 1, 0xFB: -57344, 0x01: 2**-16, 0x7C: math.inf},
        }
        for dtype, values in cases.items():
            (record,) = records(handmade({"x": tensor(dtype, (4,), (0, 4))}, bytes(values)))
            np.testing.assert_array_equal(record["x"], np.float32(list(values.values())), strict=True)

    def test_every_kind_of_source(self):
        data = output("shardcat", "1.tar")
        Path("stream").write_bytes(data)
        with open("stream") as text, open("stream", "rb") as binary:
            for source in (
                "stream",
                Path("stream"),
                text,
                binary,
                Trickle(data),
                SimpleNamespace(read=io.BytesIO(data).read),
            ):
                self.assertEqual(keys(decant.read(source)), KEYS[9:13])
            self.assertFalse(text.closed or binary.closed)
        self.assertEqual(records(b""), [])

    def test_every_cut_raises_after_the_whole_records_and_keeps_raising(self):
        first = stream({"a": np.arange(3), "b": "text"})
        for length in range(1, len(first)):
            found = decant.read(io.BytesIO(first + first[:length]))
            self.assertEqual(next(found)["b"], "text")
            for _ in range(2):
                self.assertRaisesRegex(decant.Error, f"record 1 at byte {len(first)}: ends inside", next, found)

    def test_malformed_records(self):
        def of_kind(kind, data):
            return handmade({"__metadata__": {"x:kind": kind}, "x": tensor("U8", [len(data)], [0, len(data)])}, data)

        for cause, data in [
            ("not a record", b"Some chatter.\n"),
            ("limit_header", (1 << 40).to_bytes(8, "little")),
            ("limit_record", handmade({"x": tensor("U8", [1 << 50], [0, 1 << 50])})),
            ("not JSON", handmade(b'{"\xff": 1}')),
            ("not JSON", handmade(b"[" * 100000)),
            ("not an object", handmade([1])),
            ("object of strings", handmade({"__metadata__": {"a": 1}})),
            ("decant/2", handmade({"__metadata__": {"format": "decant/2"}})),
            ("data_offsets", handmade({"x": 1})),
            ("dtype", handmade({"x": tensor(["U8"])})),
            ("shape is not", handmade({"x": tensor(shape=[-1, -1])})),
            ("does not match", handmade({"x": tensor("F32")})),
            ("starts at 0", handmade({"x": tensor(), "y": tensor()}, b"ab")),
            ("not valid array", handmade({"x": tensor("U8", [0, 1 << 70], [0, 0])})),
            ("one axis", handmade({"__metadata__": {"x:kind": "text"}, "x": tensor("I8")}, b"a")),
            ("not valid text", of_kind("text", b"\xff")),
            ("not valid json", of_kind("json", b"{")),
        ]:
            with self.subTest(cause):
                self.assertRaisesRegex(decant.Error, cause, records, data)

    def test_limits_can_be_moved(self):
        data = stream({"x": bytes(100)})
        self.assertRaisesRegex(decant.Error, "limit_record of 99", records, data, limit_record=99)
        self.assertEqual(len(records(data, limit_record=100)), 1)

    def test_no_changed_byte_raises_anything_else(self):
        data, chance, refused = stream({"a": np.ones((2, 2), "f4"), "b": "é", "c": [1], "d": 5}), random.Random(1), 0
        for _ in range(3000):
            changed = bytearray(data)
            changed[chance.randrange(len(data))] = chance.choice(b'0123456789-.e[]{}",:\0\xff')
            try:
                records(changed)
            except decant.Error:
                refused += 1
        self.assertGreater(refused, 1000)


class Writing(Case):
    def test_values_come_back_through_tensorcat(self):
        grid = np.arange(15).reshape(3, 5)
        arrays = {code: grid.astype(code) for code in ("u1", "?", ">i2", "f2", "u4", ">f8")}
        arrays |= {"turned": grid.T, "strided": grid[::-1, ::2], "none": np.zeros((0, 2)), "scalar": np.float32(2)}
        plain = {"txt": "naïve 猫", "cls": -3, "json": {"a": [1, None, 10**30, "\ud800"]}, "empty": "", "null": None}
        data = stream({**arrays, **plain, "bin": b"\xff\0", "real": 0.5, "flag": True, "list": [np.int64(4)]})
        self.assertEqual(output("tensorcat", given=data), data)
        (record,) = records(data)
        for name, array in arrays.items():
            np.testing.assert_array_equal(record[name], array)
            self.assertEqual((record[name].shape, record[name].dtype), (array.shape, array.dtype.newbyteorder("<")))
        self.assertEqual({name: record[name] for name in plain}, plain)
        self.assertEqual((bytes(record["bin"]), record["real"], record["flag"]), (b"\xff\0", 0.5, True))
        self.assertEqual((record["list"], record.meta["bin:kind"]), ([4], "bytes"))

    def test_a_record_that_was_read_is_written_as_it_was(self):
        for options in ("--random-crop 8 --seed 1", "--raw", "--batch 2"):
            data, copy = output(*self.shardcat(options)), Trickle()
            for record in records(data):
                decant.write(copy, record, meta=record.meta)
            self.assertEqual(copy.file.getvalue(), data)

    def test_a_key_that_is_not_utf8_is_escaped(self):
        with open("stream", "w") as file:
            decant.write(file, {}, key=os.fsdecode(b"5%\xff"), source=Path("5%"))
        meta = next(decant.read("stream")).meta
        self.assertEqual((meta["key"], meta["key:escaped"], meta["source"]), ("5%25%FF", "percent", "5%"))

    def test_a_refused_value_writes_nothing(self):
        file = io.BytesIO()
        for value in (np.ones(2, "c8"), np.array(["a"]), object(), 1 << 63, "\ud800", [np.ones(2)], {1, 2}):
            self.assertRaisesRegex(decant.Error, "'bad'", decant.write, file, {"good": 1, "bad": value})
        for name in ("__metadata__", "a\0", 3):
            self.assertRaises(decant.Error, decant.write, file, {name: 1})
        self.assertRaises(decant.Error, decant.write, file, {}, meta={"seed": 1})
        self.assertEqual(file.getvalue(), b"")
