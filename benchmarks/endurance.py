"""Both nodes under overload and faults: python benchmarks/endurance.py --help.

The camera shows a wall whose distance follows from the stamp, so a result that is stale, or under
another frame's stamp, has the wrong depth.
"""

import itertools
import sys
import time
from contextlib import ExitStack, closing
from typing import Any

import click
import cv2
import numpy as np
from live_rig import FOCAL_BASELINE, Bench, megabytes, optics_for, running
from rclpy.node import Node
from sav_ros.msg import Pixel
from sav_ros.srv import MatchPoints
from sensor_msgs.msg import Image
from std_msgs.msg import String

from sav_ros.nodes.camera_output import CameraOutput
from sav_ros.nodes.process import every, run_node
from sav_ros.pipeline.decoding import pixels_of, stamp_of

SIZE, SHIFTS = (640, 480), (12, 20, 28, 36, 44)
STEP, LOOP, BAD_EVERY, RESTART_SECONDS = 10**7, 2500, 700, 45


def shift_at(stamp: int) -> int:
    return SHIFTS[stamp // STEP % len(SHIFTS)]


class FaultyCamera(Node):
    """Its clock loops, and now and then it sends a malformed pair."""

    def __init__(self, rate: float) -> None:
        super().__init__("faulty_camera")
        noise = np.random.default_rng(0).integers(256, size=(SIZE[1], SIZE[0] + 64, 3))
        wall = cv2.GaussianBlur(noise.astype(np.uint8), (0, 0), 1)
        self._views = {shift: wall[:, shift:][:, : SIZE[0]].copy() for shift in (0, *SHIFTS)}
        self._output, self._optics = CameraOutput(self, raw=False), optics_for(SIZE)
        self._bad = [self.create_publisher(Image, f"{s}/image_rect", 5) for s in ("left", "right")]
        self._alive, self._sent = self.create_publisher(String, "alive", 1), itertools.count(1)
        self._started = String(data=str(time.monotonic()))
        every(self, 1 / rate, self._send)

    def _send(self) -> None:
        index = next(self._sent)
        stamp = (1 + index % LOOP) * STEP
        self._alive.publish(self._started)
        if index % BAD_EVERY:
            views = self._views[0], self._views[shift_at(stamp)]
            self._output.send(stamp, "camera", views, self._optics)
            return
        image = Image(height=480, width=640, step=1920, data=bytes(100))
        image.encoding = ("rgb8", "nonsense")[index // BAD_EVERY % 2]
        image.header.stamp.sec, image.header.stamp.nanosec = divmod(stamp, 10**9)
        for publisher in self._bad:
            publisher.publish(image)


class Watch:
    """Checks each result against its stamp, and times the silences since the camera started."""

    def __init__(self) -> None:
        self.frames = self.answers = self.wrong = self.refused = 0
        self.silence, self._heard, self._started, self._stamp = 0.0, 0.0, np.inf, 0

    def alive(self, message: Any) -> None:
        self._started = float(message.data)
        self._time_silence()

    def _time_silence(self) -> None:
        self.silence = max(self.silence, time.monotonic() - max(self._heard, self._started))

    def rest(self) -> None:
        self._started = np.inf

    def depth(self, message: Any) -> None:
        self._time_silence()
        stamp, self._heard = stamp_of(message), time.monotonic()
        self.frames += 1
        self.wrong += stamp == self._stamp
        self._stamp = stamp
        self._check(stamp, np.nanmedian(pixels_of(message)[::16, ::16]))

    def answer(self, response: Any) -> None:
        self.answers += 1
        if response.success:
            self._check(stamp_of(response), response.matches[0].position.z)
        else:
            self.refused += 1

    def _check(self, stamp: int, depth: float) -> None:
        self.wrong += not abs(FOCAL_BASELINE / depth - shift_at(stamp)) < 1


@click.command(context_settings={"show_default": True})
@click.option("--minutes", default=20.0)
@click.option("--rate", default=120.0, help="The camera's, in Hz: twice what the node can take.")
@click.option("--camera", is_flag=True, hidden=True)
def main(minutes: float, rate: float, camera: bool) -> None:
    """Exit with 1 on a crash, a wrong result, a second's silence, or 5% more memory."""
    if camera:
        sys.exit(run_node(lambda: FaultyCamera(rate)))
    watch, memory = Watch(), []
    with closing(Bench()) as bench, ExitStack() as stack:
        names = "stereo_node", "point_match_node"
        nodes = [stack.enter_context(running("-m", f"sav_ros.nodes.{name}")) for name in names]
        bench.listen("depth/image", watch.depth)
        bench.node.create_subscription(String, "alive", watch.alive, 1)
        client = bench.node.create_client(MatchPoints, "match_points")
        bench.spin(
            300, lambda: client.service_is_ready() and bench.node.count_publishers("disparity")
        )
        request = MatchPoints.Request(points=[Pixel(x=320.0, y=240.0)])
        for _ in range(round(60 * minutes / RESTART_SECONDS)):
            with running(__file__, "--camera", "--rate", str(rate)) as publisher:
                end = time.monotonic() + RESTART_SECONDS
                while time.monotonic() < end:
                    bench.spin(0.2)
                    watch.answer(bench.call(client, request))
                memory.append([megabytes(each) for each in nodes])
                publisher.kill()
            bench.spin(0.3)
            watch.rest()
            click.echo(f"{watch.frames} frames, {watch.wrong} wrong, {np.round(memory[-1])} MiB")
    quarter = max(len(memory) // 4, 1)
    growth = 100 * (np.median(memory[-quarter:], 0) / np.median(memory[:quarter], 0) - 1)
    statuses = [each.returncode for each in nodes]
    click.echo(
        f"{watch.frames / 60 / minutes:.1f} Hz; {watch.answers} calls, {watch.refused} refused; "
        f"{watch.wrong} wrong; longest silence {watch.silence:.2f} s; "
        f"memory {growth.round(1)} % more in the last quarter than the first; exits {statuses}"
    )
    sys.exit(int(any([*statuses, watch.wrong, watch.silence > 1, *(growth > 5)])))


if __name__ == "__main__":
    main()
