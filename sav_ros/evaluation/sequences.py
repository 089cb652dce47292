"""HPatches sequences on disk: folders of pictures 1 to 6, and true homographies H_1_2 to H_1_6."""

import re
from pathlib import Path

import numpy as np

from sav_ros.errors import InputError
from sav_ros.geometry.calibration_files import NUMBER
from sav_ros.images import Array
from sav_ros.recordings.folders import PICTURES

_MAX_MATRIX_BYTES = 65536


def find_sequences(folder: str | Path) -> list[Path]:
    """`folder` if it holds H_1_* files, else those of its subfolders that do. May be empty."""
    folder = Path(folder)
    if _truth_files(folder):
        return [folder]
    return [path for path in sorted(folder.glob("*")) if _truth_files(path)]


def _truth_files(sequence: Path) -> list[Path]:
    return sorted(sequence.glob("[Hh]_1_[2-9]"), key=lambda path: path.name[-1])


def pair_in(sequence: Path) -> tuple[list[Path], Array]:
    """The first and last pictures of a sequence, and the true homography between them."""
    truth = _truth_files(sequence)[-1]
    pictures = []
    for stem in ("1", truth.name[-1]):
        named = sorted(p for p in sequence.glob(f"{stem}.*") if p.suffix.lower() in PICTURES)
        if not named:
            raise InputError(f"{sequence} has {truth.name} but no picture {stem}.ppm or {stem}.png")
        pictures.append(named[0])
    return pictures, _read_matrix(truth)


def _read_matrix(path: Path) -> Array:
    if path.stat().st_size > _MAX_MATRIX_BYTES:
        raise InputError(f"{path} has {path.stat().st_size} bytes: too many for a 3 x 3 matrix")
    text = path.read_text("utf-8-sig", errors="replace")
    lines = [re.findall(r'[^\s,;"]+', line) for line in text.splitlines()]
    rows = [line for line in lines if line and all(map(NUMBER.fullmatch, line))]
    if [len(row) for row in rows] != [3, 3, 3]:
        raise InputError(f"{path} must hold 3 rows of 3 numbers such as 0.5, not {text!r:.120}")
    return np.array(rows, np.float64)
