import numpy as np
import pytest
from cameras import wall

from sav_ros import StereoMatcher


@pytest.mark.parametrize("algorithm", [0, 1])
@pytest.mark.parametrize(("shift", "border"), [(15, np.s_[24:60]), (-6, np.s_[-30:-16])])
def test_the_border_that_opencv_skips_can_be_matched(algorithm, shift, border):
    options = {"stereo_algorithm": algorithm, "min_disparity": -32, "max_disparity": 64}
    plain, whole = (
        StereoMatcher("sgbm", match_border=each, **options).process(*wall(shift))
        for each in (False, True)
    )
    assert not plain.valid[:, border].any()
    assert whole.valid[10:-10, border].mean() > 0.95
    assert np.median(whole.disparity[10:-10, border]) == pytest.approx(shift, abs=0.1)
    target = np.arange(320) - whole.disparity
    assert ((target >= 0) & (target <= 319))[whole.valid].all()


def test_a_new_range_gives_what_a_new_matcher_gives():
    matcher = StereoMatcher("sgbm", max_disparity=16, match_border=True)
    matcher.set_range(16, 64)
    fresh = StereoMatcher("sgbm", min_disparity=16, max_disparity=64, match_border=True)
    assert matcher.settings == fresh.settings
    assert np.array_equal(*(each.process(*wall(30)).disparity for each in (matcher, fresh)))
