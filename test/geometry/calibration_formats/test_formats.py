"""Each format, written from one known rig, must give that rig's pixels back."""

import json

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import assume, example, given
from hypothesis import strategies as st
from scipy.io import savemat

from sav_ros import CalibrationError, InputError, SettingsError, StereoRig
from sav_ros.geometry.camera import CameraInfo

SIZE = 752, 480
K = [np.array([[f, 0, x], [0, f - 1, 250], [0, 0, 1.0]]) for f, x in ((458, 367), (456, 379))]
D = np.array([-0.28, 0.074, 2e-4, 2e-5, 0]), np.array([-0.27, 0.07, -1e-4, -4e-5, 0])
FISHEYE = np.array([-0.004, 0.037, -0.035, 0.006]), np.array([-0.005, 0.038, -0.036, 0.005])
RVEC, T = np.array([0.014, -0.004, 0.002]), np.array([-0.11, 0.0004, -0.0009])
R = cv2.Rodrigues(RVEC)[0]
LEFT_TO_RIGHT = np.block([[R, T[:, None]], [np.zeros(3), 1]])
BODY = np.block([[cv2.Rodrigues(np.array([0, 0.1, 1.5]))[0], np.ones((3, 1))], [np.zeros(3), 1]])
IN_BODY = BODY, BODY @ np.linalg.inv(LEFT_TO_RIGHT)
POINTS = np.array([[0.1, 0.0, 1.5], [0.9, 0.5, 1.6], [-0.8, -0.1, 1.4]])
PLAIN = {"K1": K[0], "D1": D[0], "K2": K[1], "D2": D[1], "R": R, "T": T}
RECTIFYING = cv2.stereoRectify(K[0], D[0], K[1], D[1], SIZE, R, T[:, None], alpha=0.5)[:4]
RECTIFYING = dict(zip(("R1", "R2", "P1", "P2"), RECTIFYING, strict=True))


def assert_true(rig, lenses=D):
    project = (cv2.fisheye if lenses is FISHEYE else cv2).projectPoints
    views = (rig.left, POINTS, 0), (rig.right, POINTS @ rig.rotation.T + rig.translation, 1)
    for camera, points, n in views:
        true = project(POINTS[:, None], n * RVEC, n * T, K[n], lenses[n])[0][:, 0]
        assert camera.project(points) == pytest.approx(true, abs=1e-3)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("formats") / "rig.json"

    def load(fields, **options):
        path.write_text(json.dumps(fields, default=np.ndarray.tolist))
        return StereoRig.load(path, **options)

    return load


def named(n, names=("k1", "k2", "p1", "p2"), lenses=D):
    values = [*K[n][[0, 1, 0, 1], [0, 1, 2, 2]].tolist(), *lenses[n].tolist()]
    return dict(zip(("fx", "fy", "cx", "cy", *names), values, strict=False))


@given(
    st.sampled_from(["K", "M", "mtx", "cameraMatrix", "camera_matrix", "intrinsics"]),
    st.sampled_from(["D", "dist", "distCoeffs", "distortion_coefficients", "dist_coefs"]),
    st.sampled_from([("left", "right"), ("L", "R"), ("1", "2"), ("0", "1"), ("cam0", "cam1")]),
    st.sampled_from(["{role}_{side}", "{side}_{role}", "{role}{side}", "{side}.{role}", "nested"]),
    st.sampled_from([("R", "T"), ("rotation_matrix", "translation_vector"), ("Rot", "Trans")]),
)
@example("intrinsics", "D", ("cam0", "cam1"), "nested", ("Rot", "Trans"))  # and not Kalibr's
@example("intrinsics", "D", ("cam0", "cam1"), "nested", ("stereo_R", "stereo_T"))
def test_names_are_matched_by_role_and_side(load, matrix, distortion, sides, form, pose):
    assume(form != "nested" or pose[0] not in sides)  # one file cannot hold two keys named R
    fields = {pose[0]: R, pose[1]: T, "E": R, "rms": 0.2, "board": {"width": 9, "height": 6}}
    for side, k, d in zip(sides, K, D, strict=True):
        camera = {matrix: k, distortion: d}
        flat = {form.format(role=role, side=side): value for role, value in camera.items()}
        fields |= {side: camera} if form == "nested" else flat
    assert_true(load(fields))
    assert_true(load({"my_rig": fields}))


def test_a_list_of_cameras_each_with_its_pose(load):
    poses = [np.linalg.inv(pose) for pose in IN_BODY]
    cameras = [{"K": K[n], "D": D[n], "R": poses[n][:3, :3], "t": poses[n][:3, 3]} for n in (0, 1)]
    assert_true(load({"cameras": cameras}))
    with pytest.raises(CalibrationError, match="pick two"):
        load({"cameras": [cameras[0], *cameras]})
    assert_true(load({"cameras": [cameras[0], *cameras]}, cameras=(1, 2)))


