"""Memory for large arrays, used again once nothing refers to it.

The kernel takes longer to supply and clear a batch's worth of fresh pages than to fill them from a pipe.
"""

from __future__ import annotations

import ctypes
import fcntl
import mmap
import os
import weakref
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

LARGE = 1 << 20  # bytes; below this, malloc keeps memory well enough
MOST_BLOCKS = 16  # any more that are in use at once go back to the system afterwards

_LIBC = ctypes.CDLL(None, use_errno=True)  # conda's builds of Python lack os.memfd_create
_CLOSE_ON_EXEC = 1
_POPULATE = getattr(mmap, "MAP_POPULATE", 0)  # from Python 3.10
CAN_SHARE = hasattr(_LIBC, "memfd_create") and os.path.isdir("/proc/self/fd")


class Block(Protocol):
    size: int

    def is_free(self) -> bool: ...


AnyBlock = TypeVar("AnyBlock", bound=Block)


class Pool(Generic[AnyBlock]):
    def __init__(self, make: Callable[[int], AnyBlock]) -> None:
        self._make = make
        self._blocks: list[AnyBlock] = []

    def take(self, size: int) -> AnyBlock:
        """A free block of that size, or a little more. The caller lends it before taking another."""
        for block in self._blocks:
            if size <= block.size <= size + size // 4 and block.is_free():
                return block
        block = self._make(size)
        self._blocks = [*(kept for kept in self._blocks if not kept.is_free()), block][-MOST_BLOCKS:]
        return block

    def clear(self) -> None:
        self._blocks = []


class _Loan:
    """The base of a lent array, and so of every view and tensor that is made from it."""

    def __init__(self, memory: NDArray[np.uint8]) -> None:
        self._memory = memory
        self.__array_interface__ = memory.__array_interface__


class PrivateBlock:
    def __init__(self, size: int) -> None:
        self.size = size
        self._memory = np.empty(size, np.uint8)
        self._loan: Callable[[], _Loan | None] = lambda: None

    def is_free(self) -> bool:
        return self._loan() is None

    def lend(self, size: int) -> NDArray[np.uint8]:
        loan = _Loan(self._memory[:size])
        self._loan = weakref.ref(loan)
        return np.asarray(loan)


class SharedBlock:
    """Memory that is lent to other processes as a file descriptor. It takes no room in /dev/shm.

    Each loan opens the file anew and locks it. The kernel holds such a lock until every copy of that descriptor is
    closed and every mapping of it is gone, in whatever process, so no borrower has to say when it is done.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._fd = _LIBC.memfd_create(b"decant", _CLOSE_ON_EXEC)
        if self._fd < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        weakref.finalize(self, os.close, self._fd)
        os.ftruncate(self._fd, size)
        self.memory = np.frombuffer(mmap.mmap(self._fd, size, mmap.MAP_SHARED | _POPULATE), np.uint8)

    def is_free(self) -> bool:
        try:
            fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        fcntl.flock(self._fd, fcntl.LOCK_UN)
        return True

    def lend(self) -> int:
        """A descriptor, which the caller closes."""
        fd = os.open(f"/proc/self/fd/{self._fd}", os.O_RDWR)
        fcntl.flock(fd, fcntl.LOCK_SH)
        return fd
