"""Picture files as a recording: left/ and right/, one pair, or KITTI's, EuRoC's or Middlebury's."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from sav_ros.errors import InputError
from sav_ros.geometry.calibration_files import calibration_in
from sav_ros.geometry.rig import StereoRig
from sav_ros.pipeline.capture import Capture, rig_from
from sav_ros.recordings.maps import StoredMap
from sav_ros.recordings.picture_names import (
    by_frame,
    by_side,
    frame_name,
    natural_order,
    paired,
    times_of,
)
from sav_ros.recordings.recording import TRUTH, Recording, Sample
from sav_ros.recordings.settings import RecordingSettings

PICTURES = ".png", ".jpg", ".jpeg", ".pgm", ".ppm", ".bmp", ".tif", ".tiff", ".webp"
_MAPS = ".pfm", ".png"
_FRAME_STEP = 10**9 // 30
_SCENE_STEP = 10 * 10**9  # so long that each scene starts afresh
# The left, right and truth folders, and the two cameras' numbers in a KITTI calibration.
_LAYOUTS: tuple[tuple[str, str, str, tuple[int, int] | None], ...] = (
    ("left", "right", "disp", None),
    ("image_2", "image_3", "disp_occ_0", (2, 3)),
    ("colored_0", "colored_1", "disp_occ", (2, 3)),
    ("image_0", "image_1", "disp_occ", (0, 1)),
    ("image_02/data", "image_03/data", "disp", (2, 3)),
    ("image_00/data", "image_01/data", "disp", (0, 1)),
    ("mav0/cam0/data", "mav0/cam1/data", "disp", None),
    ("cam0/data", "cam1/data", "disp", None),
)
_SCENES = ("left", "right", "disp"), ("im0", "im1", "disp0gt"), ("im0", "im1", "disp0")


@dataclass(frozen=True)
class _Files:
    left: Path
    right: Path | None
    truth: Path | None = None
    home: Path | None = None
    """Where its calibration may lie."""


class FolderRecording(Recording):
    """Frames are 1/30 s apart, unless their names hold times or KITTI's times.txt is there."""

    def __init__(self, paths: list[Path], settings: RecordingSettings) -> None:
        super().__init__(" and ".join(map(str, paths)), settings)
        self._cameras: tuple[int, int] | None = None
        self._rig_in = lru_cache(1)(self._read_rig)
        self.files = self._listed(*paths)
        self._stamps = _stamps(self.files)
        self.length = len(self.files)
        self.duration = self._stamps[-1] - self._stamps[0] + 1

    def samples(self) -> Iterator[Sample]:
        spans = self.spans
        for index, stamp in enumerate(self._stamps):
            if any(start <= stamp - self._stamps[0] < stop for start, stop in spans):
                yield self._sample(index)

    @property
    def indices(self) -> Sequence[int]:
        return range(self.length)

    def _sample(self, index: int) -> Sample:
        files, settings = self.files[index], self.settings
        rig = None if settings.calibration or not files.home else partial(self._rig_in, files.home)
        stamp = self._stamps[index]
        capture = Capture(stamp, files.left, files.right, rig=rig, crossed=settings.crossed)
        maps = {TRUTH: partial(StoredMap.from_file, files.truth)} if files.truth else {}
        return Sample(index, capture, files.left.name, maps)

    def _read_rig(self, home: Path) -> StereoRig | None:
        found = calibration_in(home)
        if not found and self._cameras:  # KITTI keeps a day's calibration beside its drives
            found = list(home.resolve().parent.glob("calib_cam_to_cam.txt"))
        read = partial(StereoRig.load, *found, cameras=self._cameras)
        return rig_from(read, self.settings) if found else None

    def _listed(self, first: Path, second: Path | None = None) -> list[_Files]:
        if second and first.is_dir():
            return self._paired(pictures_in(first), pictures_in(second), None, None)
        if second or first.is_file():
            return [_Files(first, second)]
        for *names, self._cameras in _LAYOUTS:
            left, right, truth = (_inside(first, name) for name in names)
            if left and right:
                return self._paired(pictures_in(left), pictures_in(right), truth, first)
        self._cameras = None
        if self.settings.side_by_side and (found := pictures_in(first)):
            return [_Files(path, None, None, first) for path in found]
        if not _scene(first) and all(sides := by_side(pictures_in(first))):
            return self._paired(*sides, None, first)
        homes = [first] if _scene(first) else sorted(filter(Path.is_dir, first.iterdir()))
        if scenes := list(filter(None, map(_scene, homes))):
            return scenes
        raise InputError(
            f"{first} holds no recording: no bag, no left/ and right/ folders or pictures, and "
            "not the layout of KITTI, EuRoC or Middlebury"
        )

    def _paired(
        self, lefts: list[Path], rights: list[Path], truth: Path | None, home: Path | None
    ) -> list[_Files]:
        pairs = paired(lefts, rights, self.settings.approximate_sync)
        if not pairs:
            timed = "; if the cameras ran free, give --approximate-sync" if times_of(lefts) else ""
            raise InputError(
                f"no picture of the {len(lefts)} left ones in {self.name} has a partner of the "
                f"same name, frame number or time among the {len(rights)} right ones{timed}"
            )
        if lone := sorted({*lefts, *rights}.difference(*zip(*pairs, strict=True))):
            self.counts["unpaired_images"] = len(lone)
            self.note(
                f"{len(lone)} pictures have no partner and were left out, such as {lone[0].name}"
            )
        if truth and _is_our_result(truth):
            self.note(f"{truth} was written by `sav run`, so it is not taken for truth")
            truth = None
        truths = by_frame(pictures_in(truth, _MAPS)) if truth else {}
        if times := times_of([left for left, _ in pairs]):
            pairs.sort(key=lambda pair: times[pair[0]])
        return [_Files(left, right, truths.get(frame_name(left)), home) for left, right in pairs]