def test_a_name_that_is_unknown_or_used_twice_is_not_passed_over(load):
    fields = {name.replace("D", "warp"): value for name, value in PLAIN.items()}
    with pytest.raises(CalibrationError, match="left camera's distortion"):
        load(fields)
    with pytest.raises(CalibrationError, match="k1 and m1 differ"):
        load(PLAIN | {"M1": K[1]})


@pytest.mark.parametrize("size", [SIZE, SIZE[::-1]])
def test_a_size_in_either_order(load, size):
    assert load(PLAIN | {"img_size": size}).size == SIZE


def test_four_terms_need_a_model(load):
    fisheye = PLAIN | {"D1": FISHEYE[0], "D2": FISHEYE[1]}
    with pytest.raises(CalibrationError, match=r"fisheye.*`lens`"):
        load(fisheye)
    with pytest.raises(CalibrationError, match="fisheye"):
        StereoRig.from_matrices(*fisheye.values())
    with pytest.raises(SettingsError, match="lens"):
        load(fisheye, lens="wide")
    assert_true(load(fisheye, lens="fisheye"), FISHEYE)
    assert_true(load(fisheye | {"model": "fisheye"}), FISHEYE)
    assert_true(load(fisheye | {"fisheye": True}), FISHEYE)
    assert_true(load(PLAIN | {"D1": D[0][:4], "D2": D[1][:4]}, lens="pinhole"))


@pytest.mark.parametrize("model", ["pinhole", "Inverse Brown Conrady", "", "fov"])
def test_any_model_without_distortion(model):
    left, right = (
        CameraInfo(K[0], np.zeros(4), model, np.eye(3), np.c_[K[0], [tx, 0, 0]], SIZE)
        for tx in (0, -45.8)
    )
    rig = StereoRig.from_camera_infos(left, right)
    assert rig.left.is_ideal
    assert rig.baseline == pytest.approx(0.1)
    assert rig.camera_infos()[0].distortion_model == "plumb_bob"


def test_an_unknown_model_with_distortion_is_named(load):
    with pytest.raises(CalibrationError, match="'fov'"):
        load(PLAIN | {"distortion_model": "fov"})


def test_a_baseline_over_a_metre_needs_its_unit(load):
    inches = PLAIN | {"T": T / 0.0254}
    with pytest.raises(CalibrationError, match=r"4\.33.*`units`"):
        load(inches)
    assert_true(rig := load(inches, units="in"))
    assert rig.for_size(SIZE).rectified().units == "in"
    assert load(inches, units="m").for_size(SIZE).rectified().baseline > 4
    assert load(inches, baseline=1.5).baseline == pytest.approx(1.5)


@pytest.mark.parametrize("binning", [(2, 2), (4, 4), (2, 1)])
def test_binning_is_applied_once(binning):
    def info(k):
        full = SIZE[0] * binning[0], SIZE[1] * binning[1]
        return CameraInfo.of_sensor(k, [], "", R, np.c_[k, [0, 0, 0]], full, binning=binning)

    binned = info(np.diag([*binning, 1]) @ K[0])
    assert (binned.size, binned.k) == (SIZE, pytest.approx(K[0]))
    with pytest.raises(CalibrationError, match=r"principal point.*binning"):
        info(K[0])


def test_a_corner_of_the_sensor_is_plausible_and_another_scale_is_not(load):
    p = np.c_[K[0], [0, 0, 0]]
    corner = CameraInfo.of_sensor(K[0], [], "", R, p, SIZE, (360, 240, 392, 240), (2, 2))
    assert (corner.size, corner.k[0, 2]) == ((196, 120), 3.5)
    with pytest.raises(CalibrationError, match="principal point"):
        load(PLAIN | {"image_width": 1504, "image_height": 960})


@pytest.mark.parametrize("left_out", [(), ("R1", "R2"), ("R", "T")])
def test_a_files_own_rectification_is_used(load, left_out):
    rig = load({k: v for k, v in (PLAIN | RECTIFYING).items() if k not in left_out})
    assert_true(rig)
    for n, info in enumerate(rig.for_size(SIZE).camera_infos(), 1):
        assert info.r == pytest.approx(RECTIFYING[f"R{n}"], abs=1e-9)
        assert info.p == pytest.approx(RECTIFYING[f"P{n}"])


def test_two_p_alone_are_a_rectified_pair(load):
    rig = load({name: RECTIFYING[name] for name in ("P1", "P2")})
    assert rig.left.is_ideal
    assert rig.baseline == pytest.approx(np.linalg.norm(T))


