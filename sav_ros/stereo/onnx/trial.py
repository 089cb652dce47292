"""The start-up trial: a pair of known shifts shows how to read a graph, or that it fails."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from sav_ros.errors import InputError
from sav_ros.images import Array
from sav_ros.stereo.onnx.graph import StereoGraph
from sav_ros.stereo.onnx.inputs import Size

_SIZE = 256, 192
_FAR, _NEAR = 4, 12  # pixels; two shifts tell a scale from an offset, and a constant from either
_LEAST_SIZE = 48, 24
_MARGIN = 1 / 12  # of a side, around the edges of the image and of the near square
_MEDIAN_ERROR = 0.5
_LEAST_RIGHT = 0.75  # share of each surface within a pixel
_CONVINCING = 0.2  # mean error in pixels, below which the usual pixel scale is the only one tried


@dataclass(frozen=True)
class Reading:
    """How to get disparity from a graph."""

    pixel_scale: str
    output: str
    factor: float
    """From that output's values to pixels of the graph's input."""


def tried(graph: StereoGraph, pixel_scale: str, output_scale: float) -> Reading:
    """The reading that finds the made-up shifts best. If none finds them, the graph is refused."""
    size = graph.inputs.size_for(_SIZE)
    if size[0] < _LEAST_SIZE[0] or size[1] < _LEAST_SIZE[1]:
        raise InputError(
            "{} takes {} x {} images; the least is {} x {}".format(graph.name, *size, *_LEAST_SIZE)
        )
    left, right, surfaces = made_up_pair(size)
    passed: dict[Reading, float] = {}
    seen: dict[str, list[float]] = {}
    for scale in graph.inputs.likely_scales if pixel_scale == "auto" else [pixel_scale]:
        for name, output in graph.run(left, right, scale, graph.outputs).items():
            values = [
                np.nan_to_num(graph.aligned(output, left)[each], posinf=0, neginf=0)
                for each in surfaces
            ]
            seen.setdefault(name, [float(np.median(each)) * output_scale for each in values])
            zoom = graph.inputs.padded(size)[0] / output.shape[1]
            for factor in _factors(name, output, zoom, output_scale):
                if (error := _error(values, factor)) is not None:
                    # Of two outputs that pass, the finer one is the graph's last word.
                    passed[Reading(scale, name, factor)] = error + abs(zoom - 1)
        usual = scale == graph.inputs.likely_scales[0]
        if usual and min(passed.values(), default=np.inf) < _CONVINCING:
            break
    if not passed:
        raise InputError(_refusal(graph.name, seen, output_scale))
    return min(passed, key=lambda reading: passed[reading])


def made_up_pair(size: Size) -> tuple[Array, Array, list[Array]]:
    """RGB views of a square before a wall, and masks of the wall's and the square's inner parts."""
    (width, height), rng = size, np.random.default_rng(0)
    wall, square = (_texture(rng, (width + _NEAR, height)) for _ in range(2))
    y, x = np.mgrid[:height, :width]

    def within(x: Array, margin: float) -> Array:
        return np.maximum(abs(x / width - 0.62), abs(y / height - 0.5)) < 0.22 + margin

    left = np.where(within(x, 0)[..., None], square[:, :width], wall[:, :width])
    nearer = within(x + _NEAR, 0)[..., None]
    right = np.where(nearer, square[:, _NEAR:], wall[:, _FAR : _FAR + width])
    inner = np.maximum(abs(x / width - 0.5), abs(y / height - 0.5)) < 0.5 - _MARGIN
    clear = ~within(x, _MARGIN) & ~within(x + _NEAR, _MARGIN) & (x > _FAR)
    return left, right, [inner & clear, within(x, -_MARGIN)]


def _texture(rng: np.random.Generator, size: Size) -> Array:
    """Detail at every scale, as in a photograph."""
    noise = np.zeros((size[1], size[0], 3))
    for cell in 1, 2, 4, 8, 16:
        coarse = rng.normal(size=(size[1] // cell + 1, size[0] // cell + 1, 4))
        noise += cv2.resize(coarse[..., :1] + 0.4 * coarse[..., 1:], size)
    return (128 + 45 * noise / noise.std()).clip(0, 255).astype(np.uint8)


def _factors(name: str, output: Array, zoom: float, output_scale: float) -> Iterator[float]:
    """A smaller map may count its own pixels. A flow may run from left to right, so backwards."""
    is_flow = output.shape[2] == 2 or "flow" in name.lower()
    for sign in (1, -1) if is_flow else (1,):
        yield from (sign * output_scale * unit for unit in dict.fromkeys((1, zoom)))


def _error(values: list[Array], factor: float) -> float | None:
    """The mean error in pixels, or None if either surface is wrong."""
    misses = [
        each * np.float64(factor) - true for each, true in zip(values, (_FAR, _NEAR), strict=True)
    ]
    for miss in misses:
        if abs(np.median(miss)) > _MEDIAN_ERROR or np.mean(abs(miss) <= 1) < _LEAST_RIGHT:
            return None
    return float(np.mean([np.minimum(abs(miss), 3).mean() for miss in misses]))


def _refusal(graph: str, seen: dict[str, list[float]], output_scale: float) -> str:
    if not seen:
        return f"{graph} has no output that is a map of the image"
    gave = "; ".join(f"{name} gave {far:.3g} and {near:.3g}" for name, (far, near) in seen.items())
    said = (
        f"{graph} failed its trial: on a made-up pair with shifts of {_FAR} and {_NEAR} px, {gave}"
    )
    for far, near in seen.values():
        if (
            near
            and abs(far * _NEAR / near - _FAR) < _MEDIAN_ERROR
            and abs(near - _NEAR) > _MEDIAN_ERROR
        ):
            wanted = float(f"{output_scale * _NEAR / near:.2g}")
            return f"{said}. If that sign or unit is meant, set output_scale to about {wanted}"
    return f"{said}. It must give x_left - x_right for the left image, and take that image first"
