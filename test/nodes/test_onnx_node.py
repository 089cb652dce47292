import numpy as np
from cameras import SHIFT
from stereo_graphs import write_graph

from sav_ros.pipeline.decoding import pixels_of


def test_a_users_graph_runs_in_the_node(robot, tmp_path):
    robot.start(model="onnx", weights=write_graph(tmp_path / "net.onnx"))
    heard = robot.listen("disparity")
    robot.film(lambda: heard)
    assert np.median(pixels_of(heard[0].image)) == SHIFT