@pytest.mark.parametrize(
    "other",
    [
        {"P1": np.c_[K[0], [0, 0, 0]], "P2": K[1] @ LEFT_TO_RIGHT[:3]},
        RECTIFYING | {"R1": np.eye(3)},
    ],
)
def test_p_that_does_not_rectify_this_rig_is_left_unused(load, other):
    assert_true(rig := load(PLAIN | other))
    assert rig.infos is None


@pytest.mark.parametrize("rectified", [False, True])
def test_exchange(load, rectified):
    fields = {"K1": K[1], "D1": D[1], "K2": K[0], "D2": D[0], "R": R.T, "T": -R.T @ T}
    fields |= {"P1": RECTIFYING["P1"], "P2": RECTIFYING["P1"]} if rectified else {}
    with pytest.raises(CalibrationError, match="swapped"):
        load(fields)
    assert_true(load(fields, exchange=True))


@pytest.mark.parametrize(("name", "form"), [("T_imu_cam", np.array), ("T_cam_imu", np.linalg.inv)])
def test_openvins(load, name, form):
    shared = {"camera_model": "pinhole", "distortion_model": "radtan", "resolution": SIZE}
    cameras = [
        shared | {"intrinsics": [*named(n).values()][:4], "distortion_coeffs": D[n][:4]}
        for n in (0, 1)
    ]
    assert_true(load({f"cam{n}": cameras[n] | {name: form(IN_BODY[n])} for n in (0, 1)}))


def opencv_yaml(path, fields):
    """With no space before a list, which OpenCV allows and ORB-SLAM's files do."""

    def value(v):
        matrix = "!!opencv-matrix\n  rows: {}\n  cols: {}\n  dt: d\n  data:{}"
        return matrix.format(*v.shape, v.ravel().tolist()) if np.ndim(v) else json.dumps(v)

    path.write_text("%YAML:1.0\n" + "".join(f"{k}: {value(v)}\n" for k, v in fields.items()))
    return path


def test_orb_slam(tmp_path):
    def load(kind, cameras, others):
        fields = {f"{p}.{k}": v for p, camera in cameras.items() for k, v in camera.items()}
        fields |= {"Camera.type": kind, "Camera.width": 752, "Camera.height": 480}
        return StereoRig.load(opencv_yaml(tmp_path / "orb.yaml", fields | others))

    pose = np.linalg.inv(LEFT_TO_RIGHT)
    assert_true(
        load("PinHole", {"Camera1": named(0), "Camera2": named(1)}, {"Stereo.T_c1_c2": pose})
    )
    first, second = (named(n, ("k1", "k2", "k3", "k4"), FISHEYE) for n in (0, 1))
    older = load("KannalaBrandt8", {"Camera": first, "Camera2": second}, {"Tlr": pose[:3]})
    assert_true(older, FISHEYE)
    ideal = named(0, ())
    sided = {
        side: {"K": K[n], "D": D[n][None, :4], **{x: RECTIFYING[f"{x}{n + 1}"] for x in "RP"}}
        for n, side in enumerate(("LEFT", "RIGHT"))
    }
    assert_true(load("PinHole", {"Camera": ideal} | sided, {"Camera.bf": 50}))
    assert load("Rectified", {"Camera1": ideal}, {"Stereo.b": 1.2}).baseline == 1.2
    assert load("PinHole", {"Camera": ideal}, {"Camera.bf": 45.8}).baseline == pytest.approx(0.1)
    with pytest.raises(CalibrationError, match="one camera"):
        load("PinHole", {"Camera1": ideal}, {"Stereo.b": 0.07, "RGBD.DepthMapFactor": 1000})


def vins(folder, kind, cameras):
    for n, camera in enumerate(cameras):
        groups = {f"{group}_parameters": camera for group in ("projection", "distortion", "mirror")}
        fields = {"model_type": kind, "image_width": 752, "image_height": 480} | groups
        opencv_yaml(folder / f"{n}.yaml", fields)
    fields = {"cam0_calib": "0.yaml", "cam1_calib": "1.yaml"}
    fields |= {f"body_T_cam{n}": pose for n, pose in enumerate(IN_BODY)}
    return StereoRig.load(opencv_yaml(folder / "vins.yaml", fields))


def test_vins_fusion(tmp_path):
    assert_true(vins(tmp_path, "PINHOLE", [named(0), named(1)]))
    names = "mu", "mv", "u0", "v0", "k2", "k3", "k4", "k5"
    cameras = [dict(zip(names, named(n, lenses=FISHEYE).values(), strict=True)) for n in (0, 1)]
    assert_true(vins(tmp_path, "KANNALA_BRANDT", cameras), FISHEYE)


