"""The demo's room as a robot gets it: the marks in the image, and everything from above."""

import cv2
import numpy as np

from sav_ros.demo.room import ROOM, Mounted
from sav_ros.images import Array, to_rgb
from sav_ros.navigation.survey import Survey
from sav_ros.pipeline.depth_camera import DepthCamera
from sav_ros.pipeline.pictures import captioned, coloured

_FLOOR, _MARK, _RETURN, _CLEAR = (90, 170, 110), (255, 70, 60), (255, 225, 80), (38, 52, 76)
_GRID, _PIXELS_A_METRE = (70, 70, 76), 84


def room_picture() -> Array:
    """Three RGB panels of 640 x 480, side by side."""
    mounted = Mounted()
    camera = DepthCamera(mounted.rig)
    frame = camera.process(*mounted.views(ROOM))
    survey = camera.survey(frame)
    image = to_rgb(frame.image)
    pixels = survey.marks @ mounted.projection.matrix.T
    _dots(image, pixels[:, :2] / pixels[:, 2:], _MARK)
    panels = {
        "obstacles/marks": image,
        "sav_ros": coloured(frame.disparity, frame.valid, frame.source.limits),
        "from above, 1 m squares": _from_above(survey, mounted.size),
    }
    return np.hstack([captioned(panel, text) for text, panel in panels.items()])


def _from_above(survey: Survey, size: tuple[int, int]) -> Array:
    picture = np.full((*size[::-1], 3), 24, np.uint8)
    robot, scan = np.array([size[0] // 2, size[1] - 14]), survey.scan

    def placed(level: Array) -> Array:
        return (robot - level[:, 1::-1] * _PIXELS_A_METRE).round().astype(int)

    bearings = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
    seen = ~np.isnan(scan.ranges)
    beams = np.column_stack([np.cos(bearings), np.sin(bearings)])[seen]
    ends = placed(beams * scan.ranges[seen, None].clip(0, scan.range_max))
    for end in ends.tolist():
        cv2.line(picture, robot.tolist(), end, _CLEAR, 2)
    picture[robot[1] :: -_PIXELS_A_METRE] = _GRID
    picture[:, robot[0] % _PIXELS_A_METRE :: _PIXELS_A_METRE] = _GRID
    if survey.floor is not None:
        points = (survey.obstacles - survey.floor[:3, 3]) @ survey.floor[:3, :3]
        _dots(picture, placed(points[np.abs(points[:, 2]) < 0.02]), _FLOOR, radius=0)
    _dots(picture, placed(survey.marks @ survey.scan_pose[:3, :3]), _MARK, radius=3)
    _dots(picture, ends[np.isfinite(scan.ranges[seen])], _RETURN)
    cv2.circle(picture, robot.tolist(), 7, (255, 255, 255), -1, cv2.LINE_AA)
    legend = {"floor": _FLOOR, "marks": _MARK, "scan": _RETURN, "seen clear": (110, 150, 220)}
    for line, (text, colour) in enumerate(legend.items()):
        place = 12, size[1] - 100 + 28 * line
        cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.7, colour, 2, cv2.LINE_AA)
    return picture


def _dots(picture: Array, pixels: Array, colour: tuple[int, ...], radius: int = 1) -> None:
    for pixel in pixels.round().astype(int).tolist():
        cv2.circle(picture, pixel, radius, colour, -1)
