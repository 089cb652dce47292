import json
import pickle
from contextlib import suppress

import cv2
import numpy as np
import pytest
from cameras import write_calibration
from hypothesis import given
from hypothesis import strategies as st
from rendered_rigs import make_rig

from sav_ros import CalibrationError, SavError, StereoRig

RIG = make_rig(toe_in=4, distortion=(-0.1, 0.02, 0.001, 0.002, 0.0))
MATRICES = {"M1": RIG.left.matrix, "D1": RIG.left.distortion, "M2": RIG.right.matrix}
MATRICES |= {"D2": RIG.right.distortion, "R": RIG.rotation, "T": RIG.translation}


def opencv_file(path, **changes):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for name, value in (MATRICES | changes).items():
        storage.write(name, np.atleast_2d(np.array(value, float)))
    storage.release()
    return path


def assert_same(rig):
    assert rig.translation == pytest.approx(RIG.translation)
    assert rig.rotation == pytest.approx(RIG.rotation)
    point = np.array([[0.4, 0.3, 1.0]])
    assert rig.right.project(point) == pytest.approx(RIG.right.project(point))


@pytest.mark.parametrize(
    ("files", "options", "baseline"),
    [
        ("calib/euroc_sensor_yaml", {}, 0.110),
        ("calib/kalibr_msckf/camchain-imucam-euroc.yaml", {}, 0.110),
        ("calib/kitti_raw", {}, 0.533),
        ("calib/kitti_stereo2012/000070.txt", {}, 0.537),
        ("video/kittiodom_clip1/calib.txt", {}, 0.537),
        ("calib/middlebury_eth3d", {}, 0.060),
        ("calib/zed_conf", {}, 0.120),
        ("chessboard/bumblebee2/stereo.yaml", {"units": "mm"}, 0.120),
    ],
)
def test_real_files_give_their_published_baseline(data, files, options, baseline):
    assert StereoRig.load(data / files, **options).baseline == pytest.approx(baseline, rel=0.015)


def test_a_real_fisheye_pair_and_a_real_swapped_one(data):
    files = (data / f"calib/kimera_fisheye/{s}_sensor_fisheye.yaml" for s in ("left", "right"))
    assert StereoRig.load(*files).baseline == pytest.approx(0.12, rel=0.01)
    folder = data / "calib/ros_yaml_camera_calibration"
    for path in folder, folder / "ost.txt":
        with pytest.raises(CalibrationError, match="swapped"):
            StereoRig.load(path)
    assert StereoRig.load(folder / "right.yaml", folder / "left.yaml").baseline > 0


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
def test_opencvs_own_files(tmp_path, suffix):
    assert_same(StereoRig.load(opencv_file(tmp_path / f"rig{suffix}")))


def test_viames_npz_and_json(tmp_path):
    np.savez(tmp_path / "rig.npz", **MATRICES | {"T": RIG.translation * 1000})
    assert_same(StereoRig.load(tmp_path / "rig.npz", units="mm"))
    (fx, _, cx), (_, fy, cy), _ = RIG.left.matrix.tolist()
    camera = dict(fx=fx, fy=fy, cx=cx, cy=cy, k1=-0.1, k2=0.02, p1=0.001, p2=0.002)  # noqa: C408
    fields = {f"{name}_{side}": v for name, v in camera.items() for side in ("left", "right")}
    fields |= {"R": RIG.rotation.ravel().tolist(), "T": RIG.translation.tolist()}
    (tmp_path / "rig.json").write_text(json.dumps(fields))
    assert_same(StereoRig.load(tmp_path / "rig.json"))


def test_a_file_saved_on_windows(tmp_path):
    path = opencv_file(tmp_path / "rig.yml")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n\r\n")
    assert_same(StereoRig.load(path))


def test_comments_that_a_user_added(tmp_path):
    path = opencv_file(tmp_path / "rig.yml")
    path.write_text("# caméra de proue\n" + path.read_text())
    assert_same(StereoRig.load(path))
    path = write_calibration(tmp_path / "calib.txt")
    clean = StereoRig.load(path).baseline
    path.write_text(path.read_text().replace("\n", "  # checked\n"))
    assert StereoRig.load(path).baseline == clean


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"T": [-120, 0, 0]}, "120 m.*units"),
        ({"T": [0.12, 0, 0]}, "swapped"),
        ({"T": [0, -0.12, 0]}, "vertical"),
        ({"R": 2 * np.eye(3)}, "rotation"),
    ],
)
def test_an_implausible_rig_is_refused_by_its_cause(tmp_path, changes, complaint):
    with pytest.raises(CalibrationError, match=complaint):
        StereoRig.load(opencv_file(tmp_path / "rig.yml", **changes))


def test_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "rig.npz", **MATRICES | {"T": np.array([{"a": 1}], object)})
    (tmp_path / "rig.pkl").write_bytes(pickle.dumps(MATRICES))
    for name in "rig.npz", "rig.pkl":
        with pytest.raises(CalibrationError):
            StereoRig.load(tmp_path / name)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibrations")
    np.savez(folder / "rig.npz", **MATRICES)
    paths = [opencv_file(folder / f"rig.{suffix}") for suffix in ("yml", "xml", "json")]
    return [*paths, folder / "rig.npz", write_calibration(folder / "calib.txt")]


@given(
    st.floats(0, 1), st.integers(0, 30), st.sampled_from([b"", b"[", b"nan", b"-", b"\0", b": "])
)
def test_a_damaged_file_gives_a_plausible_rig_or_our_error(samples, where, cut, patch):
    for sample in samples:
        whole, damaged = sample.read_bytes(), sample.with_name("damaged")
        at = int(where * len(whole))
        damaged.write_bytes(whole[:at] + patch + whole[at + cut :])
        with suppress(SavError):
            assert 0.005 <= StereoRig.load(damaged).baseline <= 5


def test_a_lone_matrix_is_not_a_calibration(tmp_path):
    (tmp_path / "rig.yaml").write_text("rows: 1\ncols: 2\ndata: [1, 2]\n")
    with pytest.raises(CalibrationError, match=r"rig\.yaml"):
        StereoRig.load(tmp_path / "rig.yaml")
