import re
from pathlib import Path

import pytest

from sav_ros import SettingsError
from sav_ros.nodes.launch_values import file_parameters, typed_arguments
from sav_ros.nodes.settings import StereoNodeSettings
from sav_ros.transport import PROFILE, profile_variables

CONFIG = Path(__file__).parents[2] / "config"


def test_arguments_take_their_settings_types():
    given = {"approximate_sync": "True", "P1": "100", "calibration": "007", "threads": "", "x": "1"}
    found = typed_arguments(StereoNodeSettings, given)
    assert found == {"approximate_sync": True, "P1": 100.0, "calibration": "007"}
    with pytest.raises(SettingsError, match="threads is 'many'"):
        typed_arguments(StereoNodeSettings, {"threads": "many"})


def test_a_file_for_stereo_image_proc_applies(tmp_path):
    path = tmp_path / "old.yaml"
    path.write_text(
        "front:\n  disparity_node:\n    ros__parameters: {disparity_range: 96}\n"
        "/**/point_cloud_node:\n  ros__parameters: {use_color: false}\n"
        "/rear/disparity_node:\n  ros__parameters: {disparity_range: 32}\n"
    )
    found = file_parameters(str(path), ("", "front"), "stereo_node")
    assert found == {"disparity_range": 96, "use_color": False}


def test_a_file_for_another_namespace_is_an_error(tmp_path):
    (path := tmp_path / "old.yaml").write_text("/a/stereo_node:\n  ros__parameters: {threads: 1}")
    with pytest.raises(SettingsError, match="no ros__parameters for /b/stereo_node"):
        file_parameters(str(path), ("b",), "stereo_node")


@pytest.mark.parametrize("name", ["stereo", "realsense", "oak", "zed"])
def test_shipped_files_hold_only_real_parameters(name):
    StereoNodeSettings.named(file_parameters(str(CONFIG / f"{name}.yaml"), (), "stereo_node"))


def test_the_commented_file_shows_the_defaults(tmp_path):
    text = re.sub(r"# (\w+: \S+)$", r"\1", (CONFIG / "stereo.yaml").read_text(), flags=re.M)
    (path := tmp_path / "all.yaml").write_text(text)
    found = file_parameters(str(path), (), "stereo_node")
    assert len(found) > 10
    assert StereoNodeSettings.named(found) == StereoNodeSettings()


def test_a_users_transport_profile_is_left_alone():
    assert set(profile_variables({}).values()) == {str(PROFILE)}
    assert profile_variables({"FASTDDS_DEFAULT_PROFILES_FILE": "mine.xml"}) == {}
