"""The time of `sav eval`, and of the onnx model beside its bare graph, on a small and a large clip.

python benchmarks/evaluation.py [--graph FILE.onnx]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from skimage.data import stereo_motorcycle

from sav_ros import DepthCamera, StereoMatcher, StereoRig
from sav_ros.images import Array, write_image
from sav_ros.stereo.onnx.inputs import GraphInputs, resized
from sav_ros.stereo.runtime import open_session

CLIPS = {(320, 240): 20, (1280, 720): 20}
"""Each size, and its number of frames."""


def panned(size: tuple[int, int], frame: int) -> list[Array]:
    """Middlebury's Motorcycle (Scharstein et al., 2014), through a window that slides."""
    window = np.s_[frame : frame + 440, 4 * frame : 4 * frame + 640]
    return [cv2.resize(view[window], size) for view in stereo_motorcycle()[:2]]


def seconds(call: Callable[[], object], turns: int = 1) -> float:
    """The median of that many calls."""
    spent = []
    for _ in range(turns):
        start = time.perf_counter()
        call()
        spent.append(time.perf_counter() - start)
    return median(spent)


def time_eval(size: tuple[int, int], count: int) -> None:
    """The whole command with its default methods, and the matchers' part in it."""
    with tempfile.TemporaryDirectory() as scratch:
        for frame in range(count):
            for side, view in zip(("left", "right"), panned(size, frame), strict=True):
                Path(scratch, "in", side).mkdir(parents=True, exist_ok=True)
                write_image(Path(scratch, "in", side, f"{frame:03}.jpg"), view)
        line = [sys.executable, "-m", "sav_ros", "eval", "in"]
        whole = seconds(partial(subprocess.run, line, cwd=scratch, check=True, capture_output=True))
        methods = json.loads(Path(scratch, "report/result.json").read_text())["methods"]
        matching = sum(each["milliseconds"] for each in methods.values()) * count / 1000
        megabytes = Path(scratch, "report/report.html").stat().st_size / 1e6
    print(f"{size}, {count} pairs: {whole:.1f} s, {matching:.1f} s matching, {megabytes:.1f} MB")


def time_graph(size: tuple[int, int], graph: str) -> None:
    """A pair through ONNX Runtime alone, through `StereoMatcher`, and through `DepthCamera`."""
    views, matcher = panned(size, 0), StereoMatcher("onnx", weights=graph)
    session = open_session(graph, matcher.settings.thread_count)
    inputs = GraphInputs(session.get_inputs(), graph)
    left, right = (resized(view, inputs.size_for(size)) for view in views)
    k = np.array([[size[0], 0, size[0] / 2], [0, size[0], size[1] / 2], [0, 0, 1]])
    rig = StereoRig.from_matrices(k, None, k, None, np.eye(3), [-0.1, 0, 0], size)
    camera = DepthCamera(rig, model="onnx", weights=graph)
    calls = {
        "graph": partial(session.run, None, inputs.feed(left, right, inputs.likely_scales[0])),
        "StereoMatcher": partial(matcher.process, *views),
        "DepthCamera": lambda: camera.process(*views).depth,
    }
    print(size, *(f"{name} {1000 * seconds(call, 3):.0f} ms" for name, call in calls.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graph", help="Time this graph, and not sav eval.")
    graph = parser.parse_args().graph
    for size, count in CLIPS.items():
        time_graph(size, graph) if graph else time_eval(size, count)
