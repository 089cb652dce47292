import pytest
from cameras import write_folder

from sav_ros.annotations.frames import find_frames
from sav_ros.recordings.opening import open_recording
from sav_ros.recordings.settings import RecordingSettings


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = write_folder(tmp_path_factory.mktemp("frames") / "dive1", 3, truth=False)
    with open_recording([folder], RecordingSettings()) as opened:
        yield opened


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ((2, ""), 2),
        ((None, "000001.PNG"), 1),
        ((None, "000001"), 1),
        ((0, r"D:\moved\left\000002.png"), 2),
        ((3, ""), "no frame 3"),
        ((None, ""), "names no frame"),
        ((1, "000009.png"), "no picture 000009.png"),
        ((1, "right/000001.png"), "a right picture"),
    ],
)
def test_a_row_finds_its_own_pair_or_none(recording, address, expected):
    (found,) = find_frames(recording, [address])
    assert found == expected if isinstance(expected, int) else expected in found


def test_the_same_name_in_another_folder_is_another_picture(recording):
    names = (
        "dive1/left/000001.png",
        "left/000001.png",
        "dive2/left/000001.png",
        "dive2/left/000002.png",
    )
    own, shorter, *others = find_frames(recording, [(None, name) for name in names])
    assert (own, shorter) == (1, 1)
    assert all("another folder" in each for each in others)
