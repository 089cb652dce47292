"""Building sensor_msgs. rclpy and rosbags each supply a `Messages`, and get the same contents."""

from typing import Any, Protocol

import numpy as np
from scipy.spatial.transform import Rotation

from sav_ros.geometry.camera import CameraInfo
from sav_ros.images import Array
from sav_ros.navigation.scan import RANGE_MIN, Scan

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
INFO, CLOUD = "sensor_msgs/msg/CameraInfo", "sensor_msgs/msg/PointCloud2"
DISPARITY = "stereo_msgs/msg/DisparityImage"
SCAN, POSE = "sensor_msgs/msg/LaserScan", "geometry_msgs/msg/PoseStamped"
TF = "tf2_msgs/msg/TFMessage"
_ENCODINGS = {"float32": "32FC1", "uint16": "16UC1", "uint8": "mono8"}
_FLOAT32 = 7  # in sensor_msgs/PointField


class Messages(Protocol):
    """Makes messages of one library's types."""

    def new(self, kind: str, **fields: Any) -> Any:
        """A message such as `sensor_msgs/msg/Image`, given all its fields."""

    def buffer(self, size: int) -> Any:
        """Writable zeroed bytes, in the type that a uint8[] field takes without a copy."""


class SensorMessages:
    """Buffers are reused: send a message before asking for another."""

    def __init__(self, messages: Messages) -> None:
        self.new, self._buffer = messages.new, messages.buffer
        self._buffers: dict[str, Any] = {}

    def header(self, stamp: int, frame_id: str) -> Any:
        """For a stamp in nanoseconds."""
        seconds, rest = divmod(stamp, 10**9)
        time = self.new("builtin_interfaces/msg/Time", sec=seconds, nanosec=rest)
        return self.new("std_msgs/msg/Header", stamp=time, frame_id=frame_id)

    def space(self, name: str, shape: tuple[int, ...], dtype: Any) -> tuple[Any, Array]:
        """A message's data, and the same bytes as an array to fill."""
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        if name not in self._buffers or len(self._buffers[name]) != size:
            self._buffers[name] = self._buffer(size)
        return self._buffers[name], np.frombuffer(self._buffers[name], dtype).reshape(shape)

    def image(self, header: Any, pixels: Array) -> Any:
        """From float32, uint16, grey or RGB."""
        encoding = "rgb8" if pixels.ndim == 3 else _ENCODINGS[pixels.dtype.name]
        data, space = self.space(encoding, pixels.shape, pixels.dtype)
        space[:] = pixels
        height, width = pixels.shape[:2]
        return self.new(
            IMAGE, header=header, height=height, width=width, encoding=encoding, is_bigendian=0,
            step=space.strides[0], data=data,
        )  # fmt: skip

    def region(self, width: int = 0, height: int = 0) -> Any:
        """From the top left corner. The default means the whole image."""
        kind = "sensor_msgs/msg/RegionOfInterest"
        return self.new(kind, x_offset=0, y_offset=0, height=height, width=width, do_rectify=False)

    def camera_info(self, header: Any, info: CameraInfo) -> Any:
        """For a camera whose size is known."""
        width, height = info.size or (0, 0)
        matrices = {name: np.array(getattr(info, name), float).ravel() for name in "kdrp"}
        return self.new(
            INFO, header=header, height=height, width=width, distortion_model=info.distortion_model,
            binning_x=0, binning_y=0, roi=self.region(), **matrices,
        )  # fmt: skip

    def cloud(self, header: Any, data: Any, points: Array, rgb_at: int, dense: bool) -> Any:
        """From a `space` of rows x columns x floats: x, y, z, and rgb at `rgb_at` if not 0."""
        offsets = {"x": 0, "y": 4, "z": 8} | ({"rgb": 4 * rgb_at} if rgb_at else {})
        field = "sensor_msgs/msg/PointField"
        fields = [
            self.new(field, name=name, offset=at, datatype=_FLOAT32, count=1)
            for name, at in offsets.items()
        ]
        height, width, floats = points.shape
        return self.new(
            CLOUD, header=header, height=height, width=width, fields=fields, is_bigendian=False,
            point_step=4 * floats, row_step=4 * floats * width, data=data, is_dense=dense,
        )  # fmt: skip

    def scan(self, header: Any, scan: Scan) -> Any:
        """All its beams are of one instant."""
        return self.new(
            SCAN, header=header, angle_min=scan.angle_min, angle_max=-scan.angle_min,
            angle_increment=scan.angle_increment, time_increment=0.0, scan_time=0.0,
            range_min=RANGE_MIN, range_max=scan.range_max, ranges=scan.ranges,
            intensities=np.empty(0, np.float32),
        )  # fmt: skip

    def pose(self, header: Any, pose: Array) -> Any:
        """From 4 x 4."""
        (turn,) = self._quaternions([pose])
        place = self._geometry("Point", pose[:3, 3])
        inner = self.new("geometry_msgs/msg/Pose", position=place, orientation=turn)
        return self.new(POSE, header=header, pose=inner)

    def transforms(self, header: Any, poses: dict[str, Array]) -> Any:
        """From each child frame's 4 x 4 pose in the header's frame."""
        kind, stamped = "geometry_msgs/msg/Transform", []
        for (child, pose), turn in zip(
            poses.items(), self._quaternions(list(poses.values())), strict=True
        ):
            inner = self.new(
                kind, translation=self._geometry("Vector3", pose[:3, 3]), rotation=turn
            )
            stamped.append(
                self.new(f"{kind}Stamped", header=header, child_frame_id=child, transform=inner)
            )
        return self.new(TF, transforms=stamped)

    def _quaternions(self, poses: list[Array]) -> list[Any]:
        turns = Rotation.from_matrix(np.array(poses)[:, :3, :3]).as_quat()
        return [self._geometry("Quaternion", turn) for turn in turns]

    def _geometry(self, kind: str, values: Array) -> Any:
        return self.new(
            f"geometry_msgs/msg/{kind}", **dict(zip("xyzw", values.tolist(), strict=False))
        )
