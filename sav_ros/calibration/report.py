"""A calibration's report, as one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from sav_ros.calibration.quality import FOLDS, outline, tilts
from sav_ros.calibration.result import Calibration
from sav_ros.calibration.views import Sighting
from sav_ros.geometry.camera import Camera, CameraInfo, checked_size
from sav_ros.geometry.rectification import Rectifier
from sav_ros.geometry.rig import StereoRig
from sav_ros.images import Array, decode_image, to_rgb

_PICTURES = 3
_LINES = 6
_GREEN = 60, 220, 60


def report_page(result: Calibration, title: str, names: Sequence[str], notes: Sequence[str]) -> str:
    """`names` has one for each pair that was given. `notes` are those on reading them."""
    fit, rig = result.fit, result.rig
    unused: dict[str, list[str]] = {}
    for index, reason in sorted(result.unused.items()):
        unused.setdefault(reason, []).append(names[index])
    figures = fit.distances, tilts(fit), fit.errors, *vars(result.left_out).values()
    rows = list(zip([names[index] for index in result.used], *figures, strict=True))
    # From the best view to the worst, so that the pictures hide nothing.
    order = np.argsort(fit.errors)[np.linspace(0, len(fit.views) - 1, _PICTURES).astype(int)]
    pictures = [(rows[n][0], _rectified_picture(rig, fit.views[n])) for n in order]
    outlines = [[_points(outline(view, side)) for view in fit.views] for side in (0, 1)]
    loader = PackageLoader(__package__)
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return templates.get_template("report.html").render(
        result=result,
        rig=rig,
        title=title,
        notes=notes,
        total=len(names),
        unused=unused,
        rows=rows,
        pictures=pictures,
        outlines=outlines,
        folds=FOLDS,
        turn=np.degrees(cv2.Rodrigues(rig.rotation)[0].ravel()),
    )


def _points(pixels: Array) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in pixels)


def _rectified_picture(rig: StereoRig, view: Sighting) -> str:
    """Both images side by side as a base64 JPEG, with lines through some of the left's corners."""
    infos = rig.camera_infos()
    images = [to_rgb(decode_image(picture, "a kept picture")) for picture in view.pictures]
    scale = images[0].shape[1] / checked_size(rig.size)[0]
    both = np.hstack([_rectified(*each, scale) for each in zip(images, infos, strict=True)])
    rays = rig.left.rays(view.pixels[0]) @ infos[0].r.T
    rows = np.sort(Camera.of(infos[0].p[:, :3]).project(rays)[:, 1] + 0.5) * scale - 0.5
    for row in rows[np.linspace(0, len(rows) - 1, _LINES).astype(int)]:
        if 0 <= row < len(both):
            cv2.line(both, (0, round(row)), (both.shape[1], round(row)), _GREEN)
    return b64encode(cv2.imencode(".jpg", both)[1].tobytes()).decode()


def _rectified(image: Array, info: CameraInfo, scale: float) -> Array:
    """An image that was shrunk by `scale`, rectified at that size."""
    shrink = np.array([[scale, 0, (scale - 1) / 2], [0, scale, (scale - 1) / 2], [0, 0, 1]])
    small = replace(info, k=shrink @ info.k, p=shrink @ info.p, size=image.shape[1::-1])
    return Rectifier(small)(image)
