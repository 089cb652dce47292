"""Sound bag files that rosbags refuses, because a type's definition has the encoding `unknown`.

rosbag2 writes that when it cannot find a type's .msg file. We need no definitions.
"""

import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from mcap.reader import SeekingReader

Raw = tuple[str, int, bytes]
"""A message's topic, time of recording in nanoseconds, and serialised bytes."""


class Index(NamedTuple):
    """What a file holds, and a way to any part of it."""

    topics: list[tuple[str, str, int]]
    """Each one's name, type and number of messages."""
    start: int
    end: int
    messages: Callable[[Collection[str], int, int], Iterator[Raw]]
    """Those of some topics, from one time and before another."""


def _mcap(path: Path, stack: ExitStack) -> Index:
    reader = SeekingReader(stack.enter_context(path.open("rb")))
    summary = reader.get_summary()
    if not (summary and summary.statistics):
        raise ValueError("it has no summary")
    figures, kinds = summary.statistics, {key: s.name for key, s in summary.schemas.items()}
    topics = [
        (
            channel.topic,
            kinds.get(channel.schema_id, ""),
            figures.channel_message_counts.get(key, 0),
        )
        for key, channel in summary.channels.items()
    ]

    def messages(wanted: Collection[str], start: int, stop: int) -> Iterator[Raw]:
        found = reader.iter_messages(wanted, starting_at=start, ending_before=stop)
        for _, channel, message in found:
            yield channel.topic, message.log_time, message.data

    return Index(topics, figures.message_start_time, figures.message_end_time + 1, messages)


def _sqlite(path: Path, stack: ExitStack) -> Index:
    address = f"{path.resolve().as_uri()}?immutable=1"
    opened = sqlite3.connect(address, uri=True, check_same_thread=False)
    ask = stack.enter_context(closing(opened)).execute
    counts = dict(ask("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
    rows = ask("SELECT id, name, type FROM topics")
    topics = [(name, kind, counts.get(key, 0)) for key, name, kind in rows]
    start, last = ask("SELECT min(timestamp), max(timestamp) FROM messages").fetchone()

    def messages(wanted: Collection[str], start: int, stop: int) -> Iterator[Raw]:
        yield from ask(
            "SELECT name, timestamp, data FROM messages JOIN topics ON topic_id = topics.id "
            f"WHERE timestamp >= ? AND timestamp < ? AND name IN ({','.join('?' * len(wanted))}) "
            "ORDER BY timestamp",
            (start, stop, *wanted),
        )

    return Index(topics, start or 0, (last or 0) + 1, messages)


INDEXERS: dict[str, Callable[[Path, ExitStack], Index]] = {".mcap": _mcap, ".db3": _sqlite}
"""By suffix."""
