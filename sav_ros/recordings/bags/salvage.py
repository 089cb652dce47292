"""The whole messages of a bag file that was cut short, read from its start without an index."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from mcap import records, stream_reader
from rosbags.rosbag1 import reader as ros1
from rosbags.typesys.msg import normalize_msgtype

Stored = tuple[str, str, int, bytes]
"""A message's topic, type, time of recording in nanoseconds, and serialised bytes."""

_MAX_RECORD = 2**30


def _mcap(path: Path) -> Iterator[Stored]:
    schemas: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    with path.open("rb") as file:
        for record in stream_reader.StreamReader(file, record_size_limit=_MAX_RECORD).records:
            if isinstance(record, records.Schema):
                schemas[record.id] = record.name
            elif isinstance(record, records.Channel):
                channels[record.id] = record.topic, schemas.get(record.schema_id, "")
            elif isinstance(record, records.Message):
                yield *channels[record.channel_id], record.log_time, record.data


def _sqlite(path: Path) -> Iterator[Stored]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        # Otherwise SQLite refuses a file that is shorter than its header says. It writes nothing.
        database.execute("PRAGMA writable_schema = ON")
        topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        # One at a time, because a cursor reads ahead and would lose the last whole row.
        query, last = "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? LIMIT 1", 0
        while row := database.execute(query, (last,)).fetchone():
            last = row[0]
            yield *topics[row[1]], row[2], row[3]


def _ros1(path: Path) -> Iterator[Stored]:
    with path.open("rb") as file:
        if file.readline(20) != b"#ROSBAG V2.0\n":
            raise ros1.ReaderError("it does not begin as a ROS 1 bag does")
        yield from _ros1_records(file, path.stat().st_size, {})


def _ros1_records(
    file: BinaryIO, size: int, topics: dict[int, tuple[str, str]]
) -> Iterator[Stored]:
    while file.tell() < size:
        header, length = ros1.Header.read(file), ros1.read_uint32(file)
        kind = header.get_uint8("op")
        if kind == ros1.RecordType.CHUNK and header.get_string("compression") == "none":
            continue  # its records follow as they are, and the last chunk may state no length
        data = ros1.read_bytes(file, min(length, size))
        if kind == ros1.RecordType.CHUNK:
            chunk = ros1.decompressors[header.get_string("compression")](data)
            yield from _ros1_records(BytesIO(chunk), len(chunk), topics)
        elif kind == ros1.RecordType.CONNECTION:
            fields = ros1.Header.read(BytesIO(length.to_bytes(4, "little") + data))
            topic, name = ros1.normalize(header.get_string("topic")), fields.get_string("type")
            topics[header.get_uint32("conn")] = topic, normalize_msgtype(name)
        elif kind == ros1.RecordType.MSGDATA:
            yield *topics[header.get_uint32("conn")], header.get_time("time"), data


SCANNERS: dict[str, Callable[[Path], Iterator[Stored]]] = {
    ".mcap": _mcap,
    ".db3": _sqlite,
    ".bag": _ros1,
}
"""By suffix. Each raises, with whatever its library raises, where the damage begins."""
