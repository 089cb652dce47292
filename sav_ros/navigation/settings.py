"""What the robot is like, and how its camera is mounted."""

from dataclasses import dataclass
from math import sin

from sav_ros.errors import SettingsError
from sav_ros.settings import Settings, setting


@dataclass(frozen=True)
class NavigationSettings(Settings):
    """The mounting is that of the left camera's optical frame."""

    obstacle_range: float = setting(5.0, "Metres out to which obstacles are found.", (0.1, 1000))
    robot_height: float = setting(1.8, "Metres. What is higher is no obstacle.", (0.01, 100))
    step_height: float = setting(0.03, "Metres. What is lower can be driven over.", (0, 10))
    find_floor: bool = setting(True, "false marks every point in range, as a drone needs.")
    camera_height: float = setting(0.0, "Metres above the floor. 0 finds the floor.", (0, 100))
    camera_pitch: float = setting(0.0, "With camera_height: radians, down.", (-1.5, 1.5))
    camera_roll: float = setting(0.0, "With camera_height: radians, right side down.", (-3.2, 3.2))

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.camera_pitch or self.camera_roll) and not self.camera_height:
            raise SettingsError("camera_pitch and camera_roll need camera_height; set that first")
        if abs(sin(self.camera_roll)) > 0.5:
            raise SettingsError(
                f"camera_roll is {self.camera_roll} radians; the camera must be within 30 degrees "
                "of upright or of upside down"
            )
        if self.step_height >= self.robot_height:
            raise SettingsError(
                f"step_height is {self.step_height} and robot_height {self.robot_height}, "
                "so nothing would be an obstacle"
            )
