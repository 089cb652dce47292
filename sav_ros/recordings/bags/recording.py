"""A bag as a recording: its images paired as the live node pairs them."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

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


class _Recorded(NamedTuple):
    """A capture, and where its images are."""

    capture: Capture
    places: tuple[tuple[int, int], ...]
    """Each image's time of recording and stamp."""


class BagRecording(Recording):
    """`maps` names depth or disparity topics, which each sample then carries under those keys."""

    def __init__(self, path: Path, settings: RecordingSettings, maps: Mapping[str, str]) -> None:
        super().__init__(str(path), settings)
        with self._resources as stack:
            self._bag = bag = BagFiles(path, stack, self.note)
            held = BagTopics(self.name, bag.types, bag.counts)
            self.topics = held.stereo(settings)
            if self.topics.remark:
                self.note(self.topics.remark)
            self._maps = {key: held.named(name, IMAGE, DISPARITY) for key, name in maps.items()}
            # A camera_info may be recorded once only, and later than the first images.
            self._first_infos = {topic: self._first(topic) for topic in self.topics.infos}
            self._infos = dict(self._first_infos)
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
        pairer = self._pairer()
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

    @property
    def indices(self) -> Sequence[int]:
        """The first use reads the bag through once, without decoding its pictures."""
        return range(len(self._contents))

    def _sample(self, index: int) -> Sample:
        capture, places = self._contents[index]
        views = [self._at(topic, *at) for topic, at in zip(self.topics.images, places, strict=True)]
        return Sample(index, replace(capture, left=views[0], right=(*views, None)[1]))

    @cached_property
    def _contents(self) -> list[_Recorded]:
        pairer = self._pairer()
        found = [
            item._replace(capture=replace(item.capture, left=None, right=None))
            for item in self._read(pairer, self._bag.start, self._bag.end)
            if isinstance(item, _Recorded)
        ]
        if not found and any(pairer.received):
            raise self._unpaired(pairer)
        return found

    def _at(self, topic: str, time: int, stamp: int) -> Any:
        for _, _, data in self._bag.messages([topic], time, time + 1):
            if stamp_of(message := self._bag.decode(topic, data)) == stamp:
                return message
        raise InputError(f"{self.name} has changed: an image on {topic} can no longer be read")

    def _pairer(self) -> Pairer:
        if self.settings.receive_time:
            return Pairer(replace(self.settings, approximate_sync=True))
        self._check_stamped()
        return Pairer(self.settings)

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

    def _read(self, pairer: Pairer, start: int, stop: int) -> Iterator[_Recorded | tuple[str, Any]]:
        """Each capture, and each map's topic and message, as they were recorded."""
        images, settings, alone = self.topics.images, self.settings, 0
        raw = looks_raw(images[0])
        if start <= self._bag.start:
            self._infos = dict(self._first_infos)
        infos = self._infos
        wanted = {*images, *self._infos, *self._maps.values()}
        for topic, time, data in self._bag.messages(wanted, start, stop):
            try:
                message = self._bag.decode(topic, data)
            except InputError as error:
                self.note(f"{error}, and was skipped")
                continue
            if topic in infos:
                infos[topic] = message
            elif topic not in images:
                yield topic, message
            else:
                stamp = time if settings.receive_time else stamp_of(message)
                side, timed = images.index(topic), (time, message)
                if pair := pairer.add(side, stamp, timed) if images[1:] else (stamp, timed):
                    stamp, *found = pair
                    left, right, *_ = *(image for _, image in found), None
                    both: Any = tuple(infos.values()) or None
                    capture = Capture(
                        stamp,
                        left,
                        right,
                        both,
                        raw,
                        left.header.frame_id,
                        crossed=settings.crossed,
                    )
                    yield _Recorded(capture, tuple((at, stamp_of(image)) for at, image in found))
                elif (alone := alone + 1) == sum(pairer.received) and min(
                    pairer.received
                ) > _GIVE_UP:
                    raise self._unpaired(pairer)

    def _with_maps(
        self, items: Iterator[_Recorded | tuple[str, Any]]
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
            if isinstance(item, _Recorded):
                waiting.append(item.capture)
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
