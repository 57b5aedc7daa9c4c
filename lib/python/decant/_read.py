"""Records from a file or pipe, each tensor read straight into the array that is returned."""

from __future__ import annotations

import contextlib
import fcntl
import io
import json
import os
from collections.abc import Iterator
from typing import IO, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._format import HEADER_LIMIT, NUMPY_TYPES, RECORD_LIMIT, STORED_TYPES, Entry, Error, Record, parse_header
from ._memory import LARGE, Pool, PrivateBlock

_SET_PIPE_SIZE = 1031  # F_SETPIPE_SZ, which has a name from Python 3.10
_PIPE_BYTES = 1 << 20  # the most that needs no privilege
_PIECE_BYTES = 1 << 20

AnyReader = TypeVar("AnyReader", bound="Reader")


def _widen(bits: NDArray[Any], dtype: str) -> NDArray[np.float32]:
    """The values of a kind of float that NumPy lacks."""
    if dtype == "BF16":
        return np.left_shift(bits, 16, out=np.empty(bits.shape, np.uint32), dtype=np.uint32).view(np.float32)
    codes = np.arange(256, dtype=np.uint16)
    if dtype == "F8_E5M2":  # the top half of a float16
        values = (codes << 8).view(np.float16).astype(np.float32)
    else:  # a float16 with a bias that is less by 8, and one NaN in place of the infinities
        values = ((codes & 0x80) << 8 | (codes & 0x7F) << 7).view(np.float16).astype(np.float32) * 256
        values[[0x7F, 0xFF]] = np.nan
    return np.asarray(values[bits])


class Reader(Iterator[Record]):
    """What `read` returns: an iterator of records, and a context manager that closes it.

    Once it has failed it raises on every later call, so that a failure is never taken for the end.
    """

    def __init__(self, file: IO[Any], name: str, *, owns_file: bool, limit_record: int, limit_header: int) -> None:
        self._file, self._name, self._owns_file = file, name, owns_file
        self._limit_record, self._limit_header = limit_record, limit_header
        self._binary: Any = file.buffer if isinstance(file, io.TextIOWrapper) else file
        self._pool = Pool(PrivateBlock)
        self._count = self._offset = 0
        self._at_end = self._closed = False
        self._failure: str | None = None
        if isinstance(self._binary, (io.FileIO, io.BufferedReader)):
            with contextlib.suppress(OSError):  # not a pipe
                fcntl.fcntl(file, _SET_PIPE_SIZE, _PIPE_BYTES)

    def __next__(self) -> Record:
        if self._failure is None and not self._closed:
            try:
                record = self._next_record()
                if record is not None:
                    return record
            except Error as error:
                self._failure = str(error)
            except BaseException as error:  # part of a record may be gone
                self._failure = f"{self._name}: reading was ended by {error!r}"
                self.close()
                raise
            self.close()
        if self._failure is not None:
            raise Error(self._failure)
        raise StopIteration

    def close(self) -> None:
        """Ends the iteration, and closes the file if `read` opened it."""
        self._closed = True
        self._pool.clear()
        if self._owns_file:
            self._file.close()

    def __enter__(self: AnyReader) -> AnyReader:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        if hasattr(self, "_closed"):
            self.close()

    def _next_record(self) -> Record | None:
        start = self._offset
        try:
            record = self._read_record()
        except Error as error:
            where = f"record {self._count} at byte {start}: " if self._count else ""
            raise Error(f"{self._name}: {where}{error}") from None
        self._count += 1
        return record

    def _read_record(self) -> Record | None:
        prefix = bytearray(8)
        got = self._fill(memoryview(prefix))
        if got == 0:
            return None
        if got < 8:
            raise Error(f"ends inside a header's length, after {got} of 8 bytes")
        length = int.from_bytes(prefix, "little")
        if length >> 48 or length < 2:  # text, and most other formats, have no zeros in these bytes
            raise Error("not a record: expected a decant stream or .safetensors")
        if length > self._limit_header:
            raise Error(f"its header has {length} bytes, over the limit_header of {self._limit_header}")
        header = bytearray(length)
        self._need(memoryview(header), "its header")
        meta, entries = parse_header(header)
        if entries and entries[-1].end > self._limit_record:
            raise Error(f"its data has {entries[-1].end} bytes, over the limit_record of {self._limit_record}")
        record = Record(meta=meta)
        for entry in entries:
            try:
                record[entry.name] = self._read_value(entry, meta)
            except (ValueError, RecursionError) as error:  # text or JSON that is not, or a shape beyond NumPy
                raise Error(f"{entry.name!r}: not valid {entry.kind}: {error}") from None
        return record

    def _read_value(self, entry: Entry, meta: dict[str, str]) -> Any:
        if entry.kind in ("text", "json"):
            text = str(self._read_stored(entry).data, "utf-8")
            return text if entry.kind == "text" else json.loads(text)
        if entry.kind == "int" and entry.dtype == "I64" and not entry.shape:
            return int(self._read_stored(entry))
        return self._read_array(entry, meta)

    def _read_array(self, entry: Entry, meta: dict[str, str]) -> Any:
        stored = self._read_stored(entry)
        return stored if entry.dtype in NUMPY_TYPES else _widen(stored, entry.dtype)

    def _read_stored(self, entry: Entry) -> NDArray[Any]:
        """Each tensor has memory of its own, so that keeping a label does not keep its picture."""
        size = entry.end - entry.start
        data = self._pool.take(size).lend(size) if size >= LARGE else np.empty(size, np.uint8)
        self._need(data.data, repr(entry.name))
        return data.view(STORED_TYPES[entry.dtype]).reshape(entry.shape)

    def _need(self, target: memoryview, what: str) -> None:
        got = self._fill(target)
        if got < len(target):
            raise Error(f"ends inside {what}, after {got} of {len(target)} bytes")

    def _fill(self, target: memoryview) -> int:
        read_into = getattr(self._binary, "readinto", self._copy_into)
        filled = 0
        while filled < len(target) and not self._at_end:
            got = read_into(target[filled:])
            if got is None:
                raise Error("the file is non-blocking, and has no data yet")
            self._at_end = got == 0
            filled += got
        self._offset += filled
        return filled

    def _copy_into(self, target: memoryview) -> int:
        """For the bodies that some object stores' clients return, which have only `read`."""
        piece = self._binary.read(min(len(target), _PIECE_BYTES))
        target[: len(piece)] = piece
        return len(piece)


def read(
    source: str | os.PathLike[str] | IO[Any], *, limit_record: int = RECORD_LIMIT, limit_header: int = HEADER_LIMIT
) -> Reader:
    """Yields the records in a path or an open file, such as sys.stdin.

    Text is a str, JSON is parsed, an int is an int, and the rest are writable arrays, with BF16 and F8 widened to
    float32. A cut or malformed stream raises Error after its whole records. The limits are in bytes.
    """
    if isinstance(source, (str, bytes, os.PathLike)):
        file, name = open(source, "rb"), os.fsdecode(source)  # noqa: SIM115 (the reader closes it)
        return Reader(file, name, owns_file=True, limit_record=limit_record, limit_header=limit_header)
    name = str(getattr(source, "name", "stream"))
    return Reader(source, name, owns_file=False, limit_record=limit_record, limit_header=limit_header)
