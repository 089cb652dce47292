"""The files that `sav run` writes. docs/commands.md gives their formats."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from sav_ros.errors import InputError, SettingsError
from sav_ros.geometry.clouds import ply_parts
from sav_ros.images import to_rgb
from sav_ros.pipeline.frame import DepthFrame
from sav_ros.pipeline.packing import NAVIGATION, TOPICS, Packer
from sav_ros.pipeline.pictures import coloured
from sav_ros.recordings.conditions import Conditions
from sav_ros.recordings.files import uninterrupted, write_whole
from sav_ros.recordings.maps import PNG_SCALE
from sav_ros.recordings.recording import Recording, Sample
from sav_ros.recordings.run_folder import RunFolder
from sav_ros.recordings.settings import ResultSettings
from sav_ros.recordings.table_writer import TableWriter

_PIXEL_BYTES = {"clouds": 15, "points2": 32, "frames.csv": 0, "bag": 0}
"""The most that a pixel takes in a file or a topic. In those not listed it is 4."""
_COLUMNS = ["index", "stamp_ns", "source", "valid_percent", "fx", "fy", "cx", "cy", "baseline_m"]
_COLUMNS += ["infinity_shift", "rig", "condition", "blind_distance_m"]
# Deflating would halve a file, and take a quarter as long as matching it. The last two numbers
# turn PNG's filters off; OpenCV has no names for them before 4.12.
_PLAIN_PNG = cv2.IMWRITE_PNG_COMPRESSION, 0, 19, 8


def names_for(settings: ResultSettings) -> list[str]:
    """The files and folders that these settings write."""
    wanted = {"depth": settings.depth, "left": settings.rectified, "right": settings.rectified}
    wanted |= {"clouds": settings.ply, "preview.mp4": settings.video, "bag": settings.bag}
    return ["disp", "frames.csv", *filter(wanted.get, wanted)]


@dataclass
class Results:
    """Nothing is written until the first frame. `close` leaves every file readable."""

    folder: RunFolder
    recording: Recording
    settings: ResultSettings

    def __post_init__(self) -> None:
        self._files = ExitStack()
        self._table: TableWriter | None = None
        self._video: tuple[cv2.VideoWriter, tuple[int, int]] | None = None
        self._topics = self.settings.bag_topics.replace(",", " ").split() * self.settings.bag
        if unknown := [topic for topic in self._topics if topic not in TOPICS]:
            raise SettingsError(f"bag_topics has {unknown[0]!r}; choose from {', '.join(TOPICS)}")
        self._pixel_bytes = sum(
            _PIXEL_BYTES.get(n, 4) for n in names_for(self.settings) + self._topics
        )
        if self._topics:  # so that every frame that a message names is tied to the camera's
            needed = ["tf_static", *["tf"] * any(topic in NAVIGATION for topic in self._topics)]
            self._topics = list(dict.fromkeys(self._topics + needed))
        self.conditions = Conditions()

    def add(self, sample: Sample, frame: DepthFrame) -> None:
        """Write one frame's files."""
        if self.settings.ply or self.settings.depth or self._topics:
            frame.projection  # noqa: B018  Without one, it fails before anything is written.
        self.folder.check_room(frame.valid.size * self._pixel_bytes, 1 + len(self._topics))
        table = self._table or self._begin()
        self._write_maps(f"{sample.index:06d}", frame)
        if self.settings.video:
            self._show(frame)
        for topic in self._topics:
            writer, packer = self._bag
            if (message := packer.pack(topic, frame)) is not None:
                writer.write(f"/{topic}", sample.capture.stamp, message)
        camera = frame.source.projection
        names = "fx", "fy", "cx", "cy", "baseline", "infinity_shift"
        geometry = [getattr(camera, name, None) for name in names]
        share = round(100 * np.count_nonzero(frame.valid) / frame.valid.size, 2)
        row = [sample.index, sample.capture.stamp, sample.name, share, *geometry]
        row += [frame.source.health.verdict.value, self.conditions.add(sample.index, frame, share)]
        table.write([*row, frame.blind_distance if camera else None])

    @property
    def notes(self) -> list[str]:
        """What was lost, and what the camera could not see, for the user."""
        return self.recording.notes + self.conditions.notes

    def close(self, complete: bool) -> None:
        """Finish the files, and record whether the whole input was done."""
        with uninterrupted():
            self.folder.release_reserve()
            self._files.close()
            if self._table:
                self._record(complete)

    def _begin(self) -> TableWriter:
        self._record(complete=False)
        for name in set(names_for(self.settings)) - {"frames.csv", "preview.mp4", "bag"}:
            (self.folder / name).mkdir()
        file = (self.folder / "frames.csv").open("w", 1, "utf-8", newline="")
        self._table = TableWriter(self._files.enter_context(file), _COLUMNS)
        return self._table

    def _record(self, complete: bool) -> None:
        recording = self.recording
        self.folder.record(
            input=recording.name,
            complete=complete,
            notes=self.notes,
            settings=vars(recording.settings),
        )

    def _write_maps(self, name: str, frame: DepthFrame) -> None:
        settings, (low, high) = self.settings, frame.source.limits
        if settings.pfm or low < 0 or high > 2**16 / PNG_SCALE:
            maps = {"disp": np.where(frame.valid, frame.disparity, np.float32(np.inf))}
        else:
            # A valid 0 is stored as 1/256, because 0 says that there is none.
            shifts = frame.disparity
            scaled = cv2.addWeighted(shifts, PNG_SCALE, shifts, 0, 0, dtype=cv2.CV_16U)
            maps = {"disp": (scaled + (scaled == 0)) * frame.valid}
        if settings.depth:
            maps["depth"] = frame.depth if settings.pfm else frame.depth_millimetres
        for side in ("left", "right") * settings.rectified:
            image = getattr(frame.source, side)
            maps[side] = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        for folder, stored in maps.items():
            suffix, options = (".pfm", ()) if stored.dtype == np.float32 else (".png", _PLAIN_PNG)
            data = cv2.imencode(suffix, stored, options)[1]
            write_whole(self.folder / folder / (name + suffix), data)
        if settings.ply:
            parts = ply_parts(frame.points, to_rgb(frame.image))
            write_whole(self.folder / "clouds" / f"{name}.ply", *parts)

    def _show(self, frame: DepthFrame) -> None:
        shades = coloured(frame.disparity, frame.valid, frame.source.limits)
        picture = cv2.cvtColor(np.hstack([to_rgb(frame.source.left), shades]), cv2.COLOR_RGB2BGR)
        if self._video is None:
            size, recording = (picture.shape[1], picture.shape[0] // 2 * 2), self.recording
            rate = np.clip((recording.length - 1) * 1e9 / max(recording.duration, 1), 1, 120)
            path, codec = str(self.folder / "preview.mp4"), cv2.VideoWriter.fourcc(*"mp4v")
            self._video = cv2.VideoWriter(path, codec, round(float(rate), 2), size), size
            self._files.callback(self._video[0].release)
            if not self._video[0].isOpened():
                raise InputError(f"cannot write the video {path}")
        self._video[0].write(cv2.resize(picture, self._video[1]))

    @cached_property
    def _bag(self) -> tuple[Any, Packer]:
        from sav_ros.recordings.bags.writer import BagMessages, BagWriter

        writer = self._files.enter_context(closing(BagWriter(self.folder / "bag")))
        return writer, Packer(BagMessages(), self.settings)
