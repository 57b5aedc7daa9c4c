"""Reads and writes streams of decant records. decant-python(7) is the manual.

for record in decant.run(["clipsample", "--frames", "8", "videos/"]):
    print(record.meta["key"], record["video"].shape)
"""

import importlib
from types import ModuleType

from ._format import Error, Record
from ._read import Reader, read
from ._run import Run, run
from ._write import write

__all__ = ["Error", "Reader", "Record", "Run", "read", "run", "write"]
__version__ = "0.3.0"


def __getattr__(name: str) -> ModuleType:
    """Imports decant.torch on first use, so that nothing else needs torch or waits for it."""
    if name == "torch":
        return importlib.import_module(".torch", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
