"""The epipolar template matcher as one weight-free ONNX graph, with VIAME's inputs and outputs.

It is `matching.search.match_template` in tensors, and takes its lens model and its sub-pixel fit
from the library. Points go through in batches, so memory does not grow with their number.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sav_ros.geometry.lens import to_pixel
from sav_ros.matching.points.graph_builder import Graph, Tensor, helper
from sav_ros.matching.points.strips import MAX_TANGENT, MIN_VARIANCE, TEMPLATE_RADIUS, parabola_peak

_SIDE = 2 * TEMPLATE_RADIUS + 1
_BATCH = 16
_SCOUTS = 128  # Samples that find which part of a curve is in view.
_MAX_STEPS = 32768.0
_FLOAT, _INT64, _BOOL = 1, 7, 9
_CAMERA_INPUTS = {"K": [3, 3], "dist": [8], "R": [3, 3], "t": [3]}
_INPUTS: dict[str, list[Any]] = {
    "left_gray": ["H", "W"],
    "right_gray": ["Hr", "Wr"],
    "points_left": ["P", 2],
    **{f"{n}_{side}": shape for side in ("left", "right") for n, shape in _CAMERA_INPUTS.items()},
    "min_depth": [],
    "max_depth": [],
}
_OUTPUTS: dict[str, list[Any]] = {
    "right_points": ["P", 2],
    "best_score": ["P"],
    "second_score": ["P"],
}


def export_epipolar(path: str | Path) -> None:
    """Write the graph (opset 18) to `path`."""
    graph = Graph()
    given = {name: Tensor(graph, name) for name in _INPUTS}
    rotation = given["R_right"] @ given["R_left"].op("Transpose")
    centre = (rotation @ given["t_left"] - given["t_right"]) @ rotation
    baseline = centre.reduce("L2", 0)
    frame = _rectified_frame(centre / baseline, rotation)
    left, right = _View.of(given, "left", frame), _View.of(given, "right", rotation @ frame)

    u, v, du, dv = _grid(left, frame, given["points_left"])
    # VIAME's depths are distances along the ray.
    steps = baseline * (1.0 + u * u + v * v).op("Sqrt") / du
    near = (0.0 - steps / given["min_depth"]).op("Max", (-MAX_TANGENT - u) / du)
    curves = u.op("Concat", v, du, dv, near, 0.0 - steps / given["max_depth"], axis=1)
    rows = _in_batches(curves, left, right)
    for name, columns in zip(_OUTPUTS, ([0, 1], 2, 3), strict=True):
        rows.op("Gather", columns, axis=1, name=name)

    described = helper.make_graph(
        graph.nodes, "epipolar_match", _floats(_INPUTS), _floats(_OUTPUTS)
    )
    opsets = [helper.make_opsetid("", 18)]
    model = helper.make_model(
        described, opset_imports=opsets, ir_version=8, producer_name="sav_ros"
    )
    Path(path).write_bytes(model.SerializeToString())


def _floats(shapes: dict[str, list[Any]]) -> list[Any]:
    return [helper.make_tensor_value_info(name, _FLOAT, shape) for name, shape in shapes.items()]


@dataclass(frozen=True)
class _View:
    """As `strips.Level`. `last` is the last pixel's (x, y), and `reach` the lens's, squared."""

    image: Tensor
    lens: list[Any]
    rotation: list[Tensor]
    last: list[Tensor]
    reach: Tensor

    @classmethod
    def of(cls, given: dict[str, Tensor], side: str, rotation: Tensor) -> "_View":
        image, k, terms = (
            given[f"{side}_gray"],
            given[f"K_{side}"].reshape(9),
            given[f"dist_{side}"],
        )
        lens = [*map(terms.take, range(8)), *[0.0] * 5, *map(k.take, (0, 4, 2, 5, 1))]
        radii = image.graph.op("Identity", np.tan(np.linspace(0, 1.55, 257)))
        x, _ = to_pixel.py_func(lens, radii, radii * 1e-9)
        falling = x.op("Slice", [1], [257]) <= x.op("Slice", [0], [256])
        reach = falling.where(radii.op("Slice", [0], [256]), 48.0).reduce("Min", 0)
        last = image.op("Shape").op("Cast", to=_FLOAT) - 1.0
        turn = list(map(rotation.reshape(9).take, range(9)))
        return cls(
            image.op("Unsqueeze", [0, 1]), lens, turn, [last.take(1), last.take(0)], reach * reach
        )

    def within(self, graph: Graph) -> "_View":
        """The same tensors, for use in a loop's body."""

        def moved(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(moved, value))
            return replace(value, graph=graph) if isinstance(value, Tensor) else value

        return _View(*map(moved, vars(self).values()))

    def pixel(self, u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """The pixel of a direction; far outside the image if the lens does not see it."""
        r = self.rotation
        x, y, z = (u * r[row] + (v * r[row + 1] + r[row + 2]) for row in (0, 3, 6))
        z = z.op("Max", 1e-6)
        a, b = x / z, y / z
        seen = a * a + b * b <= self.reach
        x, y = to_pixel.py_func(self.lens, a, b)
        return seen.where(x, -1e4), seen.where(y, -1e4)

    def holds(self, x: Tensor, y: Tensor, border: float) -> Tensor:
        """As `strips.is_inside`."""
        edge = border - 0.5
        return (x >= edge) & (y >= edge) & (x <= self.last[0] - edge) & (y <= self.last[1] - edge)

    def strips(self, u: Tensor, v: Tensor, dv: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """B x 13 x M samples around B x M directions, and the pixels of their middle row."""
        rims = (v + dv * np.array([-1.0, 1.0]) * float(TEMPLATE_RADIUS)).op("Unsqueeze", [2])
        x, y = self.pixel(u.op("Unsqueeze", [1]), rims)
        across, down = (
            (z * (2.0 / last) - 1.0).op("Unsqueeze", [3])
            for z, last in zip((x, y), self.last, strict=True)
        )
        share = np.linspace(0, 1, _SIDE)
        rows = u.graph.op(
            "MatMul",
            np.stack([1 - share, share], 1),
            across.op("Concat", down, axis=3).reshape(0, 2, -1),
        )
        grid = rows.op("Unsqueeze", [0]).reshape(0, 0, -1, 2)
        samples = self.image.op("GridSample", grid, align_corners=1, padding_mode="border")
        shape = u.op("Shape", end=1).op("Concat", [_SIDE, -1], axis=0)
        mean_x, mean_y = (z.op("ReduceMean", [1], keepdims=0) for z in (x, y))
        return samples.op("Reshape", shape), mean_x, mean_y


def _rectified_frame(x: Tensor, rotation: Tensor) -> Tensor:
    """From (u, v, 1) to the left camera's frame, as in `StereoRig.rectifying_rotations`."""

    def cross(a: Tensor, b: Tensor) -> Tensor:
        return a.take([1, 2, 0]) * b.take([2, 0, 1]) - a.take([2, 0, 1]) * b.take([1, 2, 0])

    y = cross(rotation.take(2) + np.array([0.0, 0, 1]), x)
    y = y / y.reduce("L2", 0)
    return x.op("Concat", y, cross(x, y), axis=0).reshape(3, 3).op("Transpose")


def _grid(view: _View, frame: Tensor, points: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """As `strips.grid_at`: P x 1 each."""
    x, y, h = points.take([0], 1), points.take([1], 1), 1 / 256
    along, down = np.array([0, h, -h, 0, 0]), np.array([0, 0, 0, h, -h])

    def slopes(values: Tensor) -> list[Tensor]:
        return [values @ np.array(step / (2 * h * h))[:, None] for step in (along, down)]

    a = b = x - x
    for _ in range(7):  # Newton's method, from the axis.
        px, py = to_pixel.py_func(view.lens, a + along, b + down)
        (xa, xb), (ya, yb) = slopes(px), slopes(py)
        ex, ey, determinant = x - px.take([0], 1), y - py.take([0], 1), xa * yb - xb * ya
        a, b = a + (yb * ex - xb * ey) / determinant, b + (xa * ey - ya * ex) / determinant
    rays = a.op("Concat", b, a - a + 1.0, axis=1) @ frame
    u, v = (rays.take([axis], 1) / rays.take([2], 1) for axis in (0, 1))
    (xu, xv), (yu, yv) = map(slopes, view.pixel(u + along, v + down))
    return u, v, 1.0 / (xu * xu + yu * yu).op("Sqrt"), 1.0 / (xv * xv + yv * yv).op("Sqrt")


def _in_batches(curves: Tensor, left: _View, right: _View) -> Tensor:
    """P x 4 results of `_match`."""
    body = Graph(names=curves.graph.names)
    start = Tensor(body, "batch").reshape(1) * _BATCH
    batch = body.op("Slice", curves, start, start + _BATCH)
    rows = _match(left.within(body), right.within(body), *(batch.take([n], 1) for n in range(6)))
    body.op("Concat", Tensor(body, "before"), rows, axis=0, name="after")
    body.op("Identity", Tensor(body, "going"), name="still_going")
    scalar = helper.make_tensor_value_info
    inputs = [
        scalar("batch", _INT64, []),
        scalar("going", _BOOL, []),
        *_floats({"before": [None, 4]}),
    ]
    outputs = [scalar("still_going", _BOOL, []), *_floats({"after": [None, 4]})]
    batches = (curves.op("Shape").take(0) + (_BATCH - 1)) / _BATCH
    return batches.op(
        "Loop", None, np.zeros((0, 4)), body=helper.make_graph(body.nodes, "batch", inputs, outputs)
    )


def _match(
    left: _View,
    right: _View,
    u: Tensor,
    v: Tensor,
    du: Tensor,
    dv: Tensor,
    near: Tensor,
    far: Tensor,
) -> Tensor:
    """B x 4: the right x and y, the best score and the second."""
    first, last = (near + 1e-3).op("Floor"), (far - 1e-3).op("Ceil")
    stride = (last - first) / (_SCOUTS - 1.0)
    scouts = first + stride * np.arange(_SCOUTS, dtype=float)
    seen = right.holds(*right.pixel(u + scouts * du, v), 0.0)
    first = (seen.where(scouts, last).reduce("Min", 1) - stride).op("Floor").op("Max", first)
    last = (seen.where(scouts, first).reduce("Max", 1) + stride).op("Ceil").op("Min", last)
    spans = last - first
    longest = (spans >= 0.0).where(spans, 0.0).op("ReduceMax", keepdims=0).op("Min", _MAX_STEPS)
    radius = float(TEMPLATE_RADIUS)
    columns = u.graph.op("Range", -radius, longest + (radius + 1), 1.0)

    patch, _, _ = left.strips(u + du * np.arange(-radius, radius + 1), v, dv)
    strip, x, y = right.strips(u + du * (first + columns), v, dv)
    places, x, y = (
        z.op("Slice", [TEMPLATE_RADIUS], [-TEMPLATE_RADIUS], [-1]) for z in (columns, x, y)
    )
    valid = right.holds(x, y, radius) & (places <= spans)
    scores = valid.where(_correlate(patch, strip, places.op("Shape")), -1.0)

    winner = scores.op("ArgMax", axis=1)
    padded = scores.op("Pad", [0, 1, 0, 1], -1.0)
    before, best, after = (padded.op("GatherElements", winner + n, axis=1) for n in range(3))
    place = winner.op("Cast", to=_FLOAT)
    second = ((places - place).op("Abs") >= float(_SIDE)).where(scores, -1.0).reduce("Max", 1)
    offset = (before.op("Min", after) <= -1.0).where(
        0.0, parabola_peak.py_func(before, best, after)
    )
    x, y = right.pixel(u + du * (first + place + offset), v)
    return x.op("Concat", y, best, second, axis=1)


def _correlate(patch: Tensor, strip: Tensor, count: Tensor) -> Tensor:
    """Zero-mean NCC of B x 13 x 13 patches along B x 13 x (count + 12) strips."""
    mean = patch.reduce("Mean", 1, 2)
    patch, strip = patch - mean, strip - mean
    spread = (patch * patch).reduce("Mean", 1, 2).reshape(0, 1)
    total, squares = (
        strip.reduce(kind, 1).op("AveragePool", kernel_shape=[_SIDE]).reshape(0, -1) / float(_SIDE)
        for kind in ("Sum", "SumSquare")
    )
    variance = squares - total * total
    # Row j holds the patch's column j against every column. Rows one longer line up the diagonals.
    products = (patch.op("Transpose", perm=[0, 2, 1]) @ strip).reshape(0, -1)
    sums = (
        products.op("Pad", [0, 0, 0, _SIDE]).reshape(0, _SIDE, -1).op("ReduceSum", [1], keepdims=0)
    )
    scores = sums.op("Slice", [0], count, [1]) / ((spread * variance).op("Sqrt") * float(_SIDE**2))
    return (variance.op("Min", spread) >= MIN_VARIANCE).where(scores, 0.0)
