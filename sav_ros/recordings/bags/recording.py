"""A bag as a recording: its images paired as the live node pairs them."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

from sav_ros.errors import InputError
from sav_ros.pipeline.capture import Capture
from sav_ros.pipeline.decoding import stamp_of
from sav_ros.pipeline.pairing import Pairer
from sav_ros.pipeline.sensor_messages import DISPARITY, IMAGE
from sav_ros.pipeline.topics import looks_raw
from sav_ros.recordings.bags.files import BagFiles
from sav_ros.recordings.bags.topics import BagTopics
from sav_ros.recordings.maps import StoredMap
from sav_ros.recordings.recording import Recording, Sample
from sav_ros.recordings.settings import RecordingSettings

_MAP_DELAY = 30
"""Pairs that may pass before a map made from one of them is recorded."""
_MAP_TOLERANCE = 5e6
_GIVE_UP = 300
"""Images without a single pair, after which the rest of a long bag is not worth reading."""


class BagRecording(Recording):
    """`maps` names depth or disparity topics, which each sample then carries under those keys."""

    def __init__(self, path: Path, settings: RecordingSettings, maps: Mapping[str, str]) -> None:
        super().__init__(str(path), settings)
        with self._resources as stack:
            self._bag = bag = BagFiles(path, stack, self.note)
            held = BagTopics(self.name, bag.types, bag.counts)
            self.topics = held.stereo(settings)
            self._maps = {key: held.named(name, IMAGE, DISPARITY) for key, name in maps.items()}
            # A camera_info may be recorded once only, and later than the first images.
            self._infos = {topic: self._first(topic) for topic in self.topics.infos}
            self._map_infos = {
                topic: self._first(info)
                for topic in self._maps.values()
                if bag.types[topic] == IMAGE and (info := held.info_beside(topic))
            }
            self._resources = stack.pop_all()
        self.length = min(bag.counts[topic] for topic in self.topics.images)
        self.duration = bag.end - bag.start
        for side, topic in zip(("left", "right"), self.topics.images, strict=False):
            self.counts[f"{side}_rate_hz"] = (bag.counts[topic] - 1) * 1e9 / max(self.duration, 1)

    def samples(self) -> Iterator[Sample]:
        settings = self.settings
        pairer = Pairer(
            replace(settings, approximate_sync=True) if settings.receive_time else settings
        )
        if not settings.receive_time:
            self._check_stamped()
        numbers, paired, offset = count(), 0, 0
        for span in self.spans:
            start, stop = (int(min(self._bag.start + each, self._bag.end)) for each in span)
            for capture, maps in self._with_maps(self._read(pairer, start, stop)):
                paired += 1
                if capture.right is not None:
                    offset = max(offset, abs(stamp_of(capture.right) - stamp_of(capture.left)))
                yield Sample(next(numbers), capture, maps=maps)
        if len(self.topics.images) == 2:
            if not paired and any(pairer.received):
                raise self._unpaired(pairer)
            self.counts["unpaired_images"] = lone = sum(pairer.received) - 2 * paired
            self.counts["largest_stamp_offset_ms"] = offset / 1e6
            if lone:
                self.note(f"{lone} of {sum(pairer.received)} images found no partner")

    def _check_stamped(self) -> None:
        probe, images = Pairer(self.settings), self.topics.images
        for topic, _, data in islice(self._bag.messages(images), 4):
            with suppress(InputError):
                probe.add(images.index(topic), stamp_of(self._bag.decode(topic, data)), None)
        if probe.unstamped:
            raise self._unpaired(probe)

    def _first(self, topic: str) -> Any:
        for _, _, data in self._bag.messages([topic]):
            return self._bag.decode(topic, data)
        raise InputError(f"{self.name} has no readable message on {topic}")

    def _read(self, pairer: Pairer, start: int, stop: int) -> Iterator[Capture | tuple[str, Any]]:
        """Each capture, and each map's topic and message, as they were recorded."""
        images, settings, alone = self.topics.images, self.settings, 0
        raw = looks_raw(images[0]) if settings.raw is None else settings.raw
        wanted = {*images, *self._infos, *self._maps.values()}
        for topic, time, data in self._bag.messages(wanted, start, stop):
            try:
                message = self._bag.decode(topic, data)
            except InputError as error:
                self.note(f"{error}, and was skipped")
                continue
            if topic in self._infos:
                self._infos[topic] = message
            elif topic not in images:
                yield topic, message
            else:
                stamp = time if settings.receive_time else stamp_of(message)
                side = images.index(topic)
                pair = pairer.add(side, stamp, message) if images[1:] else (stamp, message, None)
                if pair:
                    infos: Any = tuple(self._infos.values()) or None
                    stamp, left, right = pair
                    yield Capture(stamp, left, right, infos, raw, left.header.frame_id)
                elif (alone := alone + 1) == sum(pairer.received) and min(
                    pairer.received
                ) > _GIVE_UP:
                    raise self._unpaired(pairer)

    def _with_maps(
        self, items: Iterator[Capture | tuple[str, Any]]
    ) -> Iterator[tuple[Capture, dict[str, Any]]]:
        waiting: deque[Capture] = deque()
        recent: dict[str, deque[Any]] = {t: deque(maxlen=_MAP_DELAY) for t in self._maps.values()}
        tolerance = self.settings.approximate_sync_tolerance_seconds * 1e9 or _MAP_TOLERANCE

        def found(capture: Capture) -> dict[str, Any]:
            stamp, maps = stamp_of(capture.left), {}
            for key, topic in self._maps.items():
                gaps = [abs(stamp_of(message) - stamp) for message in recent[topic]]
                if gaps and min(gaps) <= tolerance:
                    message, info = recent[topic][gaps.index(min(gaps))], self._map_infos.get(topic)
                    maps[key] = partial(StoredMap.from_message, topic, message, info)
            return maps

        def settled(capture: Capture) -> bool:
            stamp = stamp_of(capture.left)
            return all(held and stamp_of(held[-1]) >= stamp for held in recent.values())

        for item in items:
            if isinstance(item, Capture):
                waiting.append(item)
            else:
                recent[item[0]].append(item[1])
            while waiting and (len(waiting) >= _MAP_DELAY or settled(waiting[0])):
                yield waiting[0], found(waiting.popleft())
        yield from ((capture, found(capture)) for capture in waiting)

    def _unpaired(self, pairer: Pairer) -> InputError:
        return InputError(
            f"{self.name} makes no pairs: {pairer.why_unpaired()}. "
            "--receive-time pairs them by when they were recorded"
        )
