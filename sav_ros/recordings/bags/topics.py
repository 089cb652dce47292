"""Finding the stereo camera among a bag's topics."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from sav_ros.errors import InputError
from sav_ros.pipeline.sensor_messages import COMPRESSED, IMAGE, INFO
from sav_ros.pipeline.settings import CameraSettings
from sav_ros.pipeline.topics import info_beside, infos_for, looks_raw, rival_infos, unused_infos

_PARTNERS = {"left": "right", "Left": "Right", "infra1": "infra2", "cam0": "cam1"}
_PARTNERS |= {"camera0": "camera1", "cam_0": "cam_1", "camera_0": "camera_1"}
_NOT_PICTURES = re.compile("depth|disparity|confidence|mask", re.IGNORECASE)
_MAX_LISTED = 30
_Cameras = dict[str, list[tuple[str, ...]]]


@dataclass(frozen=True)
class StereoTopics:
    """Left, then right. A side-by-side camera has one image topic."""

    images: tuple[str, ...]
    infos: tuple[str, ...]
    """Both camera_info topics, or none."""
    remark: str
    """For the user, on camera_info topics that are left unused; often empty."""


class BagTopics:
    """What a bag holds. Every error ends with a list of it."""

    def __init__(self, name: str, types: Mapping[str, str], counts: Mapping[str, int]) -> None:
        self._name, self._types, self._counts = name, types, counts

    def stereo(self, settings: CameraSettings) -> StereoTopics:
        """The topics that `settings` name, or else those of the bag's only stereo camera."""
        images = self._images(settings)
        known = [t for t, kind in self._types.items() if kind == INFO and self._counts.get(t)]
        named = settings.left_info, settings.right_info
        found = [
            self.named(name, INFO) if name else topic
            for name, topic in zip(named, infos_for(images, known), strict=True)
        ]
        infos = tuple(filter(None, found))
        if settings.calibration:
            return StereoTopics(images, (), "")
        if len(set(infos)) < 2:
            remark = unused_infos(known, ())
            advice = ", so there is no calibration: choose with --left-info and --right-info"
            return StereoTopics(images, (), remark and remark + advice)
        remark = "" if all(named) else unused_infos(rival_infos(images, known), infos)
        advice = f", but {' and '.join(infos)}: --left-info and --right-info choose"
        return StereoTopics(images, infos, remark and remark + advice)

    def named(self, name: str, *kinds: str) -> str:
        """A topic that the user names. It must hold messages of one of these types."""
        topic = next((t for t in self._types if t.strip("/") == name.strip("/")), name)
        if not self._counts.get(topic):
            raise self._error(f"has no messages on {name}")
        if self._types[topic] not in kinds:
            raise self._error(f"has {self._types[topic]} on {name}, not {' or '.join(kinds)}")
        return topic

    def info_beside(self, image: str) -> str | None:
        """The camera_info that belongs to an image topic."""
        topic = info_beside(image)
        return topic if self._types.get(topic) == INFO and self._counts.get(topic) else None

    def _images(self, settings: CameraSettings) -> tuple[str, ...]:
        whole = settings.side_by_side
        named = (settings.left_image,) if whole else (settings.left_image, settings.right_image)
        if any(named):
            if not all(named):
                raise self._error("needs both --left-image and --right-image, or neither")
            return tuple(self.named(name, IMAGE, COMPRESSED) for name in named)
        pictures = [
            topic
            for topic, kind in sorted(self._types.items())
            if kind in (IMAGE, COMPRESSED) and not _NOT_PICTURES.search(topic.rpartition("/")[2])
        ]
        cameras: _Cameras = {t: [(t,)] for t in pictures} if whole else _cameras(pictures)
        filled = {
            name: usable
            for name, options in cameras.items()
            if (usable := [each for each in options if all(map(self._counts.get, each))])
        }
        if len(filled) == 1:
            (options,) = filled.values()
            return min(options, key=lambda topics: _rank(topics[0], settings))
        if filled:
            choices = "; ".join(" and ".join(options[0]) for options in filled.values())
            raise self._error(
                f"holds several cameras; choose with --left-image and --right-image: {choices}"
            )
        if cameras:
            best = min(next(iter(cameras.values())), key=lambda each: _rank(each[0], settings))
            empty = [topic for topic in best if not self._counts.get(topic)]
            raise self._error(f"has stereo topics, but no messages on {' or '.join(empty)}")
        raise self._error(
            "has no left and right image topics. If they go by other names, give --left-image and "
            "--right-image; if one image holds both views, --layout side_by_side"
        )

    def _error(self, problem: str) -> InputError:
        rows = [
            f"\n  {topic}: {self._counts.get(topic, 0)} x {kind}"
            for topic, kind in sorted(self._types.items(), key=lambda t: "Image" not in t[1])
        ]
        more = f"\n  and {len(rows) - _MAX_LISTED} more" if len(rows) > _MAX_LISTED else ""
        listing = "".join(rows[:_MAX_LISTED]) + more or " nothing"
        return InputError(f"{self._name} {problem}. It holds:{listing}")


def _cameras(pictures: list[str]) -> _Cameras:
    """Pairs of topics that differ in a word for the side, by the part of the name before it."""
    cameras: _Cameras = {}
    for topic in pictures:
        for word, partner in _PARTNERS.items():
            # A robot's front-left and front-right cameras are not a stereo pair.
            for match in re.finditer(rf"(?<![a-z]){word}(?![a-z0-9])", topic):
                before, after = topic[: match.start()], topic[match.end() :]
                if before + partner + after in pictures:
                    cameras.setdefault(before, []).append((topic, before + partner + after))
    return cameras


def _rank(topic: str, settings: CameraSettings) -> tuple[bool, bool, int]:
    """As stereo_node prefers them: rectified, then uncompressed, then the plainest name."""
    return bool(looks_raw(topic)) != bool(settings.raw), topic.endswith("/compressed"), len(topic)