def pictures_in(folder: Path, suffixes: tuple[str, ...] = PICTURES) -> list[Path]:
    """A folder's picture files, with 2 before 10."""
    found = (p for p in folder.iterdir() if p.suffix.lower() in suffixes and p.name[0] != ".")
    return sorted(found, key=lambda path: natural_order(path.name))


def _is_our_result(folder: Path) -> bool:
    """Whether `sav run` wrote this folder of maps, going by the files that it leaves beside it."""
    beside = folder.resolve().parent
    with suppress(OSError, ValueError, TypeError):
        if {"format", "input", "complete"} <= set(json.loads((beside / "run.json").read_bytes())):
            return True
    with suppress(OSError), (beside / "frames.csv").open("rb") as table:
        return b"index,stamp_ns,source,valid_percent" in table.readline(200)
    return False


def _inside(folder: Path, name: str) -> Path | None:
    """A subfolder, in any letter case."""
    for part in name.split("/"):
        found = [path for path in folder.iterdir() if path.name.lower() == part and path.is_dir()]
        if not found:
            return None
        folder = found[0]
    return folder


def _scene(folder: Path) -> _Files | None:
    files = {path.stem.lower(): path for path in pictures_in(folder, PICTURES + _MAPS)}
    found = [names for names in _SCENES if names[0] in files and names[1] in files]
    truth = next((files[names[2]] for names in found if names[2] in files), None)
    return _Files(files[found[0][0]], files[found[0][1]], truth, folder) if found else None


def _stamps(files: list[_Files]) -> list[int]:
    names, home = [each.left.stem for each in files], files[0].home
    times = list(times_of([each.left for each in files]).values())
    if times and times == sorted(times):
        return times
    if home and (home / "times.txt").exists() and all(map(str.isdecimal, names)):
        try:
            lines = (home / "times.txt").read_text("utf-8-sig").split()
            return [round(float(lines[int(name)]) * 1e9) for name in names]
        except (IndexError, ValueError, OverflowError) as error:
            raise InputError(f"{home / 'times.txt'} lacks a time in seconds for a frame") from error
    benchmark = all(re.fullmatch(r"\d{6}_1[01]", name) for name in names)
    step = _SCENE_STEP if benchmark or home != files[-1].home else _FRAME_STEP
    return [index * step for index in range(len(files))]
