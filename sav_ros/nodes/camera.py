"""A node's view of the stereo camera: its topics in, captures out."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from sav_ros.nodes.settings import InputSettings
from sav_ros.nodes.subscription import SILENCE_SECONDS, Subscription, publishers_of, resolved
from sav_ros.pipeline.capture import Capture
from sav_ros.pipeline.decoding import stamp_of
from sav_ros.pipeline.pairing import LEFT, RIGHT, Pairer
from sav_ros.pipeline.topics import looks_raw

_STREAMING = 20


class CameraInput:
    """Call `refresh` a few times a second: it follows the publishers as they come and go."""

    def __init__(
        self, node: Node, settings: InputSettings, take: Callable[[Capture], None]
    ) -> None:
        self.settings = settings
        self.pairer = Pairer(settings)
        self.raw = looks_raw(settings.left_image) if settings.raw is None else settings.raw
        """Whether the images being taken need rectifying."""
        self._node, self._take = node, take
        self._infos: list[Any] = [None, None]
        self._colours: deque[Any] = deque(maxlen=settings.queue_size)
        self._paired = time.monotonic()

        spaces = settings.left_namespace, settings.right_namespace
        images = settings.left_image, settings.right_image
        infos = settings.left_info, settings.right_info
        sides = (LEFT,) if settings.images == "side_by_side" else (LEFT, RIGHT)
        self._images = {
            raw: [
                self._image_topic(images[i] or f"{spaces[i]}/{name}", partial(self._on_image, i))
                for i in sides
            ]
            for raw, name in ((False, "image_rect"), (True, "image_raw"))
        }
        self._info_topics = [
            Subscription(
                node, CameraInfo, resolved(node, infos[i] or f"{spaces[i]}/camera_info"),
                partial(self._infos.__setitem__, i),
            )
            for i in (() if settings.calibration else (LEFT, RIGHT))
        ]  # fmt: skip
        colour = settings.color_image or f"{spaces[LEFT]}/image_rect_color"
        self._colour = self._image_topic(colour, self._colours.append)

    def refresh(self, images: bool, colour: bool = False, infos: bool = True) -> None:
        """Hold the subscriptions that are wanted, and no others: unread images cost CPU too."""
        if self.settings.raw is None and not self.settings.left_image:
            rectified, raw = (self._published(self._images[kind]) for kind in (False, True))
            self.raw = not rectified and (raw or self.raw)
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
        return Capture(stamp, left, right, infos, self.raw, left.header.frame_id, time.monotonic())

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
        return "; ".join(topic.silence() for topic in silent) or self.pairer.why_unpaired()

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
        if self.settings.images != "side_by_side":
            pair = self.pairer.add(side, stamp_of(message), message)
        if pair and ((capture := self.capture(*pair)).infos or self.settings.calibration):
            self._paired = capture.arrival
            self._take(capture)
