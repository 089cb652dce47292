import re
import subprocess
import sys
from contextlib import ExitStack

import pytest
from cameras import wall, with_box, write_calibration

from sav_ros.images import write_image


@pytest.fixture
def recording(tmp_path):
    """Three frames of a wall at 2 m. The last has a box at 0.75 m, and a blank patch."""
    folder = tmp_path / "dive"
    pairs = [wall(), wall(pan=5), with_box(wall(), 200)]
    for side, images in zip(("left", "right"), zip(*pairs, strict=True), strict=True):
        (folder / side).mkdir(parents=True)
        images[2][170:, :150] = 128
        for index, image in enumerate(images):
            write_image(folder / side / f"{index:06d}.png", image)
    write_calibration(folder / "calib.txt")
    return folder


@pytest.fixture
def view():
    """Starts `sav view`, and gives its process and its address."""
    with ExitStack() as stack:

        def start(*arguments):
            line = [sys.executable, "-m", "sav_ros", "view", "--no-browser", *map(str, arguments)]
            process = stack.enter_context(subprocess.Popen(line, stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            return process, re.search(r"http\S+", process.stdout.readline())[0]

        yield start
