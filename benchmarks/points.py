"""Time and memory of point matching: python benchmarks/points.py --help."""

import resource
import sys
import tempfile
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import click
import numpy as np
import onnxruntime
from skimage.data import stereo_motorcycle

from sav_ros import StereoRig, match_points
from sav_ros.images import to_grey
from sav_ros.matching.points.graph import export_epipolar

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import fences

K = np.array([[995.0, 0, 370], [0, 995, 250], [0, 0, 1]])
BASELINE, DISPARITIES = 0.193, (2, 300)


def call_for(method: Path | str, count: int) -> Callable[[], object]:
    """A whole request on Middlebury's Motorcycle, 741 x 500, by a graph or the library's rule."""
    left, right = map(to_grey, stereo_motorcycle()[:2])
    points = np.random.default_rng(0).uniform((100, 10), (730, 490), (count, 2))
    shift = [-BASELINE, 0, 0]
    if isinstance(method, str):
        rig = StereoRig.from_matrices(K, None, K, None, np.eye(3), shift, left.shape[::-1])
        options = {"disparity_range": DISPARITIES, "rule": method}
        return partial(match_points, rig, left, right, points, **options)
    far, near = K[0, 0] * BASELINE / np.array(DISPARITIES)
    given = {"left_gray": left, "right_gray": right, "points_left": points}
    given |= {"min_depth": near, "max_depth": far, "t_left": np.zeros(3), "t_right": shift}
    for side in "left", "right":
        given |= {f"K_{side}": K, f"dist_{side}": np.zeros(8), f"R_{side}": np.eye(3)}
    inputs = {name: np.asarray(value, np.float32) for name, value in given.items()}
    return partial(onnxruntime.InferenceSession(method).run, None, inputs)


def measured(method: Path | str, count: int) -> str:
    call = call_for(method, count)
    call()
    seconds = np.median(timeit.repeat(call, number=1, repeat=max(5, 50 // count)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{1000 * seconds:9.2f} ms {peak:6.0f} MiB"


def on_fences(kind: str) -> str:
    """25 clicks on the bars of each of 40 rendered fences."""
    errors = []
    for seed in range(200, 240):
        left, right, clicks, disparity = fences.fence(kind, seed, 25)
        found = match_points(fences.RIG, left, right, clicks)
        shifts = clicks[:, 0] - found.right_points[:, 0]
        errors += list(np.where(found.accepted, np.abs(shifts - disparity), np.nan))
    return (
        f"accepted {np.isfinite(errors).mean():6.1%}, and wrong {np.greater(errors, 3).mean():5.1%}"
    )


@click.command()
@click.option("--peer", type=click.Path(exists=True, path_type=Path), help="VIAME's graph.")
def main(peer: Path | None) -> None:
    """Each figure comes from a fresh process. The peer is spared 1,000 points, for its memory."""
    with tempfile.TemporaryDirectory() as folder:
        export_epipolar(ours := Path(folder) / "ours.onnx")
        methods = {"library": "checked", "rule=viame": "viame", "our graph": ours}
        methods |= {"peer": peer} if peer else {}
        for name, method in methods.items():
            for count in (1, 100, 1000)[: 2 if name == "peer" else 3]:
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    figures = process.submit(measured, method, count).result()
                click.echo(f"{name:10}{count:5} points{figures}")
    # Last, since a fresh process starts with this one's peak memory.
    for kind in fences.KINDS:
        click.echo(f"{kind:12}{on_fences(kind)}")


if __name__ == "__main__":
    main()
