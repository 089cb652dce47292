"""Faults and quirks of real cameras. Each is played from a bag, and to the live node."""

from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np
from cameras import BASELINE, CENTRE, DEPTH, FOCAL, SHIFT, fill, infos, messages, raw_camera, wall
from posters import knocked


@dataclass
class Case:
    """It must give the wall's depth; or, with a `complaint`, no depth and that message."""

    name: str
    change: Callable = lambda frame, library: None
    complaint: str = ""
    settings: dict = field(default_factory=dict)
    views: Callable = wall
    cameras: list | None = None

    def frame(self, library, stamp):
        frame = messages(library, stamp, self.views(), self.cameras)
        self.change(frame, library)
        return frame


def projection(key="right_info", **values):
    places = {"fx": 0, "tx": 3, "cy": 6, "ty": 7}

    def change(frame, _):
        for name, value in values.items():
            frame[key].p[places[name]] = value

    return change


def rows_off(pixels):
    left, right = wall()
    return [left, knocked(right, pixels)]


def tx_on_the_left(frame, _):
    frame["left_info"].p[3], frame["right_info"].p[3] = FOCAL * BASELINE, 0.0


def other_frame_id(frame, _):
    frame["right"].header.frame_id = frame["right_info"].header.frame_id = "right_optical"


def fisheye(frame, _):
    for info in frame["left_info"], frame["right_info"]:
        info.distortion_model = "equidistant"
        info.d = np.array([0.1, -0.02, 0.003, 0.0]) if hasattr(info, "__msgtype__") else [0.1] * 4


def calibrated_larger(binning):
    def change(frame, _):
        for info in frame["left_info"], frame["right_info"]:
            info.width, info.height = 2 * info.width, 2 * info.height
            info.binning_x = info.binning_y = binning
            info.p[:8] *= 2
            info.k[:6] *= 2

    return change


def late(nanoseconds):
    def change(frame, _):
        stamp = frame["right"].header.stamp
        stamp.sec, stamp.nanosec = divmod(stamp.sec * 10**9 + stamp.nanosec + nanoseconds, 10**9)

    return change


def unstamped(frame, _):
    for message in frame.values():
        message.header.stamp.sec = message.header.stamp.nanosec = 0


def own_clock(frame, _):
    frame["left_info"].header.stamp.sec = frame["right_info"].header.stamp.sec = 5


def encoded(encoding, convert, big_endian=0):
    def change(frame, library):
        for side, view in zip(("left", "right"), wall(), strict=True):
            fill(library, frame[side], convert(view), encoding)
            frame[side].is_bigendian = big_endian

    return change


def grey(view):
    return cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)


def deep(view, factor, offset=0):
    return view.astype(np.uint16) * factor + offset


def glinting(view):
    values = deep(grey(view), 4)
    values[10:14, 20:24] = 65535
    return values


def nv24(frame, library):
    for side, view in zip(("left", "right"), wall(), strict=True):
        yuv = cv2.cvtColor(view, cv2.COLOR_RGB2YUV)
        planes = np.vstack([yuv[..., 0], yuv[..., 1:].reshape(-1, yuv.shape[1])])
        fill(library, frame[side], planes, "nv24")


def stated(**values):
    def change(frame, _):
        for info in frame["left_info"], frame["right_info"]:
            for name, value in values.items():
                setattr(info, name, value)

    return change


def same_image(frame, _):
    frame["right"].data = frame["left"].data


def mosaic(view):
    """RGGB."""
    cells = view[..., 1].copy()
    cells[0::2, 0::2], cells[1::2, 1::2] = view[0::2, 0::2, 0], view[1::2, 1::2, 2]
    return cells


def short_data(frame, _):
    frame["left"].data = frame["left"].data[:-100]


