"""Writes the seeds of the structured formats, a folder for each fuzz target, under the current folder."""

import collections
import io
import itertools
import pickle
import struct
import zipfile
from pathlib import Path

import numpy as np

ZIP_CUT = b"\n--\n"  # as in trees.c
ARRAYS = [
    np.arange(6, dtype="u1").reshape(2, 3),
    np.asfortranarray(np.arange(12, dtype=">i2").reshape(2, 3, 2)),
    np.array([0.5, np.nan, -np.inf], dtype="f2"),
    np.array(3.25),
    np.zeros((0, 4), dtype="f4"),
    np.array([True, False]),
]
STRUCTURES = [
    np.asfortranarray([["a", "é\ud800"], ["", "bc"]], ">U3"),
    np.array([b"up", b"\xff"]),
    np.array({"a": ARRAYS[0], "b": np.str_("c")}),
    np.array([[1, None], ["x", 2.5]], object),
]


def write(target, seeds):
    Path(target).mkdir(exist_ok=True)
    for number, seed in enumerate(seeds):
        Path(target, f"structure{number}").write_bytes(seed)


def npy(array, version=None):
    out = io.BytesIO()
    np.lib.format.write_array(out, array, version)
    return out.getvalue()


def archives(files):
    """The files in the target's own spelling, then as a stored and as a deflated zip."""
    yield ZIP_CUT.join(name.encode() + b"\n" + content for name, content in files.items())
    for method in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w", method) as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), content, method)
        yield out.getvalue()


def tenbin(array):
    def chunk(data):
        return b"~TenBin~" + struct.pack("<q", len(data)) + data + bytes(-len(data) % 64)

    shape = struct.pack(f"<{array.ndim + 1}q", array.ndim, *array.shape)
    return chunk(array.dtype.str[1:].encode().ljust(16, b"\0") + shape) + chunk(array.tobytes())


def storage(kind, count):
    return b"(X\7\0\0\0storagec%s\nX\1\0\0\0000X\3\0\0\0cpuK%ctQ" % (kind, count)


def tensor(source, version=2, dtype=b""):
    view = b"K\1K\2K\2\x86K\1K\2\x86\x89ccollections\nOrderedDict\n)R"
    return b"ctorch._utils\n_rebuild_tensor_v%d\n(%s%s%stR" % (version, source, view, dtype)


def pickles():
    shared = [1, "é"]
    plain = {"a": [None, True, -3, 70000, 2**70, -(2**70), 0.5], (1, "k"): (shared, shared), 2: b"\xff\0"}
    values = [plain, [{1}, frozenset([2]), bytearray(b"ab"), collections.OrderedDict(k=()), np.float32(2)]]
    values += [{"$tensor": ARRAYS[0]}, ARRAYS[1], ARRAYS[1].transpose(1, 0, 2), *STRUCTURES]
    yield from (pickle.dumps(value, protocol) for value in values for protocol in (0, 2, 3, 5))
    old = b"\x80\2\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.\x80\2M\xe9\3.\x80\2}.\x80\2"
    old += storage(b"torch\nByteStorage", 8) + b".\x80\2]." + struct.pack("<q", 8) + b"abcdefgh"
    yield b"\x80\2" + tensor(b"ctorch.storage\n_load_from_bytes\nC%c%s\x85R" % (len(old), old)) + b"."


def checkpoints():
    typed = tensor(storage(b"torch\nShortStorage", 5))
    for value in (
        b"}X\1\0\0\0w" + typed + b"s",
        b"ctorch._utils\n_rebuild_parameter\n" + typed + b"\x88}\x87R",
        tensor(storage(b"torch.storage\nUntypedStorage", 10), 3, b"ctorch\nuint16\n"),
    ):
        yield from archives({"a/data.pkl": b"\x80\2" + value + b".", "a/byteorder": b"big", "a/data/0": b"0123456789"})


def pngs():
    """Each kind of PNG, with its rows in the chunk that pictures.c deflates."""

    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + bytes(4)

    for color, channels, depths in (
        (0, 1, (2, 8, 16)),
        (2, 3, (8, 16)),
        (3, 1, (4, 8)),
        (4, 2, (8, 16)),
        (6, 4, (8, 16)),
    ):
        for depth, width, extras in itertools.product(depths, (2, 24), (False, True)):
            row = bytes(7 * i % 251 for i in range(width * channels * depth // 8 or 1))
            yield b"".join(
                [
                    bytes(8),
                    chunk(b"IHDR", struct.pack(">IIBB3x", width, 5, depth, color)),
                    chunk(b"PLTE", bytes(range(48))) * (color == 3),
                    chunk(b"tRNS", bytes(2 * channels)) * extras,
                    chunk(b"ROWS", b"".join(bytes([method]) + row for method in range(5))),
                    chunk(b"eXIf", b"MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0\6\0\0") * extras,
                    chunk(b"IEND", b""),
                ]
            )


NPZS = archives({"x.npy": npy(ARRAYS[0]), "y.npy": npy(ARRAYS[3])})
write("npy", [*map(npy, ARRAYS + STRUCTURES), npy(ARRAYS[0], (2, 0)), *NPZS])
write("records", map(npy, ARRAYS))
write("tenbin", [*map(tenbin, ARRAYS), tenbin(ARRAYS[0]) + tenbin(ARRAYS[3])])
write("pickle", pickles())
write("pth", checkpoints())
write(
    "msgpack",
    [
        b"\x83\xa1a\x95\xc0\xc3\xff\xcd\1\2\xcb" + bytes(8) + b"\1\xc4\2\0\xff\x92\1\2\xd9\2\xc3\xa9",
        b"\xde\0\1\xa7$tensor\xdc\0\3\xcf" + b"\xff" * 8 + b"\xca\x7f\xc0\0\0\xd6\xff\0\0\0\1",
    ],
)
write(
    "cbor",
    [
        b"\xa2\x61a\x85\xf6\xf5\x20\x19\1\2\xf9\x3c\0\x82\1\2\x42\0\xff",
        b"\xd9\xd9\xf7\xbf\x7f\x61a\x62\xc3\xa9\xff\x9f\x5f\x41a\xff\xc3\x49\1" + bytes(8) + b"\xff\xff",
        b"\x83\xd8\x28\x82\x82\2\1\xd8\x45\x44\1\0\2\0\xd8\x1c\x81\1\xd8\x1d\0",
    ],
)
write(
    "json",
    [b'{"a": [1, -2.5e+3, true, null], "\\u00e9\\n\xc3\xa9": {"b": {}}}', b' [NaN, -Infinity, "\\ud83d\\ude00"]\n'],
)
write("png", pngs())
