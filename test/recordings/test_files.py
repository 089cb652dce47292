import os
import signal

import pytest

from sav_ros import InputError
from sav_ros.recordings.files import Output, files_named, uninterrupted
from sav_ros.recordings.settings import RecordingSettings


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def test_targets_change_together_and_only_on_success(tmp_path):
    a, b, stale = targets = [tmp_path / name for name in ("a", "b", "stale")]
    a.write_text("old"), stale.write_text("old")
    with pytest.raises(KeyboardInterrupt), Output(*targets, overwrite=True) as output:
        output.write(a, b"new")
        raise KeyboardInterrupt
    assert (names(tmp_path), a.read_text()) == (["a", "stale"], "old")
    with Output(*targets, overwrite=True) as output:
        output.write(a, b"new")
        output.draft(b).mkdir()
        assert a.read_text() == "old"
    assert (names(tmp_path), a.read_text()) == (["a", "b"], "new")


def test_two_commands_cannot_share_a_target(tmp_path):
    target = tmp_path / "new/folder/a.csv"
    with Output(target) as first:
        first.write(target, b"first")
        with pytest.raises(InputError, match="another command"), Output(target, overwrite=True):
            pass
    assert target.read_text() == "first"


@pytest.mark.parametrize("target", ["rig.json", "link.json", "in/a.png", "far/b.png", "far", "."])
def test_no_input_is_replaced(tmp_path, target):
    for name in "rig.json", "in/a.png", "far/b.png":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    (tmp_path / "link.json").symlink_to("rig.json")
    (tmp_path / "in/left").symlink_to("../far")
    (tmp_path / "in/loop").symlink_to("../in")
    settings = RecordingSettings(calibration=str(tmp_path / "rig.json"))
    inputs = [tmp_path / "in", *files_named(settings)]
    output = Output(tmp_path / target, inputs=inputs, overwrite=True)
    with pytest.raises(InputError, match="an input"), output:
        pass


def test_a_folder_that_a_kill_left_half_replaced_comes_back(tmp_path):
    (tmp_path / ".disp.writing/old").mkdir(parents=True)
    (tmp_path / ".disp.writing/old/0.png").write_text("earlier")
    with pytest.raises(InputError, match=r"0\.png"), Output(tmp_path / "disp", overwrite=True):
        pass
    assert names(tmp_path) == ["disp", "disp/0.png"]


def test_a_signal_waits_for_the_files():
    steps, before = [], signal.signal(signal.SIGHUP, lambda *_: steps.append("signal"))
    with uninterrupted():
        os.kill(os.getpid(), signal.SIGHUP)
        steps.append("closed")
    signal.signal(signal.SIGHUP, before)
    assert steps == ["closed", "signal"]
