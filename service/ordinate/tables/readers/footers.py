"""How large a Parquet or Arrow file says it is, read before anything is decompressed.

polars tells neither, and ends the process when it cannot allocate what a file asks for.
The field numbers are those of parquet.thrift and of Arrow's Message.fbs and File.fbs.
"""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Extent:
    """`size` is in bytes after decompression."""

    row_count: int
    column_count: int
    size: int


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("its sizes do not add up")


class _Thrift:
    """Thrift's compact protocol: a struct is a dict by field number."""

    def __init__(self, data: bytes) -> None:
        self._stream = io.BytesIO(data)
        self._size = len(data)

    def struct(self) -> dict[int, Any]:
        fields, number = {}, 0
        while byte := self._byte():
            number = number + (byte >> 4) if byte >> 4 else self._integer()
            fields[number] = byte & 15 == 1 if byte & 15 in (1, 2) else self._value(byte & 15)
        return fields

    def _value(self, kind: int) -> Any:
        if kind in (4, 5, 6):
            return self._integer()
        if kind in (1, 2, 3):
            return self._byte()
        if kind in (7, 8):
            return self._stream.read(8 if kind == 7 else self._count(self._varint()))
        if kind in (9, 10):
            byte = self._byte()
            return [
                self._value(byte & 15)
                for _ in range(self._count(self._varint() if byte >= 0xF0 else byte >> 4))
            ]
        _require(kind == 12)
        return self.struct()

    def _count(self, count: int) -> int:
        _require(count <= self._size)
        return count

    def _byte(self) -> int:
        return self._stream.read(1)[0]

    def _varint(self) -> int:
        value = shift = 0
        while (byte := self._byte()) & 0x80:
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            _require(shift < 70)
        return value | byte << shift

    def _integer(self) -> int:
        value = self._varint()
        return (value >> 1) ^ -(value & 1)


def parquet_extent(data: bytes) -> Extent:
    """From the footer's row groups."""
    _require(data.endswith(b"PAR1"))
    (length,) = struct.unpack("<I", data[-8:-4])
    footer = _Thrift(data[-8 - length : -8]).struct()
    schema, row_count, groups = footer[2], footer[3], footer[4]
    chunks = [chunk[3] for group in groups for chunk in group[1]]
    _require(all(group[3] >= 0 for group in groups) and row_count == sum(group[3] for group in groups))
    _require(all(0 <= chunk[7] <= len(data) and chunk[5] >= 0 and chunk[6] >= 0 for chunk in chunks))
    _require(all(0 <= element.get(5, 0) <= len(schema) for element in schema))
    # Runs of equal values take no room in the file, and eight bytes each in memory.
    size = sum(max(chunk[6], 8 * chunk[5]) for chunk in chunks)
    return Extent(row_count, schema[0].get(5, 0), size)


@dataclass(frozen=True)
class _Flat:
    """A FlatBuffers table."""

    data: bytes
    at: int

    def number(self, field: int, layout: str) -> int:
        at = self._field(field)
        return _unpack(layout, self.data, at) if at else 0

    def table(self, field: int) -> "_Flat | None":
        at = self._field(field)
        return _follow(self.data, at) if at else None

    def vector(self, field: int, layout: str) -> list[tuple[int, ...]]:
        vector = self.table(field)
        if vector is None:
            return []
        size = _unpack("<I", self.data, vector.at) * struct.calcsize(layout)
        _require(vector.at + 4 + size <= len(self.data))
        return list(struct.iter_unpack(layout, self.data[vector.at + 4 : vector.at + 4 + size]))

    def _field(self, field: int) -> int:
        vtable = self.at - _unpack("<i", self.data, self.at)
        slot = 4 + 2 * field
        offset = _unpack("<H", self.data, vtable + slot) if slot < _unpack("<H", self.data, vtable) else 0
        return self.at + offset if offset else 0


def _unpack(layout: str, data: bytes, at: int) -> int:
    _require(at >= 0)
    return int(struct.unpack_from(layout, data, at)[0])


def _follow(data: bytes, at: int) -> _Flat:
    return _Flat(data, at + _unpack("<I", data, at))


_SCHEMA, _DICTIONARY, _RECORDS = 1, 2, 3


def arrow_extent(data: bytes) -> Extent:
    """From the header of each message."""
    footer = _follow(data, len(data) - 10 - _unpack("<I", data, len(data) - 10)) if data[0] != 0xFF else None
    schema = footer.table(1) if footer else None
    row_count = size = 0
    for message, body in _file_messages(data, footer) if footer else _stream_messages(data):
        kind, header = message.number(1, "<B"), message.table(2)
        if kind == _SCHEMA:
            schema = header
        elif header and (records := header.table(1) if kind == _DICTIONARY else header):
            row_count += records.number(0, "<q") if kind == _RECORDS else 0
            size += _records_size(records, body, message.number(3, "<q"))
    return Extent(row_count, len(schema.vector(1, "<I")) if schema else 0, size)


def _message(data: bytes, at: int) -> tuple[_Flat, int]:
    """The message at an offset, and where its body starts."""
    message, body = _follow(data, at + 8), at + 8 + _unpack("<I", data, at + 4)
    _require(0 <= message.number(3, "<q") <= len(data) - body)
    return message, body


def _stream_messages(data: bytes) -> Iterator[tuple[_Flat, int]]:
    at = 0
    while at < len(data):
        _require(data.startswith(b"\xff\xff\xff\xff", at))
        if not _unpack("<I", data, at + 4):
            return
        message, body = _message(data, at)
        yield message, body
        at = body + message.number(3, "<q")


def _file_messages(data: bytes, footer: _Flat) -> Iterator[tuple[_Flat, int]]:
    for at, header_length, body_length in footer.vector(2, "<qi4xq") + footer.vector(3, "<qi4xq"):
        message, body = _message(data, at)
        _require(body == at + header_length and body_length == message.number(3, "<q"))
        yield message, body


def _records_size(records: _Flat, body: int, body_length: int) -> int:
    buffers = [(offset, length) for offset, length in records.vector(2, "<qq") if length]
    _require(all(offset >= 0 and 0 < length <= body_length - offset for offset, length in buffers))
    counts = [records.number(0, "<q"), *(count for count, _ in records.vector(1, "<qq"))]
    _require(min(counts) >= 0 and all(0 <= count <= len(buffers) for (count,) in records.vector(4, "<q")))
    if records.table(3):  # Each compressed buffer starts with its full length.
        buffers = [
            (offset, max(length, _unpack("<q", records.data, body + offset))) for offset, length in buffers
        ]
    return max(sum(length for _, length in buffers), 8 * max(counts))
