import cv2
import numpy as np
import pytest
from cameras import BASELINE, DEPTH, FOCAL, SIZE, infos, wall
from rendered_rigs import Shape, make_rig, render, texture, turn
from rendered_rigs import wall as rendered_wall

from sav_ros import DepthCamera, InputError, SavError, StereoRig

RIG = StereoRig.from_camera_infos(*infos(), rectified=True)


def test_a_raw_rigs_images_give_true_points_and_a_cloud_file(tmp_path):
    rig = make_rig((400, 300), 0.12, 6, (-0.2, 0.05, 0, 0))
    frame = DepthCamera(rig, min_depth=0.6).process(*render(rig, [rendered_wall(1.6)]))
    known = np.isfinite(frame.depth)
    assert frame.image.shape == known.shape == (300, 400)
    assert known.mean() > 0.6
    assert np.percentile(np.abs(frame.points[known, 2] / 1.6 - 1), 80) < 0.012
    assert 0.5 < frame.blind_distance < 0.6

    errors = np.abs(frame.points[..., 2] - 1.6) / frame.depth_uncertainty
    assert np.array_equal(np.isfinite(errors), known)
    assert np.mean(errors[known] < 3) > 0.97
    assert np.nanmedian(frame.depth_uncertainty) < 0.03

    frame.save_ply(tmp_path / "cloud.ply")
    header, _, body = (tmp_path / "cloud.ply").read_bytes().partition(b"end_header\n")
    vertices = np.frombuffer(body, [("xyz", "<f4", 3), ("rgb", "u1", 3)])
    assert f"element vertex {known.sum()}\n".encode() in header
    assert np.array_equal(vertices["xyz"], frame.points[known])
    assert np.array_equal(vertices["rgb"][:, 1], frame.image[known])
    with pytest.raises(InputError, match="cannot write"):
        frame.save_ply(tmp_path / "absent" / "cloud.ply")


def test_side_by_side_and_downscaled_in_a_buffer_that_is_reused():
    both = np.hstack(wall())
    frame = DepthCamera(RIG, layout="side_by_side", downscale=2).process(both)
    both[:] = 0
    assert frame.image.shape == (SIZE[1] // 2, SIZE[0] // 2, 3)
    assert frame.image.any()
    assert np.nanmedian(frame.depth) == pytest.approx(DEPTH, rel=0.02)


def test_millimetres_are_rounded_and_zero_where_they_do_not_fit():
    frame = DepthCamera(RIG).process(*wall())
    frame.depth[0, :4] = 1.2346, np.nan, 65.535, 65.6
    assert frame.depth_millimetres[0, :4].tolist() == [1235, 0, 65535, 0]


def test_a_swapped_pair_is_refused_and_the_next_is_unharmed():
    camera = DepthCamera(RIG)
    with pytest.raises(InputError, match="swapped"):
        camera.process(*wall()[::-1])
    depth = camera.process(*wall(20, pan=3)).depth
    assert np.nanmedian(depth) == pytest.approx(FOCAL * BASELINE / 20, rel=0.01)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: DepthCamera("rig.yaml"), "StereoRig.load"),
        (lambda: DepthCamera(RIG, min_dept=1), "no setting named min_dept"),
        (lambda: DepthCamera(RIG, baseline=0.2), "StereoRig.load"),
        (lambda: DepthCamera(RIG).process(wall()[0]), "side_by_side"),
        (lambda: DepthCamera(RIG).process("left.png", "right.png"), "not a NumPy array"),
        (lambda: DepthCamera(RIG).process(*wall(), time=np.nan), "seconds"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(SavError, match=words):
        call()


@pytest.mark.parametrize("downscale", [1, 1.5])
def test_boxes_and_masks_of_the_raw_image_are_placed(downscale):
    rig = make_rig((480, 360), 0.12, 6, (-0.2, 0.05, 0, 0))
    card = Shape((0.3, 0.1, 1.2), turn(), texture(5), 2, 0.15, "box")
    frame = DepthCamera(rig, downscale=downscale).process(*render(rig, [card, rendered_wall(2.5)]))
    corners = rig.left.project(
        np.array(
            [
                card.at(x, y)
                for x, y in 0.15 * np.array([(-1, -0.6), (1, -0.6), (1, 0.6), (-1, 0.6)])
            ]
        )
    )
    box = [*corners.min(axis=0) - 3, *corners.max(axis=0) + 3]
    mask = cv2.fillPoly(np.zeros((360, 480), np.uint8), [corners.round().astype(np.int32)], 1)
    found = frame.locate([box, [np.nan] * 4, [600, 10, 700, 50], box[2:] + box[:2]])
    assert found.accepted.tolist() == [True, False, False, False]
    for each in found, frame.locate(masks=[mask]):
        assert each.centres[0] == pytest.approx(card.centre, abs=0.02)
        assert each.sizes[0, :2] == pytest.approx((0.3, 0.18), rel=0.1)
    assert frame.locate([]).reasons == frame.locate(masks=[]).reasons == ()
