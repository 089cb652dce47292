import sys

import cv2
import numpy as np
import pytest
from posters import poster

from sav_ros import InputError, SettingsError
from sav_ros.evaluation.hpatches import FIGURES, score_hpatches
from sav_ros.evaluation.sequences import find_sequences
from sav_ros.images import write_image
from sav_ros.matching.warping import grid, mapped

POINTS = grid((150, 200), 10)


def write_sequence(folder, dx=30, dy=40):
    folder.mkdir()
    truth, fixed = np.array([[1.0, 0, dx], [0, 1, dy], [0, 0, 1]]), poster(dx, (200, 150))
    write_image(folder / "1.ppm", fixed)
    write_image(folder / "6.ppm", cv2.warpPerspective(fixed, truth, (240, 200)))
    np.savetxt(folder / "H_1_2", np.eye(3))
    np.savetxt(folder / "H_1_6", truth)
    return folder


def score(folder, matcher):
    return score_hpatches(folder, {"mine": matcher}).methods[1].pairs[0]


@pytest.fixture
def sequence(tmp_path):
    return write_sequence(tmp_path / "v_one")


def test_scores_viewpoint_sequences_beside_the_baselines(tmp_path, sequence):
    write_sequence(tmp_path / "v_two", 6, 8)
    write_sequence(tmp_path / "i_light", 0, 0)
    done = []
    scores = score_hpatches(tmp_path, progress=done.append)
    assert (scores.sequences, scores.skipped) == (("v_one", "v_two"), ("i_light",))
    assert done == ["v_one", "v_two"]
    ours, sift, none = scores.methods
    assert (ours.name, sift.name, none.name) == ("sav_ros", "SIFT", "no registration")
    assert tuple(ours.summary) == FIGURES
    assert ours.summary["tre_px"].mean < 0.05
    assert sift.summary["tre_px"].mean < 0.5
    assert [pair.tre_px for pair in none.pairs] == pytest.approx([50, 10])
    rtre = none.summary["rtre"]
    assert (rtre.low, rtre.mean, rtre.high) == pytest.approx((0.04, 0.12, 0.2))


def test_points_that_leave_the_view_do_not_count(tmp_path):
    # Only columns 10, 30 and 50 stay in view, and doubling x puts each that far off.
    sequence = write_sequence(tmp_path / "v_far", 180, 0)
    doubled = score(sequence, lambda a, b: (POINTS, POINTS * (2, 1) + (180, 0)))
    assert doubled.tre_px == pytest.approx(30, abs=0.01)


def test_perspective_shows_in_the_jacobian(sequence):
    matrix = np.array([[1, 0, 0], [0, 1, 0], [0.002, 0, 1]])
    pair = score(sequence, lambda a, b: (POINTS, mapped(matrix, POINTS)))
    assert pair.sd_log_j == pytest.approx(3 * np.log(1 + 0.002 * POINTS[:, 0]).std(), rel=1e-3)
    assert pair.folds == 0


def test_a_horizon_across_the_image_folds_it(sequence):
    matrix, near = np.array([[1, 0, 0], [0, 1, 0], [-1 / 160, 0, 1]]), POINTS / 2
    assert score(sequence, lambda a, b: (near, mapped(matrix, near))).folds == pytest.approx(0.2)


def test_a_failure_scores_as_no_registration(sequence):
    method = score_hpatches(sequence, {"mine": lambda a, b: ([], [])}).methods[1]
    assert (method.failures, method.pairs[0].tre_px) == (1, pytest.approx(50))
    assert np.isnan(method.summary["tre_px"].low)


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_memory_counts_what_a_matcher_frees_again(sequence):
    pair = score(sequence, lambda a, b: (POINTS, POINTS * np.ones(100 * 2**17).mean()))
    assert pair.memory_mb == pytest.approx(100, abs=15)


@pytest.mark.parametrize(
    "text", ["\ufeffH\r\n1,0,30\r\n\r\n0,1,40\r\n0,0,1\r\n", "1;0;3e1\n0;1;40.\n0\t0\t+1"]
)
def test_reads_a_matrix_as_people_save_it(sequence, text):
    (sequence / "H_1_6").write_bytes(text.encode())
    assert score_hpatches(sequence).methods[-1].pairs[0].tre_px == pytest.approx(50)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,0 0,0 30,0\n0,0 1,0 40,0\n0,0 0,0 1,0", "3 rows of 3 numbers"),
        ("1 0 900\n0 1 0\n0 0 1", "none of its first image"),
        ("0 " * 40000, "80000 bytes"),
    ],
    ids=["decimal commas", "no overlap", "huge"],
)
def test_names_a_bad_matrix(sequence, text, cause):
    (sequence / "H_1_6").write_text(text)
    with pytest.raises(InputError, match=cause):
        score_hpatches(sequence)


def test_names_other_bad_input(tmp_path, sequence):
    assert find_sequences(tmp_path / "absent") == []
    with pytest.raises(InputError, match="no HPatches sequence"):
        score_hpatches(tmp_path / "absent")
    for result in (None, np.eye(3), (POINTS, POINTS[1:])):
        with pytest.raises(InputError, match="'mine' must return two N x 2"):
            score(sequence, lambda a, b, result=result: result)
    with pytest.raises(SettingsError, match="built-in"):
        score_hpatches(sequence, {"SIFT": lambda a, b: ([], [])})
    (sequence / "6.ppm").unlink()
    with pytest.raises(InputError, match=r"no picture 6\.ppm"):
        score_hpatches(sequence)
