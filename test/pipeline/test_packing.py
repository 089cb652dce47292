from dataclasses import replace

import numpy as np
import pytest
from cameras import START, STEP, wall
from rendered_rigs import make_rig, render, turn
from rendered_rigs import wall as rendered_wall
from rooms import FLOOR, SMALL, wall_at
from scipy.spatial.transform import Rotation

from sav_ros import DepthCamera, InputError, SettingsError
from sav_ros.geometry.rectification import Optics
from sav_ros.images import write_image
from sav_ros.pipeline.capture import Capture
from sav_ros.pipeline.decoding import pixels_of
from sav_ros.pipeline.depth import DepthPipeline
from sav_ros.pipeline.packing import NAVIGATION, TOPICS, Packer
from sav_ros.pipeline.sensor_messages import SensorMessages
from sav_ros.pipeline.settings import CloudSettings, DepthSettings
from sav_ros.recordings.bags.files import typestore
from sav_ros.recordings.bags.writer import BagMessages

ROOM = [FLOOR, wall_at(4)]


def packed(frame, packer=None):
    """Each topic's message as a reader of the bag gets it, but for those withheld."""
    packer, store, found = packer or Packer(BagMessages(), CloudSettings()), typestore(), {}
    for topic, (kind, _) in TOPICS.items():
        if (message := packer.pack(topic, frame)) is not None:
            found[topic] = store.deserialize_cdr(store.serialize_cdr(message, kind), kind)
    return found


def xyz(cloud):
    return cloud.data.view(np.float32).reshape(cloud.height * cloud.width, -1)[:, :3]


def matrix(q):
    return Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix()


@pytest.mark.parametrize("raw", [True, False])
def test_every_output_is_true_in_the_frame_that_it_names(raw):
    rig, tilt = make_rig((400, 300), 0.12, 6, (-0.2, 0.05, 0, 0)), turn(y=25)
    optics, make = Optics(rig), SensorMessages(BagMessages())
    views = render(rig, [rendered_wall(1.6, rotation=tilt)])
    if not raw:
        views = [rectify(view) for rectify, view in zip(optics.rectifiers, views, strict=True)]
    infos = tuple(make.camera_info(make.header(START, "camera"), each) for each in optics.infos)
    (frame,) = DepthPipeline(DepthSettings(), False).push(
        Capture(START, *views, infos, raw, "camera")
    )
    packer = Packer(BagMessages(), CloudSettings())
    sent = packed(frame, packer)

    def assert_on_wall(points):
        assert np.nanpercentile(np.abs((points - (0, 0, 1.6)) @ tilt[:, 2]), 80) < 0.015

    for topic in "points2", "obstacles", "obstacles/marks":
        assert sent[topic].header.frame_id == "camera"
        assert_on_wall(xyz(sent[topic]))
    (link,), info = sent["tf_static"].transforms, sent["depth/camera_info"]
    assert (link.header.frame_id, link.child_frame_id) == ("camera", "camera_rectified")
    assert np.array_equal(info.r, np.eye(3).ravel())
    rays = (
        np.dstack([*np.indices((300, 400))[::-1], np.ones((300, 400))])
        @ np.linalg.inv(info.k.reshape(3, 3)).T
    )
    for topic, unit in ("depth/image", 1), ("depth/image_raw", 0.001):
        assert sent[topic].header.frame_id == info.header.frame_id == link.child_frame_id
        depth = pixels_of(sent[topic])[..., None] * unit
        assert_on_wall(
            rays * np.where(depth > 0, depth, np.nan) @ matrix(link.transform.rotation).T
        )
    assert sent["depth/image_raw"].encoding == "16UC1"
    assert "tf_static" not in packed(frame, packer)


def test_the_floor_and_the_scan_have_their_frames():
    mounted = replace(SMALL, roll=0.1)
    sent = packed(DepthCamera(mounted.rig, min_depth=0.3).process(*mounted.views(ROOM)))
    name, (scan, floor) = sent["floor"].header.frame_id, sent["tf"].transforms
    assert "tf_static" not in sent
    assert sent["depth/image"].header.frame_id == scan.header.frame_id == name
    assert (scan.child_frame_id, floor.child_frame_id) == (
        sent["scan"].header.frame_id,
        f"{name}_floor",
    )
    for rotation in (
        scan.transform.rotation,
        floor.transform.rotation,
        sent["floor"].pose.orientation,
    ):
        assert mounted.to_world @ matrix(rotation) == pytest.approx(np.eye(3), abs=0.005)
    for p, height in (scan.transform.translation, 0), (floor.transform.translation, -0.3):
        assert mounted.to_world @ (p.x, p.y, p.z) == pytest.approx((0, 0, height), abs=0.005)
    laser = sent["scan"]
    assert laser.angle_max == pytest.approx(
        laser.angle_min + laser.angle_increment * (len(laser.ranges) - 1)
    )


def test_a_camera_that_cannot_see_has_its_navigation_withheld():
    left, right = SMALL.views(ROOM)
    dark = np.random.default_rng(0).integers(0, 6, (2, *left.shape), np.uint8)
    pipeline, packer = DepthPipeline(DepthSettings(), False), Packer(BagMessages(), CloudSettings())
    stamp = START
    for views, words in (
        ((left, right), ""),
        ((left, dark[0]), "right view alone is blank"),
        ((dark[1], right), "left view alone is blank"),
        (dark, "almost nothing matches"),
        ((left, left), "same"),
        ((left, right), ""),
    ):
        pipeline.reset()
        for _ in range(3):
            stamp += STEP
            (frame,) = pipeline.push(Capture(stamp, *views, rig=SMALL.rig))
        assert words in frame.fault
        assert frame.valid.mean() < 0.01 or not words
        assert bool(words) == bool(frame.fault)
        assert {*NAVIGATION, "tf"} & packed(frame, packer).keys() == (
            set() if words else {*NAVIGATION, "tf"}
        )
    camera = DepthCamera(SMALL.rig)
    with pytest.raises(InputError, match="blind"):
        camera.survey(camera.process(*dark))


def test_min_confidence_and_a_body_mask_of_the_wrong_size(tmp_path):
    frame = DepthCamera(SMALL.rig, min_confidence=0.95).process(*SMALL.views(ROOM))
    assert 0 < frame.valid.sum() < frame.result.valid.sum()
    assert frame.result.confidence[np.isfinite(frame.depth)].min() >= 0.95
    write_image(tmp_path / "body.png", np.zeros((10, 20), np.uint8))
    with pytest.raises(SettingsError, match="is 20 x 10, but the left image is 320 x 240"):
        DepthCamera(SMALL.rig, body_mask=tmp_path / "body.png").process(*wall())
