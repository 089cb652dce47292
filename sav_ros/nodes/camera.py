"""A node's view of the stereo camera: its topics in, captures out."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from sav_ros.nodes.settings import InputSettings
from sav_ros.nodes.subscription import (
    SILENCE_SECONDS,
    Subscription,
    publishers_of,
    resolved,
    topics_of,
)
from sav_ros.pipeline.capture import Capture
from sav_ros.pipeline.decoding import stamp_of
from sav_ros.pipeline.pairing import LEFT, RIGHT, Pairer
from sav_ros.pipeline.topics import info_beside, infos_for, looks_raw, rival_infos, unused_infos

_STREAMING = 20


class CameraInput:
    """Call `refresh` a few times a second: it follows the publishers as they come and go."""

    def __init__(
        self, node: Node, settings: InputSettings, take: Callable[[Capture], None]
    ) -> None:
        self.settings = settings
        self.pairer = Pairer(settings)
        self.raw = bool(looks_raw(settings.left_image)) if settings.raw is None else settings.raw
        """Whether the topics being taken are those of raw images."""
        self._node, self._take = node, take
        self._infos: list[Any] = [None, None]
        self._colours: deque[Any] = deque(maxlen=settings.queue_size)
        self._paired = time.monotonic()

        spaces = settings.left_namespace, settings.right_namespace
        images = settings.left_image, settings.right_image
        infos = settings.left_info, settings.right_info
        sides = (LEFT,) if settings.side_by_side else (LEFT, RIGHT)
        self._images = {
            raw: [
                self._image_topic(images[i] or f"{spaces[i]}/{name}", partial(self._on_image, i))
                for i in sides
            ]
            for raw, name in ((False, "image_rect"), (True, "image_raw"))
        }
        usual = [f"{space}/camera_info" for space in spaces]
        self._usual_infos = [resolved(node, infos[i] or usual[i]) for i in (LEFT, RIGHT)]
        self._chosen = [
            bool(infos[i]) or self._usual_infos[i] != resolved(node, usual[i], remapped=False)
            for i in (LEFT, RIGHT)
        ]
        """Whether the user has named that side's camera_info, by a parameter or a remap."""
        self._known_infos: list[str] = []
        self._info_topics = [
            self._info_topic(i, self._usual_infos[i])
            for i in (() if settings.calibration else (LEFT, RIGHT))
        ]
        colour = settings.color_image or f"{spaces[LEFT]}/image_rect_color"
        self._colour = self._image_topic(colour, self._colours.append)

    def refresh(self, images: bool, colour: bool = False, infos: bool = True) -> None:
        """Hold the subscriptions that are wanted, and no others: unread images cost CPU too."""
        if self.settings.raw is None and not self.settings.left_image:
            rectified, raw = (self._published(self._images[kind]) for kind in (False, True))
            self.raw = not rectified and (raw or self.raw)
        if self._info_topics:
            self._find_infos()
        wanted = list(self._info_topics)
        if images:
            wanted += self._images[self.raw]
        else:
            self._paired = time.monotonic()
        if not infos:
            # A camera_info that is sent once must not be missed. One that streams will come again.
            for side, topic in enumerate(self._info_topics):
                if topic.received > _STREAMING:
                    wanted.remove(topic)
                    self._infos[side] = None
        if images and colour and not self.raw:
            wanted.append(self._colour)
        for topic in self._topics():
            topic.refresh() if topic in wanted else topic.close()

    def close(self) -> None:
        """Drop every subscription."""
        for topic in self._topics():
            topic.close()

    def capture(self, stamp: int, left: Any, right: Any) -> Capture:
        """Two image messages with the calibration that holds now."""
        known = all(info is not None for info in self._infos)
        infos = (self._infos[LEFT], self._infos[RIGHT]) if known else None
        return Capture(
            stamp, left, right, infos, self._suggested(), left.header.frame_id, time.monotonic(),
            crossed=self.settings.crossed,
        )  # fmt: skip

    def remark(self) -> str:
        """What the user should know of camera_info topics that are left unused; often empty."""
        if not self._info_topics or all(self._chosen) or not all(self._infos):
            return ""
        used = [each.topic for each in self._info_topics]
        rivals = rival_infos(self._image_names(), self._known_infos)
        spare = unused_infos({*rivals, *self._usual_infos} & {*self._known_infos}, used)
        return spare and f"{spare}, but {' and '.join(used)}: left_info and right_info choose"

    def colour_at(self, stamp: int) -> Any:
        """The colour image with that stamp if it has come, else None. Any thread may ask."""
        return next((each for each in tuple(self._colours) if stamp_of(each) == stamp), None)

    def problem(self) -> str:
        """Why no captures are coming; empty if they are."""
        if time.monotonic() - self._paired <= SILENCE_SECONDS:
            return ""
        silent = [topic for topic in self._images[self.raw] if topic.silent]
        silent += [
            t for t, info in zip(self._info_topics, self._infos, strict=False) if info is None
        ]
        reasons = [topic.silence() for topic in silent]
        used = [each.topic for each in self._info_topics]
        if used and not all(self._infos) and (spare := unused_infos(self._known_infos, used)):
            reasons.append(f"{spare}: set left_info and right_info to choose")
        return "; ".join(reasons) or self.pairer.why_unpaired()

    def _find_infos(self) -> None:
        """Follow the images' camera_info, as bags do. Failing that, the usual topics serve."""
        self._known_infos = known = topics_of(self._node, CameraInfo)
        images = self._image_names()
        for side, found in enumerate(infos_for(images, known)):
            usual, held = self._usual_infos[side], self._info_topics[side]
            if found is None and (usual in known or len(images) == 1):
                found = usual
            elif found is None and self._infos[side] is None:
                found = info_beside(images[side])
            if found and found != held.topic and not self._chosen[side]:
                held.close()
                self._info_topics[side], self._infos[side] = self._info_topic(side, found), None

    def _image_names(self) -> list[str]:
        return [each.topic for each in self._images[self.raw]]

    def _info_topic(self, side: int, topic: str) -> Subscription:
        return Subscription(self._node, CameraInfo, topic, partial(self._infos.__setitem__, side))

    def _suggested(self) -> bool | None:
        """Whether the left topic's name, before and after remapping, says that it is raw."""
        named = looks_raw(self._images[self.raw][LEFT].topic)
        if self.settings.left_image:
            return named
        return self.raw if named in (None, self.raw) else None

    def _topics(self) -> list[Subscription]:
        return [*self._images[False], *self._images[True], *self._info_topics, self._colour]

    def _published(self, topics: list[Subscription]) -> bool:
        return all(publishers_of(self._node, each.topic) for each in topics)

    def _image_topic(self, name: str, receive: Callable[[Any], None]) -> Subscription:
        topic = resolved(self._node, name)
        if self.settings.image_transport == "compressed":
            topic = topic.removesuffix("/compressed") + "/compressed"
            return Subscription(self._node, CompressedImage, topic, receive)
        return Subscription(self._node, Image, topic, receive)

    def _on_image(self, side: int, message: Any) -> None:
        pair: tuple[int, Any, Any] | None = stamp_of(message), message, None
        if not self.settings.side_by_side:
            pair = self.pairer.add(side, stamp_of(message), message)
        if pair and ((capture := self.capture(*pair)).infos or self.settings.calibration):
            self._paired = capture.arrival
            self._take(capture)
