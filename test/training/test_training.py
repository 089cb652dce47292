import multiprocessing
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
from cameras import SHIFT, wall, write_folder
from commands import refusal, sav
from paper_weights import save_narrow

from sav_ros import StereoMatcher
from sav_ros.stereo.stream.weights import SHIPPED, StreamWeights
from sav_ros.training.checkpoint import read_checkpoint
from sav_ros.training.run import run
from sav_ros.training.scenes.clips import random_clip
from sav_ros.training.settings import TrainingSettings
from sav_ros.training.stream.export import export_stream

SMALL = {"width": 160, "height": 128, "batch": 2, "compile": False}


def test_synthetic_truth_explains_the_two_images():
    rng, gains = np.random.default_rng(0), []
    for _ in range(8):
        (frame,) = random_clip(rng, (256, 128), 1)
        target = np.arange(256) - frame.truth
        hidden = np.fmin.accumulate(target[:, ::-1], axis=1)[:, ::-1] < target
        y, x = np.nonzero((target > 4) & ~hidden)
        at = np.rint(x - frame.truth[y, x]).astype(int)
        true, off = (
            np.corrcoef(frame.left[y, x].ravel(), frame.right[y, at - slip].ravel())[0, 1]
            for slip in (0, 3)
        )
        gains.append(true - off)
    assert min(gains) > 0


def test_the_stream_network_learns_and_resumes(tmp_path):
    data = write_folder(tmp_path / "data", 2)
    settings = SMALL | {"data": data, "data_share": 1, "rate": 8}
    first = run(TrainingSettings(steps=30, **settings), tmp_path)
    second = run(TrainingSettings(steps=45, **settings), tmp_path)
    assert (len(first), len(second)) == (30, 15)
    assert np.mean(second[-5:]) < 0.8 * np.mean(first[:5])


def test_actors_feed_the_learner_and_end_with_it(tmp_path):
    data = write_folder(tmp_path / "data", 2)
    settings = TrainingSettings(steps=45, data=data, data_share=1, rate=8, actors=1, **SMALL)
    losses = run(settings, tmp_path)
    assert np.mean(losses[-5:]) < 0.8 * np.mean(losses[:5])
    assert not multiprocessing.active_children()


def test_fine_tuned_weights_export_and_match(tmp_path):
    run(TrainingSettings(steps=2, start="shipped", **SMALL), tmp_path)
    export_stream(read_checkpoint(tmp_path / "checkpoint.pt")["average"], 3).save(
        tmp_path / "w.npz"
    )
    result = StereoMatcher(weights=tmp_path / "w.npz", max_disparity=64).process(*wall())
    assert np.median(result.disparity) == pytest.approx(SHIFT, abs=0.2)
    tuned, shipped = (StreamWeights.load(p).tensors for p in (tmp_path / "w.npz", SHIPPED))
    assert any((tuned[name] != shipped[name]).any() for name in shipped)
    for name in shipped:  # stored as float16, whose steps are up to a thousandth of the value
        assert np.allclose(tuned[name], shipped[name], rtol=0.001, atol=0.01)


def test_the_paper_network_learns_on_two_processes(tmp_path):
    data, start = write_folder(tmp_path / "data", 1), save_narrow(tmp_path / "narrow.pth")
    line = [sys.executable, "-m", "sav_ros", "train", tmp_path / "run", "--model", "paper"]
    line += ["--start", start, "--data", data, "--data-share", 1, "--steps", 36, "--rate", 100]
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2"}
    shared |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    line = list(map(str, [*line, "--width", 64, "--height", 64]))
    ranks = [subprocess.Popen(line, env=os.environ | shared | {"RANK": rank}) for rank in "01"]
    try:
        assert [each.wait(400) for each in ranks] == [0, 0]
    finally:
        for each in ranks:
            each.kill()
    sav("export", tmp_path / "run", "-o", tmp_path)
    before, after = (
        StereoMatcher("paper", weights=path, iterations=10).process(*wall(size=(64, 64))).disparity
        for path in (start, tmp_path / "paper.pth")
    )
    assert np.abs(after - SHIFT).mean() < 0.8 * np.abs(before - SHIFT).mean()


def test_bad_requests_are_explained(tmp_path):
    assert "--prior" in refusal("train", tmp_path, "--model", "paper")
    assert "multiple of 32" in refusal("train", tmp_path, "--width", 200)
    assert "no truth" in refusal(
        "train", tmp_path, "--data", write_folder(tmp_path / "a", 1, False)
    )
    assert "no smaller than" in refusal(
        "train", tmp_path, "--data", write_folder(tmp_path / "b", 1)
    )
    (tmp_path / "bag").mkdir()
    (tmp_path / "bag/a.mcap").touch()
    assert "is a bag" in refusal("train", tmp_path, "--data", tmp_path / "bag")
    torch.save({"weights": 1}, tmp_path / "checkpoint.pt")
    assert "not a checkpoint" in refusal("train", tmp_path)
