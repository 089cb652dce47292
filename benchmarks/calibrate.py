"""Figures for docs/calibration.md: python benchmarks/calibrate.py --help"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from sav_ros import StereoRig
from sav_ros.calibration import calibrate
from sav_ros.images import write_image

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import boards


@click.command()
@click.option("--lens", type=click.Choice(list(boards.LENSES)), default="pinhole")
@click.option("--size", type=(int, int), default=(1280, 720))
@click.option("--views", default=100)
@click.option("--charuco", is_flag=True)
def main(lens: str, size: tuple[int, int], views: int, charuco: bool) -> None:
    """Time the library and the command on rendered views, and compare their rig with the truth."""
    true, printed = (
        boards.true_rig(lens, size),
        boards.pattern((9, 6), "5X5_100" if charuco else None),
    )
    pairs = boards.film(true, printed, views, whole=not charuco)
    start = time.perf_counter()
    found = calibrate(pairs, (9, 6), boards.SQUARE)
    print(f"calibrate: {time.perf_counter() - start:.1f} s, {len(found.used)} views, {found.lens}")
    with tempfile.TemporaryDirectory() as folder:
        for n, pair in enumerate(pairs):
            for side, image in zip(("left", "right"), pair, strict=True):
                write_image(Path(folder, f"{side}{n}.png"), image)
        line = ["calibrate", folder, "--board=9x6", f"--square={boards.SQUARE}", "-o", folder]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "sav_ros", *line], check=True, capture_output=True)
        print(f"sav calibrate: {time.perf_counter() - start:.1f} s")
        print(f"range error at 1 m: {boards.depth_error(StereoRig.load(folder), true):.3%}")


if __name__ == "__main__":
    main()
