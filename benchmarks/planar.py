"""Figures for docs/planar.md and docs/rig-health.md: python benchmarks/planar.py --help"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import click
import cv2
import numpy as np

from sav_ros import SavError, register_planar
from sav_ros.evaluation.hpatches import score_hpatches
from sav_ros.images import Array, read_images, to_grey
from sav_ros.matching.plane_pose import locate_plane
from sav_ros.matching.rig_health import check_rig, realigned

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import posters

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.group()
def main() -> None:
    """Planar registration and rig health."""


@main.command()
@click.argument("folder", type=FOLDER)
def hpatches(folder: Path) -> None:
    """The protocol's table, for a folder of sequences."""
    for method in score_hpatches(folder).methods:
        print(method.name, *(f"{pair.sequence} {pair.tre_px:.2f}" for pair in method.pairs))
        for name, figure in method.summary.items():
            print(f"  {name:10} {figure.mean:.3g} ({figure.low:.3g} to {figure.high:.3g})")


@main.command()
def pose() -> None:
    """Pose errors for a rendered picture 0.5 m wide, turned any way and tilted up to 55 degrees."""
    rng, rig = np.random.default_rng(0), posters.stereo_rig()
    for distance in (0.7, 1.5, 2.2, 3.0):
        errors = []
        for seed in range(10):
            tilt, axis, spin = rng.uniform(0, (55, 2 * np.pi, 360))
            rotation = posters.turn(tilt * np.cos(axis), tilt * np.sin(axis)) @ posters.turn(z=spin)
            position = distance * np.array([*rng.uniform(-0.1, 0.1, 2), 1])
            picture = posters.poster(seed)
            views = posters.stereo_photographs(rig, picture, 0.5, rotation, position, seed)
            try:
                found = locate_plane(rig, *views, picture)
            except SavError:
                continue
            percent = 100 * np.linalg.norm(found.position - position) / distance
            errors.append((percent, posters.degrees_between(found.rotation, rotation)))
        percent, degrees = np.max(errors, axis=0)
        print(f"{distance} m: found {len(errors)} of 10, worst {percent:.3f}%, {degrees:.2f} deg")


@main.command()
@click.argument("folder", type=FOLDER)
def knocks(folder: Path) -> None:
    """Knock the pairs in FOLDER/*/{left,right,disp}.png; disp is pixels x 256, 0 if unknown."""
    cases = [(0, 0), (1, 0), (2, 0), (3, 0), (4, 0), (0, 0.3)]
    rows = []
    for pair in sorted(folder.iterdir()):
        left, right = map(to_grey, read_images(pair / "left.png", pair / "right.png"))
        truth = cv2.imread(str(pair / "disp.png"), cv2.IMREAD_UNCHANGED) / 256
        ends = np.array([-0.5, 0.5]) * left.shape[1]
        for offset, roll in cases:
            moved = posters.knocked(right, offset, roll)
            reading = check_rig(left, moved, correct_rows=True)
            error = reading.offset_px - offset + np.radians(reading.roll_deg - roll) * ends
            mended = realigned(moved, reading) if reading.realign else moved
            bad = [_bad_2(left, view, truth) for view in (moved, mended)]
            rows.append([*error, *bad, not check_rig(left, moved).usable])
    table = np.reshape(rows, (-1, len(cases), 5)).swapaxes(0, 1)
    for case, found in zip(cases, table, strict=True):
        change = found[:, :2] - table[0, :, :2]
        print(
            "{} px, {} deg:".format(*case),
            f"offset off by up to {np.abs(found[:, :2].mean(axis=1)).max():.2f} px,",
            f"change in row error by up to {np.abs(change).max():.2f} px;",
            f"bad-2 {found[:, 2].mean():.1f}%, realigned {found[:, 3].mean():.1f}%",
            f"(worst pair x{(found[:, 3] / table[0, :, 2]).max():.2f});",
            f"{found[:, 4].sum():.0f} of {len(found)} stopped",
        )


@main.command()
def speed() -> None:
    """Median milliseconds on small and large colour images, and the check's cost to a matcher."""
    scene = posters.poster(0, (1920, 1080))
    for size in ((320, 240), (640, 480), (1920, 1080), (3840, 2160)):
        left = cv2.resize(scene, size, interpolation=cv2.INTER_AREA)
        right = posters.knocked(np.roll(left, -size[0] // 30, axis=1), 2)
        calls = {
            "check_rig": partial(check_rig, left, right),
            "swapped": partial(check_rig, right, left),
            "realigned": partial(realigned, right, check_rig(left, right)),
            "register_planar": partial(register_planar, left, posters.knocked(left, 0, 30)),
        }
        print(size, *(f"{name} {_milliseconds(call):.1f}" for name, call in calls.items()))
    left, right = (cv2.resize(view, (640, 480)) for view in (left, right))
    match = partial(_sgbm(128).compute, to_grey(left), to_grey(right))
    frames = [0.0, 0.0]
    with ThreadPoolExecutor(1) as side:
        for checking in (False, True) * 4:
            start, count = time.perf_counter(), 0
            if checking:
                side.submit(check_rig, left, right)
            while (seconds := time.perf_counter() - start) < 1:
                match()
                count += 1
            frames[checking] += count / seconds / 4
    print("SGBM frames a second: {:.1f} alone, {:.1f} with a check a second".format(*frames))


def _sgbm(disparities: int) -> cv2.StereoSGBM:
    mode = cv2.STEREO_SGBM_MODE_SGBM_3WAY
    return cv2.StereoSGBM.create(0, disparities, 5, 200, 800, 1, 15, 10, 100, 2, mode)


def _bad_2(left: Array, right: Array, truth: Array) -> float:
    """Percent of known pixels that SGBM leaves out or gets over 2 px wrong."""
    reach = 16 * int(truth.max() / 16 + 1)
    padded = (np.pad(view, ((0, 0), (reach, 0)), "edge") for view in (left, right))
    found = _sgbm(reach).compute(*padded)[:, reach:] / 16
    return 100 * np.mean((np.abs(found - truth) > 2)[truth > 0])


def _milliseconds(call: Callable[[], object]) -> float:
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return 1000 * float(np.median(seconds))


if __name__ == "__main__":
    main()
