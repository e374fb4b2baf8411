"""Loads a trace into Perfetto's own trace processor, and asks it questions in SQL."""
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .process import TIME_LIMIT_S

APPEND, FINALIZE, QUERY = 1, 2, 3  # The methods of trace_processor.proto.


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7f | 0x80]) + _varint(number >> 7)


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _take_varint(data: bytes) -> tuple[int, bytes]:
    size = next(i for i, byte in enumerate(data, 1) if byte < 0x80)
    return sum((byte & 0x7f) << 7 * i for i, byte in enumerate(data[:size])), data[size:]


def _find(message: bytes, wanted: int, *inner: int) -> Iterator[bytes]:
    """The contents of the fields at this path of numbers."""
    while message:
        key, message = _take_varint(message)
        size, message = _take_varint(message)
        if key & 7 == 2:
            contents, message = message[:size], message[size:]
            if key >> 3 == wanted:
                yield from _find(contents, *inner) if inner else [contents]


def query(engine: Path, trace: Path, *selects: str) -> list[list[Any]]:
    """For each of `selects`, which has one column named `row`, its values read as JSON."""
    requests = [_field(2, APPEND) + _field(101, trace.read_bytes()), _field(2, FINALIZE)]
    for select in selects:
        sql = f"SELECT json_group_array(json(row)) FROM ({select})"
        requests.append(_field(2, QUERY) + _field(103, _field(1, sql.encode())))
    stream = b"".join(_field(1, _field(1, number) + request) for number, request in enumerate(requests))
    node = ["node", "--liftoff-only", str(Path(__file__).with_name("perfetto_engine.js")), str(engine)]
    replies = subprocess.check_output(node, input=stream, timeout=TIME_LIMIT_S)
    errors = [*_find(replies, 1, 5), *_find(replies, 1, 201, 2), *_find(replies, 1, 203, 2)]
    assert not any(errors), errors
    return [json.loads(cell.rstrip(b"\0")) for cell in _find(replies, 1, 203, 3, 5)]
