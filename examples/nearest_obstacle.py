"""Print the nearest thing in view, in axes like a robot's, and how bright it is."""

import message_filters
import numpy as np
import rclpy
from cv_bridge import CvBridge
from sensor_msgs.msg import CameraInfo, Image
from tf_transformations import euler_matrix

# From an optical frame (x right, y down, z forward) to x forward, y left, z up.
OPTICAL_TO_BODY = euler_matrix(-np.pi / 2, 0, -np.pi / 2)[:3, :3]


def report(image: Image, depth_image: Image, info: CameraInfo) -> None:
    depth = CvBridge().imgmsg_to_cv2(depth_image)
    if np.isnan(depth).all():
        return
    y, x = np.unravel_index(np.nanargmin(depth), depth.shape)
    rectified = np.linalg.solve(info.k.reshape(3, 3), [x, y, 1]) * depth[y, x]
    ahead, left, up = OPTICAL_TO_BODY @ rectified
    grey = CvBridge().imgmsg_to_cv2(image, "mono8")
    shade = grey[y * image.height // info.height, x * image.width // info.width]
    print(f"{ahead:.2f} m ahead, {left:.2f} m left, {up:.2f} m up; brightness {shade}", flush=True)


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("nearest_obstacle")
    topics = (Image, "left/image_rect"), (Image, "depth/image"), (CameraInfo, "depth/camera_info")
    inputs = [message_filters.Subscriber(node, kind, name) for kind, name in topics]
    message_filters.TimeSynchronizer(inputs, 10).registerCallback(report)
    rclpy.spin(node)


if __name__ == "__main__":
    main()
