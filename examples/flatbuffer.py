"""Just enough of FlatBuffers to write a file, with no schema compiler.

A table is a dict from field number to value. A value is a NumPy scalar, a string, an array, a
table or a list of tables.
"""

import struct
from typing import Any

import numpy as np

Table = dict[int, Any]


def serialize(root: Table, identifier: bytes) -> bytes:
    out = bytearray(bytes(4) + identifier)
    _link(out, 0, root)
    return bytes(out)


def _align(out: bytearray, alignment: int, ahead: int = 0) -> int:
    """Pads until the place `ahead` bytes on is aligned, and returns the size."""
    out += bytes(-(len(out) + ahead) % alignment)
    return len(out)


def _link(out: bytearray, place: int, value: Any) -> None:
    """Appends `value`, and points the offset at `place` to it."""
    start = _append_table(out, value) if isinstance(value, dict) else _append_vector(out, value)
    struct.pack_into("<I", out, place, start - place)


def _append_vector(out: bytearray, items: str | list[Table] | np.ndarray) -> int:
    start = _align(out, 16, ahead=4)
    if isinstance(items, str):
        text = items.encode(errors="surrogateescape")
        out += struct.pack("<I", len(text)) + text + b"\0"
    elif isinstance(items, list):
        out += struct.pack("<I", len(items)) + bytes(4 * len(items))
        for index, table in enumerate(items):
            _link(out, start + 4 + 4 * index, table)
    else:
        out += struct.pack("<I", items.size) + items.tobytes()
    return start


def _append_table(out: bytearray, table: Table) -> int:
    """Gives each field four bytes, which hold a scalar or the offset of anything else."""
    places = {field: 4 + 4 * index for index, field in enumerate(table)}
    size = 4 + 4 * len(table)
    fields = [places.get(field, 0) for field in range(max(table, default=-1) + 1)]
    vtable = _align(out, 2)
    out += struct.pack(f"<{2 + len(fields)}H", 4 + 2 * len(fields), size, *fields)

    start = _align(out, 4)
    out += struct.pack("<i", start - vtable) + bytes(size - 4)
    for field, value in table.items():
        if isinstance(value, np.generic):
            struct.pack_into("4s", out, start + places[field], value.tobytes())
        else:
            _link(out, start + places[field], value)
    return start
