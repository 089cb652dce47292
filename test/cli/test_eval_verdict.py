import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from cameras import (
    BASELINE,
    FOCAL,
    START,
    STEP,
    messages,
    moving_frames,
    wall,
    write_bag,
    write_folder,
)
from commands import refusal, sav
from moving_rig import NEAREST, sliding
from stereo_graphs import write_graph

from sav_ros import StereoMatcher
from sav_ros.images import read_images, write_image
from sav_ros.nodes.launch_values import file_parameters
from sav_ros.nodes.settings import StereoNodeSettings
from sav_ros.recordings.bags.writer import BagMessages

NEAREST_METRES = FOCAL * BASELINE / NEAREST


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    frames = (
        messages(BagMessages(), START + index * STEP, [left, right])
        for index, (left, right, _) in enumerate(sliding(7))
    )
    return write_bag(tmp_path_factory.mktemp("drive") / "bag", frames)


def evaluated(out, *arguments):
    said = sav("eval", *arguments, "-o", out).output
    return json.loads((out / "result.json").read_text()), " ".join(said.split())


def launched(out):
    return StereoNodeSettings.named(
        file_parameters(out / "params.yaml", (), "stereo_node")
    ).values()


def test_the_better_method_is_named_without_truth_and_can_be_launched(bag, tmp_path):
    short = "sgbm-tuned,disparity_range=16"
    result, said = evaluated(tmp_path, bag, "-m", short, "-m", "sgbm-tuned", "--camera-rate", 0.1)
    assert "sgbm-tuned is the best here." in said
    assert "Nothing was found wrong" in said
    assert result["scene"]["nearest_m"] == pytest.approx(NEAREST_METRES, rel=0.05)
    assert result["measured_frames"][short]["wobble"] == 5
    values = launched(tmp_path)
    assert (values["model"], values["sgbm_mode"], values["match_border"]) == ("sgbm", 2, True)
    assert 0.7 * NEAREST_METRES < values["min_depth"] < 0.85 * NEAREST_METRES


def test_things_beyond_the_range_and_a_rate_beyond_the_machine_are_reported(bag, tmp_path):
    options = "--disparity-range", 16, "--camera-rate", 10_000
    result, said = evaluated(tmp_path, bag, "-m", "balanced", *options)
    assert re.search(r"as near as (0.9\d\d|1.0\d) m, which the search did not reach", said)
    assert "Nothing that was tried holds 10000 pairs a second" in said
    values = launched(tmp_path)
    assert (values["preset"], result["launch"]["holds_rate"]) == ("fast", False)
    assert values["min_depth"] < NEAREST_METRES


def test_a_single_pair_without_truth_cannot_tell(tmp_path):
    result, said = evaluated(tmp_path / "o", write_folder(tmp_path / "in", 1, truth=False))
    assert "cannot tell which method is the most accurate" in said
    assert result["launch"]["method"] == "balanced"
    assert 'class="best"' not in (tmp_path / "o/report.html").read_text()


def test_methods_with_their_own_settings_are_scored_at_one_size(tmp_path):
    graph = write_graph(tmp_path / "net.onnx")
    methods = "sgbm", "sgbm,downscale=2", "sgbm,match_border=false", f"onnx={graph}"
    line = (word for method in methods for word in ("-m", method))
    result, _ = evaluated(tmp_path / "o", write_folder(tmp_path / "in", 2), *line)
    whole, half, stock, network = result["methods"].values()
    assert max(whole["epe_kept"], half["epe_kept"], network["epe_kept"]) < 0.5
    assert min(whole["density"], half["density"], network["density"]) > 90
    assert stock["density"] <= 80


@pytest.mark.parametrize("fault", ["swapped", "blank"])
def test_no_threshold_passes_without_depth(tmp_path, fault):
    views = (
        wall()[::-1] if fault == "swapped" else [np.full_like(wall()[0], 90 + i) for i in (0, 9)]
    )
    frames = (messages(BagMessages(), START + index * STEP, views) for index in range(3))
    line = "eval", write_bag(tmp_path / "bag", frames), "-m", "bm", "-o", tmp_path / "o"
    said = sav(
        *line, "--fail-over", "flicker=1", "--fail-over", "milliseconds=1e6", status=3
    ).output
    assert said.count("3 of 3 frames gave no depth") == 2
    assert "No method gave any depth" in said


def test_a_methods_own_output_is_not_its_truth(tmp_path):
    folder = write_folder(tmp_path / "in", 1)
    views = next(sliding(1))[:2]
    for side, view in zip(("left", "right"), views, strict=True):
        write_image(folder / side / "000000.png", view)
    found = StereoMatcher("sgbm", match_border=True, max_disparity=64).process(
        *read_images(*sorted(folder.glob("[lr]*/*.png")))
    )
    write_image(folder / "disp/000000.png", np.uint16(found.disparity * found.valid * 256))
    line = "eval", folder, "-m", "sgbm", "-o", tmp_path / "o", "--fail-over", "bad2=1"
    assert "the truth is sgbm's own output" in sav(*line, status=3).output


def test_a_topic_is_not_its_own_truth(bag, tmp_path):
    assert "both a method and" in refusal("eval", bag, "-m", "/d", "--truth", "d", "-o", tmp_path)


def test_a_users_own_params_file_is_never_replaced(bag, tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    assert "not from sav eval" in refusal("eval", bag, "-o", tmp_path, "--overwrite")
    assert (tmp_path / "params.yaml").read_text() == "mine"


def test_the_walk_through(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/bag-to-verdict.md").read_text()
    monkeypatch.chdir(tmp_path)
    write_bag(tmp_path / "drive", moving_frames(3))
    lines = re.findall(r"^sav (.*)", page, re.MULTILINE)
    assert len(lines) == 2
    for line in lines:
        sav(*shlex.split(line, comments=True))
    (folder,) = re.findall(
        r"^ros2 launch sav_ros stereo.launch.py params_file:=(.*)/params.yaml", page, re.MULTILINE
    )
    assert 0 < launched(tmp_path / folder)["min_depth"] < 2
