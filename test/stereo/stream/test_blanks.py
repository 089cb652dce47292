import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sav_ros.stereo.stream.blanks import BlankAreas


@given(st.integers(0, 99), st.integers(1, 22), st.integers(20, 235))
def test_a_sure_patch_stands_only_if_its_blank_area_is_mostly_sure(seed, sure_rows, level):
    rng = np.random.default_rng(seed)
    quarter = rng.integers(level - 3, level + 3, (24, 48), dtype=np.uint8)
    quarter[:, 30:] = np.indices((24, 18)).sum(0) % 2 * 255
    before = np.full((96, 192), 20, np.uint8)
    before[: 4 * sure_rows] = 240
    after = before.copy()
    BlankAreas(quarter).limit(after)
    mean = int(before.mean())
    assert np.array_equal(after[:, :120], before[:, :120].clip(0, mean if mean < 140 else 255))
    assert np.array_equal(after[:, 120:], before[:, 120:])
