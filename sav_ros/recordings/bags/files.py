"""A bag's storage files as one run of messages. metadata.yaml is not needed."""

import shutil
import sqlite3
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from sav_ros.errors import InputError
from sav_ros.recordings.bags.parts import NAME, held_parts, listed_files, part_name, storage_files
from sav_ros.recordings.bags.salvage import SCANNERS
from sav_ros.recordings.bags.undefined import INDEXERS, Index, Raw

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


@cache
def typestore(ros1: bool = False) -> Any:
    """The standard message types. Those that we read are the same in every ROS 2 release."""
    return get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)


class BagFiles:
    """`note` is told of everything that is lost."""

    def __init__(self, path: Path, stack: ExitStack, note: Callable[[str], None]) -> None:
        files = storage_files(path)
        self._parts = [_Part(file, stack, note) for file in files]
        if not any(part.readable for part in self._parts):
            raise InputError(f"{path} is not a bag that can be read: {self._parts[0].damage}")
        if path.is_dir() or path.name == "metadata.yaml":
            folder, read = files[0].parent, {part_name(file.name) for file in files}
            for name in sorted(set(map(part_name, listed_files(folder))) - read):
                note(f"{name} is listed in metadata.yaml but missing: its messages are lost")
            for name in sorted(held_parts(folder).keys() - read):
                note(f"{name} is not listed in metadata.yaml, and was left out")
        self.types = {topic: kind for part in self._parts for topic, kind in part.types.items()}
        self.counts = sum((part.counts for part in self._parts), Counter[str]())
        self.start = min(part.start for part in self._parts)
        self.end = max(part.end for part in self._parts)

    def messages(
        self, topics: Collection[str], start: int = 0, stop: int = 2**63 - 1
    ) -> Iterator[Raw]:
        """Those recorded from `start` and before `stop`, in order."""
        for part in self._parts:
            if part.start < stop and part.end > start and any(map(part.counts.get, topics)):
                yield from part.messages(topics, start, stop)

    def decode(self, topic: str, data: bytes) -> Any:
        """A message of one of the standard types."""
        ros1, kind = self._parts[0].suffix == ".bag", self.types[topic]
        try:
            if ros1:
                return typestore(True).deserialize_ros1(data, kind)
            if data[:4] == _ZSTD_MAGIC:  # rosbag2 may compress each message
                data = zstd.decompress(data)
            return typestore().deserialize_cdr(data, kind)
        except Exception as error:  # generated code, which fails in many ways on damaged bytes
            raise InputError(f"a message on {topic} is not a whole {kind}") from error


class _Part:
    """One file, through its index if that is sound, and otherwise from its start."""

    def __init__(self, path: Path, stack: ExitStack, note: Callable[[str], None]) -> None:
        match = NAME.fullmatch(path.name)
        assert match
        self.suffix, self._name, self._note = match[2].lower(), path.name, note
        self._path = _plain_copy(path, self.suffix, stack)
        self.types: dict[str, str] = {}
        self.counts = Counter[str]()
        self.start, self.end, self.damage = 2**63 - 1, 0, ""
        self._index: Index | None = None
        try:
            self._index = index = _index_of(self._path, self.suffix, stack)
        except PermissionError:
            raise
        except Exception as error:  # rosbags lets its libraries' errors through
            self.damage = str(error) or repr(error)
            self._survey()
            return
        for topic, self.types[topic], count in index.topics:
            self.counts[topic] += count
        if self.counts.total():
            self.start, self.end = index.start, index.end

    @property
    def readable(self) -> bool:
        return bool(self._index or self.types)

    def messages(self, topics: Collection[str], start: int, stop: int) -> Iterator[Raw]:
        time = self.start
        try:
            if self._index:
                for topic, time, data in self._index.messages(topics, start, stop):
                    yield topic, time, data
            else:
                for topic, _, time, data in SCANNERS[self.suffix](self._path):
                    if time >= stop:
                        return
                    if time >= start and topic in topics:
                        yield topic, time, data
        except Exception as error:
            if self._index:
                seconds = (time - self.start) / 1e9
                self._note(f"{self._name} is damaged {seconds:.2f} s in; the rest is lost: {error}")

    def _survey(self) -> None:
        with suppress(Exception):
            for topic, self.types[topic], time, _ in SCANNERS[self.suffix](self._path):  # noqa: B020
                self.counts[topic] += 1
                self.start, self.end = min(self.start, time), max(self.end, time + 1)
        self._note(
            f"{self._name} is cut short or damaged: {self.counts.total()} whole messages over "
            f"{max(self.end - self.start, 0) / 1e9:.2f} s were recovered; any later ones are lost"
        )


def _index_of(path: Path, suffix: str, stack: ExitStack) -> Index:
    try:
        reader: Any = stack.enter_context((rosbag1 if suffix == ".bag" else rosbag2).Reader(path))
    except Exception as error:
        if suffix in INDEXERS and isinstance(error.__cause__ or error, KeyError):
            return INDEXERS[suffix](path, stack)
        raise

    def messages(topics: Collection[str], start: int, stop: int) -> Iterator[Raw]:
        wanted = [each for each in reader.connections if each.topic in topics]
        for connection, time, data in reader.messages(wanted, start, stop):
            yield connection.topic, time, data

    topics = [(each.topic, each.msgtype, each.msgcount) for each in reader.connections]
    return Index(topics, reader.start_time, reader.end_time, messages)


def _plain_copy(path: Path, suffix: str, stack: ExitStack) -> Path:
    """`path`, or a temporary copy if it is compressed whole or has an unapplied SQLite log."""
    log = path.with_name(f"{path.name}-wal")
    packed, logged = path.suffix.lower() == ".zstd", log.exists() and log.stat().st_size > 0
    if not (packed or logged):
        return path
    copy = Path(stack.enter_context(TemporaryDirectory()), f"part{suffix}")
    # A stream that is cut short leaves a file that is cut short, which is then reported.
    source = zstd.open(path, "rb") if packed else path.open("rb")
    with source, copy.open("wb") as target, suppress(EOFError, zstd.ZstdError):
        shutil.copyfileobj(source, target)
    if logged:
        shutil.copyfile(log, f"{copy}-wal")
        with suppress(sqlite3.Error), closing(sqlite3.connect(copy)) as database:
            database.execute("PRAGMA journal_mode = DELETE")
    return copy
