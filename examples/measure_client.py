"""Measure a segment of the latest left image: python measure_client.py X1 Y1 X2 Y2"""

import sys

import rclpy
from sav_ros.msg import Pixel, Segment
from sav_ros.srv import Measure


def main() -> None:
    x1, y1, x2, y2 = map(float, sys.argv[1:5])
    rclpy.init()
    node = rclpy.create_node("measure_client")
    client = node.create_client(Measure, "measure")
    if not client.wait_for_service(10):
        sys.exit("point_match_node is not running")
    segment = Segment(start=Pixel(x=x1, y=y1), end=Pixel(x=x2, y=y2))
    # To measure a frame that somebody clicked on, also set request.frame.stamp to its stamp.
    answer = client.call_async(Measure.Request(segments=[segment]))
    while not answer.done():
        rclpy.spin_once(node)
    if not answer.result().success:
        sys.exit(answer.result().message)
    (measured,) = answer.result().measurements
    if not measured.accepted:
        sys.exit(measured.reason)
    print(f"{measured.length:.4f} m +- {measured.uncertainty:.4f}, {measured.range:.2f} m away")


if __name__ == "__main__":
    main()
