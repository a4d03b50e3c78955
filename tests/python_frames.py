"""Python's frames, for recordings that are written byte by byte."""

import struct

from perfdata import MMAP2, USER, text


def python_frame(function, line):
    """The entry in a call chain for a line of the function with this number."""
    return (0x70 << 56 | function << 24 | line) + 1


def python_function_record(recording, function, name, file, name_length=None):
    """Names the function with this number."""
    length = len(name.encode()) if name_length is None else name_length
    body = struct.pack("<iiQQQ24xII", -1, -1, python_frame(function, 0) - 1, 1 << 24, length, 1, 0)
    recording.add(MMAP2, body + text(f"[python] {name} {file}"), USER)
