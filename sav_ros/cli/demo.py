"""`sav demo`."""

import random
import subprocess
import sys
import time
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from sav_ros.cli._options import NEW_FOLDER
from sav_ros.errors import SavError
from sav_ros.evaluation.methods import METHODS
from sav_ros.transport import private_environment

_PATIENCE_SECONDS = 600


@click.command()
@click.option("--output", "-o", type=NEW_FOLDER, default="demo", help="Folder for demo.png.")
def command(output: Path) -> None:
    """Run a camera, stereo_node and OpenCV's SGBM as ROS processes, and compare the two.

    They talk over DDS on this machine alone.
    """
    from sav_ros.demo.clip import MATCHERS

    if not find_spec("rclpy"):
        raise SavError("the demo needs ROS 2, and rclpy is not installed; `sav run` needs none")
    output.mkdir(parents=True, exist_ok=True)
    picture, environment = output / "demo.png", private_environment(random.randrange(32, 100))
    click.echo("Starting the nodes. The first run also compiles their kernels.", err=True)
    with ExitStack() as stack:

        def start(node: str, space: str = "", **parameters: Any) -> subprocess.Popen:
            line = [sys.executable, "-m", f"sav_ros.nodes.{node}", "--ros-args"]
            line += ["--log-level", "error", "-r", f"__ns:=/{space}"]
            for name, value in parameters.items():
                line += ["-p", f"{name}:={value!r}"]
            process = stack.enter_context(subprocess.Popen(line, env=environment))
            stack.callback(process.terminate)
            return process

        sides = {"left_namespace": "/left", "right_namespace": "/right"}
        others = [start("stereo_node", k, **METHODS[v], **sides) for k, v in MATCHERS.items()]
        others.append(start("demo_camera"))
        viewer = start("demo_viewer", picture=str(picture))
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while viewer.poll() is None and time.monotonic() < deadline:
            if any(process.poll() is not None for process in others):
                break
            time.sleep(0.1)
        if viewer.poll() != 0:
            raise SavError("the demo did not finish: a node stopped, or DDS delivered nothing")
    click.echo(f"Wrote {picture}.")
