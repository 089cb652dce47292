"""Wall time and peak memory of each `sav` command: python benchmarks/commands.py --help."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import click
import cv2

from sav_ros import StereoMatcher
from sav_ros.demo.clip import PERIOD, DemoClip
from sav_ros.images import Array, write_image
from sav_ros.pipeline.capture import Optics
from sav_ros.pipeline.sensor_messages import SensorMessages
from sav_ros.recordings.bags.writer import BagMessages, BagWriter

SIDES = "left", "right"


def views_at(clip: DemoClip, index: int) -> tuple[Array, Array]:
    """The moving scene, to and fro."""
    return clip.at(abs(index % 80 - 40) * PERIOD)[:2]


def write_bag(path: Path, clip: DemoClip, frames: int) -> None:
    make, infos = SensorMessages(BagMessages()), Optics(clip.rig).infos
    with closing(BagWriter(path)) as writer:
        for index in range(frames):
            header = make.header(stamp := (1 + index) * PERIOD, "camera")
            for side, info, view in zip(SIDES, infos, views_at(clip, index), strict=True):
                writer.write(f"/{side}/camera_info", stamp, make.camera_info(header, info))
                writer.write(f"/{side}/image_rect", stamp, make.image(header, view))


def write_pair(folder: Path, views: tuple[Array, Array], scale: int) -> None:
    folder.mkdir()
    for side, view in zip(SIDES, views, strict=True):
        write_image(folder / f"{side}.png", cv2.resize(view, None, fx=scale, fy=scale))
    k = f"[{995 * scale} 0 {320 * scale}; 0 {995 * scale} {240 * scale}; 0 0 1]"
    (folder / "calib.txt").write_text(f"cam0={k}\ncam1={k}\nbaseline=193\n")


def report(folder: str, line: str) -> None:
    """GNU time measures it: a child of this process would inherit its peak memory."""
    timed = ["time", "--format", "%e s %M", sys.executable, "-m", "sav_ros", *line.split()]
    done = subprocess.run(timed, cwd=folder, capture_output=True, check=True)
    seconds, _, kilobytes = done.stderr.split()[-3:]
    click.echo(f"{float(seconds):6.2f} s {int(kilobytes) / 1024:5.0f} MiB  sav {line}")


@click.command(context_settings={"show_default": True})
@click.option("--frames", default=1000, help="In the long 640 x 480 bag; the short has a tenth.")
def main(frames: int) -> None:
    """Times include start-up. It needs GNU time, and 2 MB of disk a frame."""
    clip = DemoClip()
    with tempfile.TemporaryDirectory() as folder:
        write_bag(Path(folder, "short"), clip, frames // 10)
        write_bag(Path(folder, "long"), clip, frames)
        for name, scale in ("small", 1), ("large", 6):
            write_pair(Path(folder, name), clip.at(60 * PERIOD)[:2], scale)
        os.sync()
        matcher, start = StereoMatcher(), time.perf_counter()
        for index in range(frames):
            matcher.process(*views_at(clip, index))
        click.echo(f"{time.perf_counter() - start:6.2f} s, the matcher alone on the long bag")
        lines = ["run long -o a", "run short -o b", "run short -o c --bag", "run short -o d --ply"]
        lines += ["eval short", "--help"]
        for name in "small", "large":
            lines += [f"run {name} -o {name}_depth", f"measure {name} -s 300 200 400 300"]
            lines += [f"register {name}/left.png {name}/right.png -o {name}_plane"]
        for line in lines:
            report(folder, line)


if __name__ == "__main__":
    main()
