"""What decant(5) says of a record: its types, and what makes a header valid."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

FORMAT = "decant/1"
HEADER_LIMIT = 16 << 20
RECORD_LIMIT = 4 << 30
MOST_AXES = 32
STRING_KINDS = ("text", "json", "bytes")

NUMPY_TYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype("?"),
    **{f"{letter}{8 * size}": np.dtype(f"<{letter.lower()}{size}") for letter in "UI" for size in (1, 2, 4, 8)},
    **{f"F{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
# The floats that NumPy lacks are read as their bits.
STORED_TYPES: dict[str, np.dtype[Any]] = {
    **NUMPY_TYPES,
    "BF16": np.dtype("<u2"),
    "F8_E4M3": np.dtype("u1"),
    "F8_E5M2": np.dtype("u1"),
}


class Error(Exception):
    """A stream is cut or malformed, its producer failed, or a value has no place in a record."""

    __module__ = "decant"


class Record(dict[str, Any]):
    """Values by name. `meta` holds the metadata, which is all strings."""

    __module__ = "decant"

    def __init__(self, fields: Any = (), meta: Mapping[str, str] | None = None) -> None:
        super().__init__(fields)
        self.meta = dict(meta or {})


class Entry(NamedTuple):
    """A tensor, as a header describes it."""

    start: int
    end: int
    name: str
    dtype: str
    shape: tuple[int, ...]
    kind: str


def _are_counts(value: object) -> bool:
    return isinstance(value, list) and all(type(item) is int and item >= 0 for item in value)


def _parse_entry(name: str, description: object, kind: str) -> Entry:
    get = description.get if isinstance(description, dict) else {}.get
    dtype: Any = get("dtype")
    shape: Any = get("shape")
    offsets: Any = get("data_offsets")
    if not _are_counts(offsets) or len(offsets) != 2:
        raise Error(f"{name!r}: its data_offsets are not a start and an end")
    if not isinstance(dtype, str) or dtype not in STORED_TYPES:
        raise Error(f"{name!r}: unknown dtype {dtype!r:.20}")
    if not _are_counts(shape) or len(shape) > MOST_AXES:
        raise Error(f"{name!r}: its shape is not a list of at most {MOST_AXES} sizes")
    if math.prod(shape) * STORED_TYPES[dtype].itemsize != offsets[1] - offsets[0]:
        raise Error(f"{name!r}: its shape does not match the {offsets[1] - offsets[0]} bytes that its offsets give")
    if kind in STRING_KINDS and (dtype != "U8" or len(shape) != 1):
        raise Error(f"{name!r}: a {kind} field must be U8 with one axis")
    return Entry(offsets[0], offsets[1], name, dtype, tuple(shape), kind)


def parse_header(text: bytearray) -> tuple[dict[str, str], list[Entry]]:
    """Returns the metadata, and the tensors in the order of their data."""
    try:
        header = json.loads(text.decode())
    except (ValueError, RecursionError) as error:
        raise Error(f"its header is not JSON: {error}") from None
    if not isinstance(header, dict):
        raise Error("its header is not an object of tensors")
    meta = header.pop("__metadata__", None) or {}
    if not isinstance(meta, dict) or not all(isinstance(value, str) for value in meta.values()):
        raise Error("__metadata__ is not an object of strings")
    version = meta.get("format", FORMAT)
    if version.startswith("decant/") and version != FORMAT:
        raise Error(f"its format is {version!r:.20}, and this release reads {FORMAT}")
    entries = sorted(_parse_entry(name, entry, meta.get(f"{name}:kind", "array")) for name, entry in header.items())
    offset = 0
    for entry in entries:
        if entry.start != offset:
            raise Error(f"{entry.name!r}: its data starts at {entry.start}, where {offset} was expected")
        offset = entry.end
    return meta, entries
