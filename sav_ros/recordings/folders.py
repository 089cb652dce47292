"""Picture files as a recording: left/ and right/, one pair, or KITTI's, EuRoC's or Middlebury's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from sav_ros.errors import InputError
from sav_ros.geometry.calibration_files import calibration_in
from sav_ros.geometry.rig import StereoRig
from sav_ros.pipeline.capture import Capture
from sav_ros.recordings.maps import StoredMap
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
_SIDE = re.compile(r"(?<![a-z])(left|right|disp|cam[01]|[lr]cam|[lr])(?![a-z])")


@dataclass(frozen=True)
class _Files:
    left: Path
    right: Path | None
    truth: Path | None = None
    home: Path | None = None
    """Where its calibration may lie."""


class FolderRecording(Recording):
    """Frames are 1/30 s apart, unless their names are nanoseconds or KITTI's times.txt is there."""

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
                yield self.sample(index)

    def sample(self, index: int) -> Sample:
        """Any one pair."""
        files, settings = self.files[index], self.settings
        rig = None if settings.calibration or not files.home else self._rig_in(files.home)
        raw = settings.raw and bool(rig or settings.calibration or settings.images == "raw")
        capture = Capture(self._stamps[index], files.left, files.right, raw=raw, rig=rig)
        maps = {TRUTH: partial(StoredMap.from_file, files.truth)} if files.truth else {}
        return Sample(index, capture, files.left.name, maps)

    def _read_rig(self, home: Path) -> StereoRig | None:
        found = calibration_in(home)
        if not found and self._cameras:  # KITTI keeps a day's calibration beside its drives
            found = list(home.resolve().parent.glob("calib_cam_to_cam.txt"))
        options = {"units": self.settings.units, "baseline": self.settings.baseline}
        return StereoRig.load(*found, cameras=self._cameras, **options) if found else None  # type: ignore[arg-type]

    def _listed(self, first: Path, second: Path | None = None) -> list[_Files]:
        if second and first.is_dir():
            return self._paired(first, second, None, None)
        if second or first.is_file():
            return [_Files(first, second)]
        for *names, self._cameras in _LAYOUTS:
            left, right, truth = (_inside(first, name) for name in names)
            if left and right:
                return self._paired(left, right, truth, first)
        if self.settings.images == "side_by_side" and (found := pictures_in(first)):
            return [_Files(path, None, None, first) for path in found]
        homes = [first] if _scene(first) else sorted(filter(Path.is_dir, first.iterdir()))
        if scenes := list(filter(None, map(_scene, homes))):
            return scenes
        raise InputError(
            f"{first} holds no recording: no bag, no left/ and right/ folders or pictures, and "
            "not the layout of KITTI, EuRoC or Middlebury"
        )

    def _paired(
        self, left: Path, right: Path, truth: Path | None, home: Path | None
    ) -> list[_Files]:
        lefts, rights = _by_key(pictures_in(left)), _by_key(pictures_in(right))
        truths = _by_key(pictures_in(truth, _MAPS)) if truth else {}
        pairs = [_Files(p, rights[k], truths.get(k), home) for k, p in lefts.items() if k in rights]
        if not pairs:
            raise InputError(
                f"no picture of the {len(lefts)} in {left} has a partner of the same name among "
                f"the {len(rights)} in {right}"
            )
        if lone := [(lefts | rights)[key].name for key in sorted(lefts.keys() ^ rights.keys())]:
            self.counts["unpaired_images"] = len(lone)
            self.note(f"{len(lone)} pictures have no partner and were left out, such as {lone[0]}")
        return pairs


def pictures_in(folder: Path, suffixes: tuple[str, ...] = PICTURES) -> list[Path]:
    """A folder's picture files, with 2 before 10."""
    found = (p for p in folder.iterdir() if p.suffix.lower() in suffixes and p.name[0] != ".")
    return sorted(found, key=lambda path: natural_order(path.name))


def natural_order(name: str) -> list[str | int]:
    """A sort key that reads digits as numbers."""
    parts = re.split(r"(\d+)", name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _by_key(paths: list[Path]) -> dict[str, Path]:
    """By name, less the suffix and any word that tells the side."""
    keyed: dict[str, Path] = {}
    for path in paths:
        key = _SIDE.sub("", path.stem.lower()).strip("_-. ")
        if keyed.setdefault(key, path) != path:
            raise InputError(f"{keyed[key]} and {path.name} name the same frame; keep one")
    return keyed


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
    if all(re.fullmatch(r"\d{16,19}", name) for name in names):
        return list(map(int, names))
    if home and (home / "times.txt").exists() and all(map(str.isdecimal, names)):
        try:
            times = (home / "times.txt").read_text("utf-8-sig").split()
            return [round(float(times[int(name)]) * 1e9) for name in names]
        except (IndexError, ValueError, OverflowError) as error:
            raise InputError(f"{home / 'times.txt'} lacks a time in seconds for a frame") from error
    benchmark = all(re.fullmatch(r"\d{6}_1[01]", name) for name in names)
    step = _SCENE_STEP if benchmark or home != files[-1].home else _FRAME_STEP
    return [index * step for index in range(len(files))]
