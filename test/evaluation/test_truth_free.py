import cv2
import numpy as np
import pytest
from cameras import CENTRE, FOCAL
from hypothesis import given, settings
from hypothesis import strategies as st
from moving_rig import sliding

from sav_ros.evaluation.glimpse import Glimpse
from sav_ros.evaluation.metrics import Estimate
from sav_ros.evaluation.ranking import Ranking
from sav_ros.evaluation.rig_motion import fit_motion
from sav_ros.evaluation.truth_free import TruthFree

FRAMES = list(sliding(3, step=1.2))


def scored(frames, methods):
    """The ranking of maps made from each frame's truth, and their mean figures."""
    judge, ranking, rows = TruthFree(len(frames)), Ranking(methods), []
    for left, right, truth in frames:
        maps = {name: Estimate(make(truth), truth > 0) for name, make in methods.items()}
        rows.append(judge.add(Glimpse(left, right, maps), left.shape[1]))
        ranking.add({name: each | {"density": 100} for name, each in rows[-1].items()})

    def mean(name, figure):
        return np.mean([row[name][figure] for row in rows if figure in row.get(name, ())])

    return ranking, mean


def test_the_truth_beats_a_frozen_a_blurred_a_flat_a_scaled_and_a_noisy_map():
    frames, rng = list(sliding(7)), np.random.default_rng(0)
    methods = {
        "frozen": lambda truth: frames[0][2],
        "blurred": lambda truth: cv2.GaussianBlur(truth, (0, 0), 5),
        "flat": lambda truth: np.full_like(truth, 6),
        "scaled": lambda truth: truth * np.float32(0.8),
        "noisy": lambda truth: (
            truth + np.float32(cv2.resize(rng.normal(0, 1, (12, 16)), (320, 240)))
        ),
        "true": lambda truth: truth,
    }
    ranking, mean = scored(frames, methods)
    summary = ranking.summary()
    assert (summary["figure"], summary["order"][0]) == ("inconsistency", "true")
    assert all(duel["clear"] for duel in summary["duels"].values())
    assert mean("true", "contradicted") < 2
    assert mean("flat", "wobble") < 0.001
    assert mean("flat", "contradicted") < 50
    assert mean("true", "wobble") < 0.1 < 0.4 < mean("noisy", "wobble")


def test_a_stale_map_loses_even_to_a_poor_one_while_the_camera_creeps():
    frames, rng = list(sliding(7, step=0.09)), np.random.default_rng(0)
    poor = lambda truth: truth + np.float32(rng.normal(0, 1, truth.shape))  # noqa: E731
    ranking, _ = scored(frames, {"frozen": lambda _: frames[0][2], "poor": poor})
    assert ranking.beats("poor", "frozen")


def test_a_still_camera_ranks_nothing():
    frames = list(sliding(7, step=0))
    ranking, _ = scored(frames, {"true": lambda truth: truth, "frozen": lambda _: frames[0][2]})
    assert ranking.figure is None


@settings(max_examples=20)
@given(st.integers(1, 320), st.sampled_from([1, 9, 12, 31, 32, 33, 47, 101]), st.integers(-40, 40))
def test_any_size_gives_finite_figures_or_none(width, height, shift):
    judge, part = TruthFree(3), np.s_[:height, :width]
    for left, right, truth in FRAMES:
        maps = {"true": Estimate(truth[part].copy(), truth[part] > 0)}
        found = judge.add(Glimpse(left[part], right[part], maps, shift), width)
        assert all(0 <= value <= 260 for value in found["true"].values())


def test_a_covered_lens_has_no_landmarks():
    left = FRAMES[0][0]
    for views in (left, left * 0), (left * 0, left):
        assert Glimpse(*views, {}).landmarks.shape == (0, 3)


def test_landmarks_have_the_true_disparity_at_any_size_and_shift():
    ((left, right, truth),) = sliding(1)
    views = (cv2.resize(view, None, fx=4, fy=4) for view in (left, right))
    glimpse = Glimpse(*views, {}, shift=8)
    assert glimpse.left.shape == (480, 640)
    x, y, disparity = glimpse.landmarks.T / 2
    assert len(x) > 100
    assert np.mean(np.abs(disparity + 2 - truth[y.astype(int), x.astype(int)]) < 0.5) > 0.95


@settings(max_examples=10)
@given(st.integers(0, 1000), st.booleans())
def test_the_rigs_motion_is_found_despite_things_that_move(seed, guessed):
    rng = np.random.default_rng(seed)
    points = rng.uniform((-10, -8, 12), (10, 8, 60), (120, 3))
    moved = points @ cv2.Rodrigues(rng.normal(0, 0.02, 3))[0].T + rng.normal(0, 0.5, 3)
    before, after = (
        np.c_[FOCAL * each[:, :2] / each[:, 2:] + CENTRE, FOCAL / each[:, 2]]
        for each in (points, moved)
    )
    seen = after[:, :2].copy()
    seen[:20] += 9, -4
    camera = np.array([420, 420, 150, 130] if guessed else [FOCAL, FOCAL, *CENTRE], float)
    motion = fit_motion(before, seen, camera, guessed)
    assert np.median(np.abs(motion.carry(before[None])[0] - after), axis=0) == pytest.approx(
        0, abs=0.2
    )
    assert fit_motion(before, rng.uniform(0, 240, seen.shape), camera, guessed) is None


def duel(*frames):
    ranking = Ranking(["a", "b"])
    for row in frames:
        ranking.add(
            {
                name: {"inconsistency": share, "mismatched": unlike, "density": 90}
                for name, (share, unlike) in zip("ab", row, strict=True)
            }
        )
    return ranking.summary()


def test_only_a_clear_lead_changes_the_order():
    assert duel(*[((9, 1), (6, 1))] * 3)["order"] == ["b", "a"]
    close, few = [((9, 1), (8.5, 1))] * 3, [((9, 1), (6, 1))] * 2
    one_frame, bought = [((40, 1), (6, 1)), *[((5, 1), (6, 1))] * 2], [((9, 1), (6, 4.5))] * 3
    for frames in close, few, one_frame, bought:
        summary = duel(*frames)
        assert (summary["order"], summary["duels"]["b"]["clear"]) == (["a", "b"], False)
