import numpy as np
import onnxruntime
import pytest
from commands import sav
from rendered_rigs import make_rig, pixels_of, render, turn, wall

from sav_ros import match_points


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graph")
    sav("export", "-o", folder)
    return onnxruntime.InferenceSession(folder / "stereo_match.onnx")


def run(graph, given):
    return graph.run(
        None, {i.name: np.asarray(given[i.name], np.float32) for i in graph.get_inputs()}
    )


def test_it_agrees_with_the_library(graph):
    lens = (-0.2, 0.05, 0.001, -0.002, 0, 0, 0, 0)
    rig, plane = make_rig(toe_in=5, distortion=lens[:4]), wall(1.5, rotation=turn(5, 10))
    left, right = render(rig, [plane])
    spots = np.random.default_rng(0).uniform(-0.4, 0.4, (40, 2))
    points, true = pixels_of(rig, np.array([plane.at(*each) for each in spots]))
    given = {"left_gray": left, "right_gray": right, "points_left": points, "min_depth": 0.5}
    given |= {"max_depth": 20, "R_left": np.eye(3), "t_left": np.zeros(3), "R_right": rig.rotation}
    given |= {"t_right": rig.translation, "K_left": rig.left.matrix, "K_right": rig.right.matrix}
    found, best, second = run(graph, given | {"dist_left": lens, "dist_right": lens})
    library = match_points(rig, left, right, points, depth_range=(0.5, 20), rule="dive")
    assert np.abs(found - library.right_points).max() < 0.1
    assert best == pytest.approx(library.score, abs=0.02)
    assert (second < best).all()
    assert np.abs(found - true).max() < 0.5


@pytest.mark.parametrize("name", ["rectified", "unrectified"])
def test_it_takes_viames_inputs_and_is_closer_to_the_truth(graph, data, name):
    recorded = np.load(data / f"epipolar_reference/motorcycle_{name}.npz")
    assert [each.name for each in graph.get_outputs()] == [
        "right_points",
        "best_score",
        "second_score",
    ]
    ours, theirs = (
        np.linalg.norm(found - recorded["true_right_points"], axis=1)
        for found in (run(graph, recorded)[0], recorded["right_points"])
    )
    assert np.median(ours) < np.median(theirs)
    assert np.mean(ours > 3) < np.mean(theirs > 3) + 0.02
