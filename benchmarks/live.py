"""Start-up, topics and services through real ROS: python benchmarks/live.py --help."""

import time
import timeit
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import count
from typing import Any

import click
import numpy as np
from live_rig import Bench, cpu_seconds, megabytes, optics_for, resized, running
from rclpy.qos import qos_profile_sensor_data
from sav_ros.msg import FrameChoice, Pixel, Segment
from sav_ros.srv import MatchPoints, Measure, RegisterPlanar, Triangulate

from sav_ros import StereoMatcher
from sav_ros.demo.clip import PERIOD, DemoClip
from sav_ros.matching.points import PointMatcher
from sav_ros.nodes.camera_output import CameraOutput
from sav_ros.nodes.messages import RosMessages
from sav_ros.pipeline.decoding import stamp_of
from sav_ros.pipeline.sensor_messages import SensorMessages

SUBSCRIPTIONS = ["disparity"], ["depth/image"], ["obstacles"], ["disparity", "points2"]


class Camera:
    """Plays the demo's moving scene to and fro, stamped with the time of sending."""

    def __init__(self, bench: Bench, size: tuple[int, int], rate: float) -> None:
        clip, self.optics = DemoClip(), optics_for(size)
        self.frames = [resized(clip.at(abs(t) * PERIOD)[:2], size) for t in range(-15, 15)]
        self._output, self._sent = CameraOutput(bench.node, raw=False), count()
        self.timer = bench.node.create_timer(1 / rate, self._send)

    def _send(self) -> None:
        self.last = self.frames[next(self._sent) % len(self.frames)]
        self.stamp = time.time_ns()
        self._output.send(self.stamp, "camera", self.last, self.optics)


def median_ms(call: Callable[[], object], turns: int = 40) -> float:
    return 1000 * float(np.median(timeit.repeat(call, number=1, repeat=turns)))


def topics(bench: Bench, camera: Camera) -> None:
    delays: dict[str, list[float]] = defaultdict(list)

    def hear(topic: str, message: Any) -> None:
        delays[topic].append((time.time_ns() - stamp_of(message)) / 1e6)

    start = time.monotonic()
    with running("-m", "sav_ros.nodes.stereo_node") as process:
        for names in SUBSCRIPTIONS:
            qos = qos_profile_sensor_data if names == ["obstacles"] else 5
            held = [bench.listen(name, partial(hear, name), qos) for name in names]
            if names is SUBSCRIPTIONS[0]:
                bench.spin(300, lambda: delays)
                click.echo(f"first frame after {time.monotonic() - start:.2f} s")
            bench.spin(2)
            delays.clear()
            used = cpu_seconds(process)
            bench.spin(10)
            cells = (
                f"{n} {len(delays[n]) / 10:.1f} Hz {np.median(delays[n]):.1f} ms" for n in names
            )
            load = f"{10 * (cpu_seconds(process) - used):.0f}% CPU, {megabytes(process):.0f} MiB"
            click.echo(f"{', '.join(cells)}; {load}")
            for each in held:
                bench.node.destroy_subscription(each)
        bench.spin(2)
        used = cpu_seconds(process)
        bench.spin(10)
        click.echo(f"no subscriber: {10 * (cpu_seconds(process) - used):.1f}% CPU")


def services(bench: Bench, camera: Camera) -> None:
    node, make = bench.node, SensorMessages(RosMessages())
    kinds = {"match_points": MatchPoints, "triangulate": Triangulate, "measure": Measure}
    kinds["register_planar"] = RegisterPlanar
    clients = {name: node.create_client(kind, name) for name, kind in kinds.items()}
    with running("-m", "sav_ros.nodes.point_match_node"):
        bench.spin(300, lambda: all(each.service_is_ready() for each in clients.values()))
        bench.spin(2)
        camera.timer.cancel()
        bench.spin(0.5)
        frame = FrameChoice(stamp=make.header(camera.stamp, "").stamp)

        def served(name: str, turns: int = 40, **fields: Any) -> str:
            call = partial(bench.call, clients[name], kinds[name].Request(frame=frame, **fields))
            answer = call()
            return f"{name} {median_ms(call, turns):.1f} ms {answer.message}".strip()

        direct, left = PointMatcher(camera.optics.rig, *camera.last), camera.last[0]
        for number, turns in (1, 100), (100, 7), (1000, 1):
            spots = np.random.default_rng(0).uniform(0.2, 0.9, (number, 2)) * left.shape[1::-1]
            own, other = ([Pixel(x=x - dx, y=y) for x, y in spots.tolist()] for dx in (0, 20))
            segments = [Segment(start=a, end=b) for a, b in zip(own, other, strict=True)]
            cells = [
                f"library {median_ms(partial(direct.match, spots), turns):.1f} ms",
                served("match_points", turns, points=own),
                served("triangulate", turns, left=own, right=other),
                served("measure", turns, segments=segments),
            ]
            click.echo(f"{number} points or segments: {', '.join(cells)}")
        height, width = left.shape[:2]
        floor = np.ascontiguousarray(left[: height // 2, width // 2 :])
        click.echo(served("register_planar", 5, reference=make.image(make.header(0, ""), floor)))


@click.command(context_settings={"show_default": True})
@click.option("--size", type=(int, int), default=(640, 480), help="Width and height.")
@click.option("--rate", default=30.0, help="The camera's, in Hz.")
def main(size: tuple[int, int], rate: float) -> None:
    """Delays are medians, from before the left image is built to the receipt of the result."""
    with closing(Bench()) as bench:
        camera = Camera(bench, size, rate)
        matcher, frames = StereoMatcher(max_disparity=size[0] // 5), iter(camera.frames * 3)
        click.echo(f"matcher alone {median_ms(lambda: matcher.process(*next(frames)), 90):.1f} ms")
        topics(bench, camera)
        services(bench, camera)


if __name__ == "__main__":
    main()
