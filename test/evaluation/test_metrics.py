import numpy as np
import pytest
from cameras import SHIFT, wall
from field_cases import grey

from sav_ros.evaluation import metrics
from sav_ros.evaluation.metrics import Estimate


def row(*values):
    return np.array([values], np.float32)


def test_errors_worked_by_hand():
    found = Estimate(row(10, 11.5, 14, 104, 7), row(1, 1, 0, 1, 1) > 0)
    figures = metrics.errors(found, row(10, 10, 10, 100, np.nan))
    assert figures == pytest.approx(
        {"epe": 9.5 / 4, "bad1": 75, "bad2": 50, "bad3": 50, "d1": 25, "epe_kept": 5.5 / 3}
        | {"bad1_kept": 200 / 3, "bad2_kept": 100 / 3, "bad3_kept": 100 / 3, "d1_kept": 0}
    )


def test_the_two_forms_of_tepe_worked_by_hand():
    before, now = (Estimate(each, each > 0) for each in (row(5, 5, 5, 5), row(7, 3, 5.5, 9)))
    figures = metrics.temporal_errors(before, now, row(5, 5, 5, np.nan), row(7, 7, 5, 5))
    names = "tepe", "tepe_authors", "temporal_bad1", "temporal_bad3"
    assert [figures[name] for name in names] == pytest.approx([4.5 / 3, 0.5, 100 / 3, 100 / 3])


def test_depth_error_by_range():
    found = Estimate(row(20, 5, 5), row(1, 1, 0) > 0)
    figures = metrics.depth_errors(found, row(22, 4, 40), focal_baseline=30)
    assert figures == pytest.approx({"depth_error_1_2": 10, "depth_error_5_10": 20})


def test_holes_take_the_farther_side_so_dropping_pixels_wins_nothing():
    found = Estimate.filled(row(np.nan, 4, np.nan, 9, np.nan))
    assert found.disparity.tolist() == [[4, 4, 4, 9, 9]]
    figures = metrics.errors(found, row(4, 4, 9, 9, 9))
    assert (figures["epe"], figures["epe_kept"]) == (1, 0)


def test_photometric_error_and_flicker():
    left, right = map(grey, wall())
    seen = np.broadcast_to(np.arange(320) >= SHIFT, left.shape).copy()
    true, off = (Estimate(np.full(left.shape, d, np.float32), seen) for d in (SHIFT - 5, SHIFT))
    assert metrics.photometric_errors(true, left, right, 5)["photometric_kept"] == 0
    assert metrics.photometric_errors(off, left, right, 5)["photometric_kept"] > 10
    assert metrics.flicker(true, off, metrics.still_pixels(left, left)) == {"flicker": 5}
    assert metrics.flicker(true, off, metrics.still_pixels(left, right)) == {}
