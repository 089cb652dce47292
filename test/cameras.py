"""A stereo camera's messages with known geometry, for bags and live topics alike."""

from functools import cache

import cv2
import numpy as np
import yaml
from posters import poster

from sav_ros.geometry.camera import CameraInfo
from sav_ros.images import write_image
from sav_ros.pipeline.sensor_messages import SensorMessages
from sav_ros.recordings.bags.writer import BagMessages, BagWriter

SIZE, FOCAL, BASELINE, SHIFT = (320, 240), 300.0, 0.1, 15
DEPTH = FOCAL * BASELINE / SHIFT
CENTRE = 159.5, 119.5
START, STEP = 1_700_000_000 * 10**9, 50_000_000
TOPICS = {
    "left_info": "left/camera_info",
    "right_info": "right/camera_info",
    "left": "left/image_rect",
    "right": "right/image_rect",
}


@cache
def _picture(seed, size):
    grain = np.random.default_rng(seed).normal(0, 25, (size[1], size[0] + 300, 1))
    return (poster(seed, (size[0] + 300, size[1])) + grain).clip(0, 255).astype(np.uint8)


def wall(shift=SHIFT, size=SIZE, pan=0, seed=1):
    """RGB views of a flat wall whose x_left - x_right is `shift`."""
    picture = cv2.GaussianBlur(_picture(seed, size), (0, 0), 0.7)
    return [picture[:, 100 + pan + s :][:, : size[0]].copy() for s in (0, shift)]


def with_box(views, x, shift=40, top=80, size=(60, 80)):
    """The same views with a nearer box, whose left edge is at `x` in the left one."""
    face, views = _picture(7, SIZE)[: size[1], : size[0]], [view.copy() for view in views]
    for view, at in zip(views, (x, x - shift), strict=True):
        view[top : top + size[1], at : at + size[0]] = face
    return views


def infos(size=SIZE, cx_right=None):
    cx, cy = (size[0] - 1) / 2, (size[1] - 1) / 2
    return [
        CameraInfo.ideal(np.array([[FOCAL, 0, x, tx], [0, FOCAL, cy, 0], [0, 0, 1, 0]]), size)
        for x, tx in ((cx, 0), (cx_right or cx, -FOCAL * BASELINE))
    ]


def raw_camera(turns=((0.01, 0.02, 0.0), (-0.005, -0.01, 0.01))):
    """Two distorted, turned cameras that rectify to `infos()`, and their views of the wall."""
    k = np.array([[FOCAL * 1.1, 0, 163], [0, FOCAL * 1.1, 117], [0, 0, 1]])
    d, cameras, views = np.array([-0.15, 0.02, 0, 0, 0]), [], []
    pixels = np.mgrid[: SIZE[1], : SIZE[0]][::-1].reshape(2, -1).T.astype(np.float32)[:, None]
    for info, view, turn in zip(infos(), wall(), turns, strict=True):
        r = cv2.Rodrigues(np.array(turn, float))[0]
        cameras.append(CameraInfo(k, d, "plumb_bob", r, info.p, SIZE))
        seen = cv2.undistortPoints(pixels, k, d, R=r, P=info.k).reshape(*SIZE[::-1], 2)
        views.append(cv2.remap(view, seen, None, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT))
    return cameras, views


def write_ros(folder, cameras):
    """As camera_calibration saves them. Returns the options that name the two files."""
    paths = folder / "left.yaml", folder / "right.yaml"
    for path, info in zip(paths, cameras, strict=True):
        stated = dict(zip(("image_width", "image_height"), info.size, strict=True))
        for name, values, rows in (
            ("camera_matrix", info.k, 3),
            ("distortion_coefficients", info.d, 1),
            ("rectification_matrix", info.r, 3),
            ("projection_matrix", info.p, 3),
        ):
            data = np.ravel(values).tolist()
            stated[name] = {"rows": rows, "cols": len(data) // rows, "data": data}
        path.write_text(yaml.safe_dump(stated | {"distortion_model": info.distortion_model}))
    return "--calibration", paths[0], "--right-calibration", paths[1]


def messages(library, stamp, views=None, cameras=None):
    """One moment's four messages, under the keys of TOPICS."""
    views = wall() if views is None else views
    cameras = cameras or infos(views[0].shape[1::-1])
    made = {}
    for side, view, camera in zip(("left", "right"), views, cameras, strict=True):
        make = SensorMessages(library)
        made[f"{side}_info"] = make.camera_info(make.header(stamp, "optical"), camera)
        made[side] = make.image(make.header(stamp, "optical"), view)
    return {key: made[key] for key in TOPICS}


def fill(library, message, pixels, encoding):
    """Replace an Image's contents with an array's bytes."""
    data = np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1)
    message.data, message.step = library.buffer(data.size), data.shape[1]
    message.encoding = encoding
    np.frombuffer(message.data, np.uint8)[:] = data.ravel()


def write_bag(path, frames):
    """From dictionaries of messages, under the keys of TOPICS or under topics."""
    writer = BagWriter(path)
    for index, frame in enumerate(frames):
        for order, (key, message) in enumerate(frame.items()):
            writer.write(f"/{TOPICS.get(key, key)}", START + index * STEP + order, message)
    writer.close()
    return path


def moving_frames(count, library=None):
    library = library or BagMessages()
    return (messages(library, START + i * STEP, wall(pan=i % 50)) for i in range(count))


def write_calibration(path, size=SIZE):
    """As Middlebury states it."""
    k = f"[{FOCAL} 0 {(size[0] - 1) / 2}; 0 {FOCAL} {(size[1] - 1) / 2}; 0 0 1]"
    lines = f"cam0={k}", f"cam1={k}", "doffs=0", f"baseline={BASELINE * 1000}"
    path.write_text("\n".join([*lines, f"width={size[0]}", f"height={size[1]}"]))
    return path


def write_folder(path, count=4, truth=True):
    for name in ("left", "right", "disp")[: 2 + truth]:
        (path / name).mkdir(parents=True)
    for index in range(count):
        for side, view in zip(("left", "right"), wall(pan=index), strict=True):
            write_image(path / side / f"{index:06d}.png", view)
        if truth:
            true = np.full(SIZE[::-1], SHIFT * 256, np.uint16)
            write_image(path / "disp" / f"{index:06d}.png", true)
    write_calibration(path / "calib.txt")
    return path


def write_video(path, images, rate=30):
    video = cv2.VideoWriter(
        str(path), cv2.VideoWriter.fourcc(*"MJPG"), rate, images[0].shape[1::-1]
    )
    for image in images:
        video.write(image[..., ::-1])
    video.release()
    return path
