"""Print how far the robot may drive straight ahead, from `scan`, twice a second."""

import time

import numpy as np
import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

HALF_WIDTH = 0.25  # of the robot, in metres
PATIENCE = 0.5  # seconds


def way_ahead(scan: LaserScan) -> str:
    ranges = np.array(scan.ranges)
    bearings = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
    # +Inf is clear. NaN was not seen, which is not the same.
    if np.isnan(ranges[np.abs(bearings) < 0.1]).any():
        return "stop: the way ahead is not seen"
    hit = np.isfinite(ranges)
    ahead, aside = ranges[hit] * np.cos(bearings[hit]), ranges[hit] * np.sin(bearings[hit])
    return f"free for {ahead[np.abs(aside) < HALF_WIDTH].min(initial=scan.range_max):.1f} m"


def main() -> None:
    rclpy.init()
    node, scans = rclpy.create_node("way_ahead"), []
    node.create_subscription(LaserScan, "scan", scans.append, qos_profile_sensor_data)
    while rclpy.ok():
        scans.clear()
        end = time.monotonic() + PATIENCE
        while time.monotonic() < end:
            rclpy.spin_once(node, timeout_sec=0.1)
        print(way_ahead(scans[-1]) if scans else "stop: no scan is coming", flush=True)


if __name__ == "__main__":
    main()
