"""Python's frames, for recordings that are written byte by byte, and where real interpreters are."""

import os
import struct
from pathlib import Path

from perfdata import MMAP2, USER, text

PYTHONS = Path(os.environ.get("MPROF_PYTHONS") or Path.home() / ".cache/mprof-pythons")  # see tests/pythons


def python_frame(function, line):
    """The entry in a call chain for a line of the function with this number."""
    return (0x70 << 56 | function << 24 | line) + 1


def python_function_record(recording, function, name, file, name_length=None):
    """Names the function with this number."""
    length = len(name.encode()) if name_length is None else name_length
    body = struct.pack("<iiQQQ24xII", -1, -1, python_frame(function, 0) - 1, 1 << 24, length, 1, 0)
    recording.add(MMAP2, body + text(f"[python] {name} {file}"), USER)