NEGATIVE, MISSING = projection(tx=FOCAL * BASELINE), projection(tx=0.0)
MILLIMETRES = projection(tx=-FOCAL * BASELINE * 1000)
RAW_CAMERAS, RAW_VIEWS = raw_camera()
NO_RIGHT = r"no messages on \S*right/image_rect$|has no left and right image"
BINNED = stated(width=640, height=480, binning_x=2, binning_y=2)
CASES = [
    Case("negative baseline", NEGATIVE, "look swapped"),
    Case("negative baseline, overridden", NEGATIVE, settings={"baseline": BASELINE}),
    Case("no baseline", MISSING, "baseline is missing"),
    Case("no baseline, supplied", MISSING, settings={"baseline": BASELINE}),
    Case("millimetres", MILLIMETRES, "baseline is 100 m.*units"),
    Case("millimetres, declared", MILLIMETRES, settings={"units": "mm"}),
    Case("Tx on the left", tx_on_the_left),
    Case("fx and cy differ", projection(fx=310.0, cy=125.0), "not rectified.*fx.*cy"),
    Case("smaller cx", views=lambda: wall(SHIFT + 12), cameras=infos(cx_right=CENTRE[0] - 12)),
    Case("larger cx", views=lambda: wall(SHIFT - 25), cameras=infos(cx_right=CENTRE[0] + 25)),
    Case("frame ids differ", other_frame_id),
    Case("swapped images", views=lambda: wall()[::-1], complaint="swapped"),
    Case("vertical rig", projection(tx=0.0, ty=-FOCAL * BASELINE), "vertical stereo"),
    Case("fisheye calibration", fisheye),
    Case("binning", calibrated_larger(2)),
    Case("other size", calibrated_larger(0), "640 x 480.*320 x 240"),
    Case("rows off", views=lambda: rows_off(5), complaint=r"rows.* 5\.\d+ p"),
    Case("rows corrected", views=lambda: rows_off(3), settings={"correct_rows": True}),
    Case("free running", late(4_000_000), "smallest gap is 4 ms.*approximate_sync"),
    Case("free running, allowed", late(4_000_000), settings={"approximate_sync": True}),
    Case("camera_info on its own clock", own_clock),
    Case("zero stamps", unstamped, "stamps are all zero"),
    Case("padded rows", encoded("mono8", lambda v: np.pad(grey(v), ((0, 0), (0, 9))))),
    Case("big-endian", encoded("mono16", lambda v: deep(grey(v), 200).astype(">u2"), 1)),
    Case("12 bits of 16", encoded("mono16", lambda v: deep(grey(v), 16))),
    Case("bgra8", encoded("bgra8", lambda v: cv2.cvtColor(v, cv2.COLOR_RGB2BGRA))),
    Case("rgb16", encoded("rgb16", lambda v: deep(v, 257))),
    Case("yuv422", encoded("yuv422", lambda v: np.dstack([np.full_like(grey(v), 128), grey(v)]))),
    Case("bayer", encoded("bayer_rggb8", mosaic)),
    Case("unknown encoding", encoded("hsv8", lambda v: v), "'hsv8' is not supported"),
    Case("short data", short_data, "230300 bytes"),
    Case("odd size", views=lambda: wall(size=(333, 187))),
    Case("silent topic", lambda frame, _: frame.pop("right"), NO_RIGHT),
    Case("rows slightly off", views=lambda: rows_off(1.5)),
    Case("raw images on the rectified topics", views=lambda: RAW_VIEWS, cameras=RAW_CAMERAS),
    Case("binning applied twice", BINNED, "principal point"),
    Case("16 bits with a glint", encoded("mono16", glinting)),
    Case("16 bits on an offset", encoded("mono16", lambda v: deep(grey(v), 2, 22000))),
    Case("nv24", nv24),
    Case("any model name without distortion", stated(distortion_model="pinhole")),
    Case("stamps 20 microseconds apart", late(20_000)),
    Case("one image on both topics", same_image, "the same picture"),
    Case("downscaled", settings={"downscale": 2.0}),
    Case("min_depth", settings={"min_depth": 1.5}),
]  # fmt: skip


def assert_is_wall(depth):
    """Most of the image has a depth, and it is the true one."""
    assert np.isfinite(depth).mean() > 0.7
    assert abs(np.nanmedian(depth) / DEPTH - 1) < 0.015
    assert np.nanpercentile(np.abs(depth / DEPTH - 1), 98) < 0.08
