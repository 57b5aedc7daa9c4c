"""Records from a command, whose failure is an error and never the end of the data."""

from __future__ import annotations

import codecs
import collections
import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Mapping, Sequence
from typing import IO, Any

from ._format import HEADER_LIMIT, RECORD_LIMIT, Error, Record
from ._read import Reader

_QUOTED_LINES = 10
_LONGEST_LINE = 4096
_GRACE_SECONDS = 5.0  # for a command to clean up after SIGTERM
_LAST_WORDS_SECONDS = 2.0  # a daemon that it started, such as ssh's, may hold standard error open for ever


def words_of(argv: Sequence[object]) -> list[str]:
    if isinstance(argv, (str, bytes)) or not argv:
        raise TypeError("expected a command as a list of words, such as ['shardcat', 'a.tar']")
    return [os.fsdecode(word) if isinstance(word, (bytes, os.PathLike)) else str(word) for word in argv]


def _not_started(program: str, error: OSError) -> Error:
    unfound = isinstance(error, FileNotFoundError) and error.filename == program and "/" not in program
    return Error(f"{error.filename or program}: {'no such command on the PATH' if unfound else error.strerror}")


def _failed(name: str, status: int, message: str) -> Error:
    ending = f"was killed ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
    return Error(f"{name} {ending}" + (f":\n{message}" if message else ""))


def description(words: list[str]) -> dict[str, Any]:
    """What a command with --describe prints."""
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise _not_started(words[0], error) from None
    name = os.path.basename(words[0])
    if done.returncode:
        raise _failed(name, done.returncode, done.stderr.decode(errors="backslashreplace").strip())
    try:
        return dict(json.loads(done.stdout))
    except (ValueError, TypeError):
        raise Error(f"{name} printed no JSON object for --describe") from None


class _Relay(threading.Thread):
    """Passes a command's standard error on as it comes, and keeps the lines that would explain a failure."""

    def __init__(self, pipe: IO[bytes]) -> None:
        super().__init__(name="decant stderr", daemon=True)
        self._pipe = pipe
        self._errors: collections.deque[str] = collections.deque(maxlen=_QUOTED_LINES)
        self._warnings: collections.deque[str] = collections.deque(maxlen=_QUOTED_LINES)

    def run(self) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        unfinished = ""
        with self._pipe:
            while piece := self._pipe.read(1 << 16):
                text = decoder.decode(piece)
                *lines, unfinished = (unfinished[-_LONGEST_LINE:] + text).split("\n")
                self._keep(lines)
                with contextlib.suppress(OSError, ValueError, AttributeError):  # ours is broken, closed or None
                    sys.stderr.write(text)
                    sys.stderr.flush()
        self._keep([unfinished])

    def _keep(self, lines: list[str]) -> None:
        for line in filter(None, lines):
            (self._warnings if ": warning: " in line else self._errors).append(line)

    def finish(self) -> None:
        if threading.current_thread() is not self:  # where the garbage collector can close a run
            self.join(_LAST_WORDS_SECONDS)

    def message(self) -> str:
        return "\n".join(self._errors.copy() or self._warnings.copy())


def _has_exited(pid: int, *, wait: bool) -> bool:
    """Leaves the process a zombie, so that no other can take its number before its group is signalled."""
    return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT | (0 if wait else os.WNOHANG)) is not None


def _end(process: subprocess.Popen[bytes], parent: int) -> None:
    """Ends a command and all that it started. Closing the pipe is not enough: a fork may hold it open too."""
    if os.getpid() != parent or process.returncode is not None:
        return
    with contextlib.suppress(ChildProcessError, ProcessLookupError, PermissionError):
        _has_exited(process.pid, wait=False)
        os.killpg(process.pid, signal.SIGTERM)
        if process.stdout:
            process.stdout.close()
        deadline = time.monotonic() + _GRACE_SECONDS
        while not _has_exited(process.pid, wait=False):
            if time.monotonic() > deadline:
                os.killpg(process.pid, signal.SIGKILL)
            time.sleep(0.002)
    process.wait()


class Run(Reader):
    """What `run` returns. The command is ended by `close`, or when this is collected or Python exits."""

    def __init__(self, argv: Sequence[object], *, limit_record: int, limit_header: int, **options: Any) -> None:
        words, pipe = words_of(argv), subprocess.PIPE
        try:
            # A session of its own lets a whole pipeline be ended, and leaves Ctrl-C for Python to act on.
            process = subprocess.Popen(words, bufsize=0, stdout=pipe, stderr=pipe, start_new_session=True, **options)
        except OSError as error:
            raise _not_started(words[0], error) from None
        assert process.stdout and process.stderr
        self._process, self._parent = process, os.getpid()
        self._end = weakref.finalize(self, _end, process, self._parent)
        self._relay = _Relay(process.stderr)
        self._relay.start()
        name = os.path.basename(words[0])
        super().__init__(process.stdout, name, owns_file=True, limit_record=limit_record, limit_header=limit_header)

    def close(self) -> None:
        """Ends the command, and waits for it."""
        if self._end.alive:
            self._end()
            self._relay.finish()
        super().close()

    def _next_record(self) -> Record | None:
        if os.getpid() != self._parent:
            raise Error(f"{self._name}: only the process that started a command can read it")
        try:
            record = super()._next_record()
        except Error:
            if self._at_end:  # its death explains a cut better than the cut does
                self._check_status()
            raise
        if record is None:
            self._check_status()
        return record

    def _check_status(self) -> None:
        try:
            _has_exited(self._process.pid, wait=True)
        except ChildProcessError:  # where Popen would report success
            raise Error(f"{self._name}: its exit status was lost; is SIGCHLD ignored?") from None
        status = self._process.wait()
        self._end.detach()
        self._relay.finish()
        if status:
            raise _failed(self._name, status, self._relay.message())


def run(
    argv: Sequence[object],
    *,
    stdin: IO[Any] | int | None = None,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    limit_record: int = RECORD_LIMIT,
    limit_header: int = HEADER_LIMIT,
) -> Run:
    """Starts a command, with no shell, and yields its records as `read` does. Its standard error is passed on.

    If it fails or is killed, Error with its message follows the last record.
    """
    return Run(argv, limit_record=limit_record, limit_header=limit_header, stdin=stdin, cwd=cwd, env=env)
