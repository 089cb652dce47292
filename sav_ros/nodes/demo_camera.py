"""`demo_camera`: plays the demo's scenes in a loop, as a 30 Hz stereo camera."""

import sys
import time
from dataclasses import dataclass

from rclpy.node import Node

from sav_ros.demo.clip import PERIOD, DemoClip
from sav_ros.demo.room import ROOM, Mounted
from sav_ros.geometry.rectification import Optics
from sav_ros.nodes.camera_output import CameraOutput
from sav_ros.nodes.parameters import Parameters
from sav_ros.nodes.process import every, run_node
from sav_ros.settings import Settings, setting


@dataclass(frozen=True)
class _DemoSettings(Settings):
    scene: str = setting("clip", "room is a floor robot's view.", choices=("clip", "room"))


class DemoCamera(Node):
    """A frame's stamp is the time it was sent, and also tells which frame of the clip it is."""

    def __init__(self) -> None:
        super().__init__("demo_camera")
        if Parameters(self, _DemoSettings).settings.scene == "room":
            mounted = Mounted()
            rig, views = mounted.rig, mounted.views(ROOM)
            self._views = lambda _: views
        else:
            clip = DemoClip()
            rig, self._views = clip.rig, lambda stamp: clip.at(stamp)[:2]
        self._optics, self._output = Optics(rig), CameraOutput(self, raw=False)
        every(self, PERIOD / 1e9, self._send)

    def _send(self) -> None:
        stamp = time.time_ns()
        self._output.send(stamp, "camera", self._views(stamp), self._optics)


def main() -> None:
    """The executable."""
    sys.exit(run_node(DemoCamera))


if __name__ == "__main__":
    main()
