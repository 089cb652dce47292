import pytest
from hypothesis import given
from hypothesis import strategies as st

from sav_ros import SettingsError
from sav_ros.evaluation.methods import settings_of
from sav_ros.recordings.settings import OfflineSettings

BASE = OfflineSettings(disparity_range=96, min_disparity=-8)


def test_settings_as_people_type_them():
    found = settings_of("SGBM-tuned, p2 = 900,match-border=False,speckle_size:=50", BASE)
    assert (found.P2, found.match_border, found.speckle_size, found.sgbm_mode) == (
        900,
        False,
        50,
        2,
    )
    found = settings_of("onnx=a, b/net=1.onnx,device=cuda:1", BASE)
    assert (found.weights, found.device) == ("a, b/net=1.onnx", "cuda:1")


def test_a_smaller_image_is_searched_over_the_same_depths():
    found = settings_of("balanced,downscale=2", BASE)
    assert (found.downscale, found.min_disparity, found.disparity_range) == (2, -4, 48)
    assert settings_of("balanced,downscale=2,disparity_range=64", BASE).disparity_range == 64


@pytest.mark.parametrize(
    ("method", "said"),
    [
        ("fast,downscale=1,5", "'1,5' is not a valid float"),
        ("fast,downscale=0", "from 1 to 16"),
        ("fast,downscale=nan", "from 1 to 16"),
        ("fast,downscale", "as in balanced,downscale=2"),
        ("fast,downscale=2,downscale=3", "twice"),
        ("fast,calibration=x", "cannot set calibration"),
    ],
)
def test_a_bad_setting_is_named(method, said):
    with pytest.raises(SettingsError, match=said):
        settings_of(method, BASE)


@given(st.lists(st.sampled_from([*"=,: -.20", "fast", "downscale", "threads", "inf"]), max_size=9))
def test_any_text_is_a_method_or_a_clear_error(parts):
    try:
        assert settings_of("fast," + "".join(parts), BASE).preset == "fast"
    except SettingsError as error:
        assert str(error)
