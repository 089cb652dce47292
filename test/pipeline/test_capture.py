"""Raw or rectified, and side-by-side layouts, through each way in."""

import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest
from cameras import BASELINE, DEPTH, FOCAL, SHIFT, START, STEP, infos, raw_camera, wall, write_ros
from commands import refusal, sav
from posters import knocked

from sav_ros import CalibrationError, StereoRig
from sav_ros.geometry.rectification import Rectifier
from sav_ros.images import write_image
from sav_ros.matching.rig_health.rawness import rig_of_images
from sav_ros.pipeline.capture import Calibrator, Capture
from sav_ros.pipeline.held_pair import HeldPair
from sav_ros.pipeline.preparation import Preparer
from sav_ros.pipeline.settings import PairSettings

BLACK = [np.zeros_like(wall()[0])] * 2


def rig_of(cameras):
    return StereoRig.from_camera_infos(*cameras)


def optics(rig, views, suggested=None, **values):
    capture = Capture(START, *views, raw=suggested, rig=rig)
    return Calibrator(PairSettings(**values)).optics(capture, views)


@pytest.mark.parametrize("suggested", [None, True, False])
@pytest.mark.parametrize("raw", [True, False])
def test_plain_rows_decide_whatever_the_name_suggests(raw, suggested):
    cameras, views = raw_camera()
    found = optics(rig_of(cameras), views if raw else wall(), suggested)
    assert found.rectified != raw
    assert bool(found.remark) == (suggested not in (None, raw))
    assert np.allclose(found.rotation, cameras[0].r)
    assert (rig_of_images(rig_of(cameras), *wall()).left.distortion == 0).all()


def test_a_knock_is_not_taken_for_the_other_answer():
    cameras, views = raw_camera(turns=((0, 0, 0), (0.008, 0, 0)))
    for offset in (-2.4, 2.4):  # one of them cancels what rectifying would do to the rows
        try:
            assert optics(rig_of(cameras), [wall()[0], knocked(wall()[1], offset)]).rectified
        except CalibrationError as error:
            assert "--images" in str(error)
    assert not optics(rig_of(cameras), views).rectified


def test_rows_that_cannot_tell_are_refused_unless_it_makes_no_difference():
    def zoomed(factor):
        return rig_of(
            [replace(i, k=i.k * [[factor, 1, 1], [1, factor, 1], [1] * 3]) for i in infos()]
        )

    with pytest.raises(CalibrationError, match="--images raw or --images rectified"):
        optics(zoomed(1.1), wall())
    assert optics(zoomed(1.1), wall(), images="rectified").rectified
    assert not optics(zoomed(1.1), wall(), suggested=True).rectified
    assert optics(zoomed(1.001), wall()).projection.fx == FOCAL


def test_rectified_images_need_the_calibration_that_rectified_them():
    rig = replace(rig_of(raw_camera()[0]), infos=None)
    assert not optics(rig, BLACK).rectified
    with pytest.raises(CalibrationError, match="describes only the raw cameras"):
        optics(rig, wall())


def test_a_name_holds_only_until_the_rows_can_be_seen():
    prepare, rig = Preparer(PairSettings()), rig_of(raw_camera()[0])
    pairs = [
        prepare(Capture(START + 5 * n * STEP, *views, raw=True, rig=rig))
        for n, views in enumerate([BLACK, wall(), BLACK])
    ]
    assert [pair.optics.rectified for pair in pairs] == [False, True, True]


def test_a_pixel_of_the_given_image_is_found_in_the_matched_one():
    cameras, views = raw_camera()
    dot = np.zeros(views[0].shape[:2], np.uint8)
    dot[58:63, 248:253] = 255
    capture = Capture(START, dot, dot * 0, rig=rig_of(cameras))
    pair = Preparer(PairSettings(images="raw", downscale=2.0))(capture)
    moments = cv2.moments(pair.left)
    seen = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    assert pair.to_matched(np.array([[250.0, 60]]))[0] == pytest.approx(seen, abs=0.05)


def depth_at_centre(*arguments):
    said = sav("match", *arguments, "-p", 160, 120).stdout
    return float(next(csv.DictReader(said.splitlines()))["z_m"])


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize("layout", ["separate", "side_by_side", "side_by_side_crossed"])
def test_ros_files_give_the_true_depth_in_every_layout(tmp_path, raw, layout):
    cameras, views = raw_camera()
    views = views if raw else wall()
    if layout != "separate":
        views = [np.hstack(views[:: -1 if "crossed" in layout else 1])]
    paths = [tmp_path / f"{n}.png" for n in range(len(views))]
    for path, view in zip(paths, views, strict=True):
        write_image(path, view)
    found = depth_at_centre(*paths, "--layout", layout, *write_ros(tmp_path, cameras))
    assert found == pytest.approx(DEPTH, rel=0.01)


def test_a_frame_that_was_calibrated_crossed(tmp_path):
    second, first = infos(cx_right=159.5 - 4)
    first.p[0, 3], second.p[0, 3] = 0, FOCAL * BASELINE
    write_image(tmp_path / "both.png", np.hstack(wall(SHIFT + 4)[::-1]))
    given = tmp_path / "both.png", *write_ros(tmp_path, [first, second])
    said = refusal("match", *given, "--images", "side_by_side", "-p", 1, 1)
    assert "--layout side_by_side_crossed" in said
    found = depth_at_centre(*given, "--layout", "side_by_side_crossed")
    assert found == pytest.approx(DEPTH, rel=0.01)


def test_raw_and_rectified_images_give_one_point_in_the_cameras_own_frame():
    cameras, views = raw_camera()
    found = []
    for pair in views, wall():
        capture = Capture(START, *pair, rig=rig_of(cameras))
        held = HeldPair(capture, Calibrator(PairSettings()), own_frame=True)
        found.append(held.match(np.array([[159.5, 119.5]]), rectified=True).xyz[0])
    assert found == [pytest.approx(cameras[0].r.T @ (0, 0, DEPTH), abs=0.01)] * 2


@pytest.mark.parametrize("rectified_by", ["us", "image_proc", "a driver that fills the border"])
def test_black_borders_and_matches_in_them_are_known(rectified_by):
    cameras, views = raw_camera()
    bordered = [Rectifier(info)(view) for info, view in zip(cameras, views, strict=True)]
    views = {"us": views, "image_proc": bordered}.get(rectified_by, wall())
    pair = Preparer(PairSettings())(Capture(START, *views, rig=rig_of(cameras)))
    clear = pair.clear_of_borders(np.full(pair.left.shape[:2], SHIFT, np.float32))
    if "driver" in rectified_by:
        assert clear is None
    else:
        left, right = (view.max(axis=2) == 0 for view in bordered)
        assert not clear[left | np.roll(right, SHIFT, axis=1)].any()
        assert clear[25:-25, 50:-25].all()
