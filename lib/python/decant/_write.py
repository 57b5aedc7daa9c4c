"""Python's values as a record."""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ._format import FORMAT, MOST_AXES, NUMPY_TYPES, Error

_TYPE_NAMES = {(dtype.kind, dtype.itemsize): name for name, dtype in NUMPY_TYPES.items()}
_ARRAY_KINDS = ("video", "image", "audio", "array", "int", "bytes")
_ALIGNMENT = 64


def _plain_number(value: object) -> Any:
    if isinstance(value, (np.integer, np.floating, np.bool_)):
        return value.item()
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")


def _store(value: Any, stated_kind: str | None) -> tuple[str, NDArray[Any]]:
    """The kind and tensor of a value. A stated kind refines what its type leaves open."""
    if isinstance(value, (dict, list, tuple)) or value is None or stated_kind == "json":
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_plain_number)
        return "json", np.frombuffer(text.encode(errors="backslashreplace"), np.uint8)  # as JSON spells a surrogate
    if isinstance(value, str):
        return "text", np.frombuffer(value.encode(), np.uint8)
    if isinstance(value, (bytes, bytearray, memoryview)):
        return "bytes", np.frombuffer(bytes(value), np.uint8)
    if isinstance(value, int) and not isinstance(value, bool):
        if not -(1 << 63) <= value < 1 << 63:
            raise ValueError("an int must fit 64 bits")
        return "int", np.array(value, "<i8")
    array = np.asarray(value)
    if (array.dtype.kind, array.itemsize) not in _TYPE_NAMES or array.ndim > MOST_AXES:
        raise TypeError(f"a record cannot hold a {type(value).__name__} of dtype {array.dtype}, shape {array.shape}")
    kind = stated_kind if stated_kind in _ARRAY_KINDS else "array"
    if kind == "bytes" and (array.dtype != np.uint8 or array.ndim != 1):
        raise TypeError("a bytes field must be uint8 with one axis")
    return kind or "array", np.asarray(array, array.dtype.newbyteorder("<"), order="C")


def _put_name(meta: dict[str, str], which: str, name: str | os.PathLike[str]) -> None:
    """Python holds the stray bytes of a file's name as surrogates, and a record as %NN."""
    meta[which] = text = os.fspath(name)
    meta.pop(f"{which}:escaped", None)
    if re.search("[\udc80-\udcff]", text):
        meta[which] = re.sub("[%\udc80-\udcff]", lambda stray: f"%{ord(stray[0]) & 0xFF:02X}", text)
        meta[f"{which}:escaped"] = "percent"


def _check_text(text: object) -> None:
    if not isinstance(text, str) or re.search("[\0\ud800-\udfff]", text):
        raise Error(f"{text!r:.100}: names and metadata must be Unicode strings without NUL")


def _make_header(meta: dict[str, str], tensors: dict[str, NDArray[Any]]) -> bytes:
    header: dict[str, Any] = {"__metadata__": meta}
    offset = 0
    for text in (*tensors, *meta, *meta.values()):
        _check_text(text)
    for name, array in tensors.items():
        if name in header:
            raise Error(f"a field cannot be named {name}")
        dtype = _TYPE_NAMES[array.dtype.kind, array.itemsize]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": (offset, offset + array.nbytes)}
        offset += array.nbytes
    encoded = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
    encoded += b" " * (-(8 + len(encoded)) % _ALIGNMENT)
    return len(encoded).to_bytes(8, "little") + encoded


def _write_all(file: Any, data: memoryview) -> None:
    while len(data):
        written = file.write(data)
        if not isinstance(file, io.RawIOBase):  # only those may take less than they are given
            return
        if written is None:
            raise Error("the file is non-blocking, and full")
        data = data[written:]


def write(
    file: IO[Any],
    fields: Mapping[str, Any],
    key: str | os.PathLike[str] | None = None,
    *,
    source: str | os.PathLike[str] | None = None,
    meta: Mapping[str, str] | None = None,
) -> None:
    """Adds a record to an open file, such as sys.stdout. If a value is refused, with Error, nothing is written.

    Arrays, str, int and bytes become fields of the kinds array, text, int and bytes, and dicts and lists json.
    `meta` adds metadata, such as {"image:kind": "image", "image:layout": "hwc"} or another record's. `key` and
    `source` replace those in it, and are "-" by default.
    """
    metadata = {"format": FORMAT, "key": "-", "source": "-", **(meta or {})}
    metadata["format"] = FORMAT
    for which, given in (("key", key), ("source", source)):
        if given is not None:
            _put_name(metadata, which, given)
    tensors = {}
    for name, value in fields.items():
        _check_text(name)
        try:
            kind, tensors[name] = _store(value, metadata.get(f"{name}:kind"))
        except (TypeError, ValueError, RecursionError) as error:
            raise Error(f"{name!r}: {error}") from None
        is_attribute = ":" in name and name.partition(":")[0] in fields
        if kind != "array" or not is_attribute or f"{name}:kind" in metadata:
            metadata[f"{name}:kind"] = kind
    tensors = dict(sorted(tensors.items(), key=lambda item: -item[1].itemsize))  # which keeps each aligned
    header = _make_header(metadata, tensors)
    binary: Any = file
    if isinstance(file, io.TextIOWrapper):
        file.flush()
        binary = file.buffer
    _write_all(binary, memoryview(header))
    for array in tensors.values():
        _write_all(binary, array.reshape(-1).view(np.uint8).data)
