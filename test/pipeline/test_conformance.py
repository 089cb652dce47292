"""Our decoding, pairing and poses beside those of ROS's own libraries, where they are installed."""

import numpy as np
import pytest
from cameras import START, STEP, fill, messages

from sav_ros.pipeline.decoding import image_of, stamp_of
from sav_ros.pipeline.pairing import Pairer
from sav_ros.pipeline.settings import CameraSettings

pytest.importorskip("rclpy")
from sav_ros.nodes.messages import RosMessages


@pytest.mark.parametrize(
    ("encoding", "channels"),
    [
        ("bgr8", 3),
        ("rgba8", 4),
        ("bgra8", 4),
        ("yuv422", 2),
        ("bayer_rggb8", 1),
        ("bayer_gbrg8", 1),
    ],
)
def test_decoding_as_cv_bridge(encoding, channels):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    message, rng = messages(RosMessages(), START)["left"], np.random.default_rng(0)
    fill(RosMessages(), message, rng.integers(256, size=(240, 320, channels), dtype="u1"), encoding)
    assert np.array_equal(image_of(message), bridge.imgmsg_to_cv2(message, "rgb8"))


def test_pairing_as_message_filters():
    filters = pytest.importorskip("message_filters")
    inputs, theirs, ours = [filters.SimpleFilter(), filters.SimpleFilter()], [], []
    synchroniser = filters.TimeSynchronizer(inputs, 5)
    synchroniser.registerCallback(lambda left, _: theirs.append(stamp_of(left)))
    pairer, rng = Pairer(CameraSettings()), np.random.default_rng(0)
    for stamp in range(START, START + 60 * STEP, STEP):
        message = messages(RosMessages(), stamp)["left"]
        for side in rng.permutation(2)[rng.random(2) < 0.8].tolist():
            inputs[side].signalMessage(message)
            ours += (pairer.add(side, stamp, message) or ())[:1]
    assert ours == theirs
    assert len(ours) > 20


def test_poses_as_tf_transformations():
    transformations = pytest.importorskip("tf_transformations")
    from sav_ros.nodes.point_messages import to_pose

    for angles in np.random.default_rng(0).uniform(-3, 3, (20, 3)):
        matrix = transformations.euler_matrix(*angles)
        q = to_pose(matrix[:3, :3], np.zeros(3)).orientation
        assert transformations.quaternion_matrix([q.x, q.y, q.z, q.w]) == pytest.approx(matrix)
