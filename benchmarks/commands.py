"""Wall time and peak memory of each `sav` command: python benchmarks/commands.py --help."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import cache
from pathlib import Path

import click
import cv2
import numpy as np
from skimage.data import stereo_motorcycle

from sav_ros import StereoMatcher
from sav_ros.geometry.camera import CameraInfo
from sav_ros.images import Array, write_image
from sav_ros.pipeline.sensor_messages import SensorMessages
from sav_ros.recordings.bags.writer import BagMessages, BagWriter

SIDES, SIZE, PERIOD = ("left", "right"), (640, 480), 10**9 // 30
FOCAL, BASELINE, SWEEP = 995, 0.193, 40
TURNS = 5
STARTING = 10
"""Frames during which kernels are still being loaded."""

motorcycle = cache(stereo_motorcycle)


@cache
def panned(shift: int) -> list[Array]:
    return [view[10:490, shift : shift + 640].copy() for view in motorcycle()[:2]]


def views_at(index: int) -> list[Array]:
    """A pan over Middlebury's Motorcycle, to and fro."""
    return panned(2 * abs(index % (2 * SWEEP) - SWEEP))


def write_bag(path: Path, frames: int) -> None:
    make = SensorMessages(BagMessages())
    infos = [
        CameraInfo.ideal(np.array([[FOCAL, 0, 320, tx], [0, FOCAL, 240, 0], [0, 0, 1, 0]]), SIZE)
        for tx in (0, -FOCAL * BASELINE)
    ]
    with closing(BagWriter(path)) as writer:
        for index in range(frames):
            header = make.header(stamp := (1 + index) * PERIOD, "camera")
            for side, info, view in zip(SIDES, infos, views_at(index), strict=True):
                writer.write(f"/{side}/camera_info", stamp, make.camera_info(header, info))
                writer.write(f"/{side}/image_rect", stamp, make.image(header, view))


def write_pair(folder: Path, scale: int) -> None:
    folder.mkdir()
    for side, view in zip(SIDES, views_at(0), strict=True):
        write_image(folder / f"{side}.png", cv2.resize(view, None, fx=scale, fy=scale))
    k = f"[{FOCAL * scale} 0 {320 * scale}; 0 {FOCAL * scale} {240 * scale}; 0 0 1]"
    (folder / "calib.txt").write_text(f"cam0={k}\ncam1={k}\nbaseline={1000 * BASELINE}\n")


def report(folder: Path, line: str) -> None:
    """GNU time measures it: a child of this process would inherit its peak memory."""
    timed = ["time", "--format", "%e s %M", sys.executable, "-m", "sav_ros", *line.split()]
    done = subprocess.run(timed, cwd=folder, capture_output=True, check=True)
    seconds, _, kilobytes = done.stderr.split()[-3:]
    click.echo(f"{float(seconds):6.2f} s {int(kilobytes) / 1024:5.0f} MiB  sav {line}")


def matcher_period(frames: int) -> float:
    """Seconds a frame of the matcher alone, once started."""
    matcher, pairs = StereoMatcher(), [views_at(index) for index in range(frames)]
    for pair in pairs[:STARTING]:
        matcher.process(*pair)
    start = time.perf_counter()
    for pair in pairs[STARTING:]:
        matcher.process(*pair)
    return (time.perf_counter() - start) / (frames - STARTING)


def run_period(results: Path) -> float:
    """Seconds a frame of `sav run`, once started, from when its files were written."""
    times = sorted(path.stat().st_mtime for path in results.glob("disp/*"))[STARTING:]
    return (times[-1] - times[0]) / (len(times) - 1)


@click.command(context_settings={"show_default": True})
@click.option("--frames", default=600, help="In the long 640 x 480 bag; the short has a tenth.")
@click.option("--rate-only", is_flag=True, help="Only compare `sav run` with the matcher alone.")
def main(frames: int, rate_only: bool) -> None:
    """Times include start-up. It needs GNU time, and 3 MB of disk a frame."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_bag(folder / "long", frames)
        os.sync()
        turns = []
        for _ in range(TURNS):
            before = matcher_period(frames)
            report(folder, "run long -o a")
            turns.append((before, run_period(folder / "a")))
            shutil.rmtree(folder / "a")
        alone, whole = np.median(turns, axis=0)
        click.echo(
            f"The matcher alone takes {1000 * alone:.1f} ms a frame, and sav run "
            f"{1000 * whole:.1f}: {alone / whole:.0%} of its rate."
        )
        if rate_only:
            return
        write_bag(folder / "short", frames // 10)
        rows = (f"{index},300,200,400,300" for index in range(frames))
        (folder / "all.csv").write_text("\n".join(["frame,x1,y1,x2,y2", *rows]))
        lines = ["run short -o b", "run short -o c --bag", "run short -o d --ply"]
        lines += ["run short -o e --depth --rectified", "measure long --segments all.csv"]
        lines += ["eval short", "--help"]
        for size, scale in ("small", 1), ("large", 6):
            write_pair(folder / size, scale)
            lines += [f"run {size} -o {size}_depth", f"measure {size} -s 300 200 400 300"]
            lines += [f"register {size}/left.png {size}/right.png -o {size}_plane"]
        for line in lines:
            report(folder, line)


if __name__ == "__main__":
    main()