def test_a_mei_camera_is_restated_within_a_tenth_of_a_pixel(tmp_path):
    xi, gamma, k1 = 1.4, 1100, -0.2
    camera = {"xi": xi, "gamma1": gamma, "gamma2": gamma, "u0": 370, "v0": 245, "k1": k1}
    plane = POINTS[:, :2] / (POINTS[:, 2] + xi * np.linalg.norm(POINTS, axis=1))[:, None]
    true = gamma * plane * (1 + k1 * (plane**2).sum(axis=1, keepdims=True)) + (370, 245)
    assert vins(tmp_path, "MEI", [camera] * 2).left.project(POINTS) == pytest.approx(true, abs=0.1)


@pytest.mark.parametrize("in_struct", [False, True])
def test_bouguets_mat(tmp_path, in_struct):
    fields = {"om": RVEC, "T": T * 1000, "nx": 752, "ny": 480, "T_error": T, "Tc_left_1": T}
    for side, k, d in zip(("left", "right"), K, D, strict=True):
        camera = {"fc": k[[0, 1], [0, 1]], "cc": k[:2, 2], "kc": d, "alpha_c": 0.0}
        fields |= {f"{name}_{side}": value for name, value in camera.items()}
        fields[f"fc_{side}_error"] = [1.0, 1.0]
    path = tmp_path / "rig.mat"
    savemat(path, {"Cal": fields} if in_struct else fields, do_compression=True, oned_as="column")
    assert_true(rig := StereoRig.load(path, units="mm"))
    assert (rig.size, rig.units) == (SIZE, "mm")


def test_a_mat_file_that_crashes_scipy(tmp_path):
    savemat(path := tmp_path / "rig.mat", {"T": T})
    whole, doubles = path.read_bytes(), np.array([9, T.nbytes], "<u4").tobytes()
    path.write_bytes(whole.replace(doubles, np.array([255, T.nbytes], "<u4").tobytes()))
    with pytest.raises(CalibrationError, match=r"rig\.mat: it is a damaged"):
        StereoRig.load(path)


@pytest.mark.parametrize(
    ("names", "lenses"), [(("k1", "k2", "p1", "p2"), D), (("k1", "k2", "k3", "k4"), FISHEYE)]
)
@pytest.mark.parametrize("apart", [False, True])
def test_zed_x(tmp_path, names, lenses, apart):
    sections = {"STEREO": {"Baseline": 110, "TY": 0.4, "TZ": -0.9}}
    for mode in "FHD1200", "SVGA":
        sections["STEREO"] |= {
            f"{a}_{mode}": v for a, v in zip(("RX", "CV", "RZ"), RVEC, strict=True)
        }
    for n, side in enumerate(("LEFT", "RIGHT")):
        sections[f"{side}_CAM_FHD1200"] = {"fx": 916, "fy": 916, "cx": 960, "cy": 600}
        sections[f"{side}_CAM_SVGA"] = named(n, () if apart else names, lenses)
        if apart:
            sections[f"{side}_DISTO"] = dict(zip(names, lenses[n], strict=False))
    lines = (
        f"[{name}]\n" + "".join(f"{k} = {v}\n" for k, v in fields.items())
        for name, fields in sections.items()
    )
    (tmp_path / "SN1.conf").write_text("\n".join(lines))
    rig = StereoRig.load(tmp_path)
    assert_true(rig.for_size((960, 600)), lenses)
    assert rig.for_size((1920, 1200)).left.matrix[0, 0] == 916


@pytest.mark.parametrize(("lenses", "model"), [(D, "plumb_bob"), (FISHEYE, "equidistant")])
def test_save_writes_ross_files_and_keeps_an_earlier_calibration(tmp_path, lenses, model):
    def rig(t):
        return StereoRig.from_matrices(K[0], lenses[0], K[1], lenses[1], R, t, SIZE, model=model)

    folder = tmp_path / "new"
    rig(T).save(folder)
    rig(T).save(folder)
    with pytest.raises(InputError, match="overwrite"):
        rig(2 * T).save(folder)
    assert_true(StereoRig.load(folder), lenses)
    right = yaml.safe_load((folder / "right.yaml").read_text())
    p = right["projection_matrix"]
    assert (right["distortion_model"], p["rows"], p["cols"]) == (model, 3, 4)
    assert -p["data"][3] / p["data"][0] == pytest.approx(np.linalg.norm(T))
    rig(2 * T).save(folder, overwrite=True)
    assert StereoRig.load(folder).baseline == pytest.approx(0.22, abs=1e-4)
    assert sorted(path.name for path in folder.iterdir()) == ["left.yaml", "right.yaml"]
