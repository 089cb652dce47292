"""The files that `sav run` writes. docs/commands.md gives their formats."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sav_ros.errors import InputError, SettingsError
from sav_ros.geometry.clouds import fill_points
from sav_ros.images import to_rgb
from sav_ros.pipeline.frame import DepthFrame
from sav_ros.pipeline.packing import TOPICS, Packer
from sav_ros.pipeline.pictures import coloured
from sav_ros.recordings.files import uninterrupted, write_whole
from sav_ros.recordings.maps import PNG_SCALE
from sav_ros.recordings.recording import Recording, Sample
from sav_ros.recordings.run_folder import RunFolder
from sav_ros.recordings.settings import ResultSettings
from sav_ros.recordings.table_writer import TableWriter

_PIXEL_BYTES = 16
"""The most that a pixel takes in any one file; a message may take twice as much."""
_COLUMNS = ["index", "stamp_ns", "source", "valid_percent", "fx", "fy", "cx", "cy", "baseline_m"]
_COLUMNS += ["infinity_shift", "rig"]
# Deflating would halve a file, and take a quarter as long as matching it. The last two numbers
# turn PNG's filters off; OpenCV has no names for them before 4.12.
_PLAIN_PNG = cv2.IMWRITE_PNG_COMPRESSION, 0, 19, 8
_VERTEX = np.dtype([("xyz", "<f4", 3), ("rgb", "u1", 3)])
_PLY = (
    "ply\nformat binary_little_endian 1.0\nelement vertex {}\n"
    "property float x\nproperty float y\nproperty float z\n"
    "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n"
)


def names_for(settings: ResultSettings) -> list[str]:
    """The files and folders that these settings write."""
    wanted = {"clouds": settings.ply, "preview.mp4": settings.video, "bag": settings.bag}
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

    def add(self, sample: Sample, frame: DepthFrame) -> None:
        """Write one frame's files."""
        if self.settings.ply or self._topics:
            frame.projection  # noqa: B018  Without one, it fails before anything is written.
        copies = len(names_for(self.settings)) - 1 + 2 * len(self._topics)
        self.folder.check_room(frame.valid.size * _PIXEL_BYTES * copies, 1 + len(self._topics))
        table, name = self._table or self._begin(), f"{sample.index:06d}"
        self._write_disparity(self.folder / "disp" / name, frame)
        if self.settings.ply:
            _write_cloud(self.folder / "clouds" / f"{name}.ply", frame)
        if self.settings.video:
            self._show(frame)
        for topic in self._topics:
            writer, packer = self._bag
            writer.write(f"/{topic}", frame.source.capture.stamp, packer.pack(topic, frame))
        camera = frame.source.projection
        names = "fx", "fy", "cx", "cy", "baseline", "infinity_shift"
        geometry = [getattr(camera, name, None) for name in names]
        share = round(100 * np.count_nonzero(frame.valid) / frame.valid.size, 2)
        stamp, rig = sample.capture.stamp, frame.source.health.verdict.value
        table.write([sample.index, stamp, sample.name, share, *geometry, rig])

    def close(self, complete: bool) -> None:
        """Finish the files, and record whether the whole input was done."""
        with uninterrupted():
            self.folder.release_reserve()
            self._files.close()
            if self._table:
                self._describe(complete)

    def _begin(self) -> TableWriter:
        self._describe(complete=False)
        for name in ("disp", "clouds")[: 1 + self.settings.ply]:
            (self.folder / name).mkdir()
        file = (self.folder / "frames.csv").open("w", 1, "utf-8", newline="")
        self._table = TableWriter(self._files.enter_context(file), _COLUMNS)
        return self._table

    def _describe(self, complete: bool) -> None:
        recording = self.recording
        self.folder.describe(
            input=recording.name,
            complete=complete,
            notes=recording.notes,
            settings=vars(recording.settings),
        )

    def _write_disparity(self, stem: Path, frame: DepthFrame) -> None:
        low, high = frame.source.limits
        if self.settings.pfm or low < 0 or high > 2**16 / PNG_SCALE:
            suffix, stored = ".pfm", np.where(frame.valid, frame.disparity, np.float32(np.inf))
        else:
            # A valid 0 is stored as 1/256, because 0 says that there is none.
            scaled = (frame.disparity * PNG_SCALE + 0.5).clip(1, 2**16 - 1)
            suffix, stored = ".png", scaled.astype(np.uint16) * frame.valid
        options = _PLAIN_PNG if suffix == ".png" else ()
        write_whole(stem.with_suffix(suffix), cv2.imencode(suffix, stored, options)[1])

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


def _write_cloud(path: Path, frame: DepthFrame) -> None:
    points, known = np.empty((*frame.depth.shape, 3), np.float32), np.isfinite(frame.depth)
    fill_points(frame.depth, frame.projection.rays, points)
    chosen = np.flatnonzero(known)
    vertices = np.empty(len(chosen), _VERTEX)
    vertices["xyz"] = points.reshape(-1, 3).take(chosen, axis=0)
    vertices["rgb"] = to_rgb(frame.source.left).reshape(-1, 3).take(chosen, axis=0)
    write_whole(path, _PLY.format(len(vertices)).encode(), vertices.view(np.uint8))
