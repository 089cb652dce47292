from contextlib import suppress

import numpy as np
import pytest
from cameras import FOCAL, START, STEP, fill, messages, wall
from hypothesis import example, given
from hypothesis import strategies as st

from sav_ros import InputError
from sav_ros.pipeline.capture import Capture
from sav_ros.pipeline.decoding import camera_info_of, image_of
from sav_ros.pipeline.history import History
from sav_ros.pipeline.pairing import Pairer
from sav_ros.pipeline.settings import CameraSettings
from sav_ros.recordings.bags.writer import BagMessages

ENCODINGS = [
    "mono8",
    "mono16",
    "rgb8",
    "bgra16",
    "yuyv",
    "nv21",
    "nv24",
    "bayer_gbrg8",
    "32FC1",
    "",
    "8UC9",
]


def image():
    return messages(BagMessages(), START)["left"]


@given(
    st.sampled_from(ENCODINGS), *[st.integers(0, 9)] * 2, st.integers(0, 80), st.integers(0, 999)
)
def test_any_image_message_decodes_to_its_size_or_is_refused(encoding, width, height, step, size):
    message = image()
    message.encoding, message.width, message.height = encoding, width, height
    message.step, message.data = step, np.zeros(size, np.uint8)
    with suppress(InputError):
        assert image_of(message).shape in ((height, width), (height, width, 3))


def test_colour_order_and_region_of_interest():
    frame = messages(BagMessages(), START)
    fill(BagMessages(), frame["left"], wall()[0][..., ::-1], "bgr8")
    assert np.array_equal(image_of(frame["left"]), wall()[0])
    info = frame["right_info"]
    info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height = 20, 10, 200, 100
    info.binning_x = info.binning_y = 2
    found = camera_info_of(info)
    assert found.size == (100, 50)
    assert found.p[0] == pytest.approx([FOCAL / 2, 0, 139.5 / 2, -FOCAL * 0.05])


def paired(arrivals, **settings):
    pairer = Pairer(CameraSettings(**settings))
    return [pair[1:] for side, t in arrivals if (pair := pairer.add(side, t, t))]


@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=40), st.integers(0, STEP // 3))
@example([(i == 2 or i == 6, i == 2 or i == 5) for i in range(7)], 0)
def test_every_moment_that_both_cameras_saw_is_paired(present, offset):
    present = [(True, True)] * 3 + present
    times = [(START + i * STEP, START + i * STEP + offset) for i in range(len(present))]
    arrivals = [(s, t[s]) for t, p in zip(times, present, strict=True) for s in (0, 1) if p[s]]
    wanted = [t for t, p in zip(times, present, strict=True) if all(p)]
    found = paired(arrivals, approximate_sync=True)
    assert [pair for pair in found if pair != times[0]] == wanted[1:]


def test_the_history_is_bounded_and_forgets_when_time_goes_back():
    history, frame = History(frames=100, megabytes=1), messages(BagMessages(), START)
    views = frame["left"], frame["right"]
    for stamp in range(1, 9):
        history.add(Capture(stamp, *views))
    assert (len(history), history.at(0).stamp, history.at(7).stamp) == (2, 8, 7)
    history.add(Capture(3, *views))
    with pytest.raises(InputError, match="no frame with stamp"):
        history.at(8)


def test_the_history_gives_no_frame_with_a_frozen_side():
    history = History(frames=100, megabytes=100)
    for stamp, (left, right) in enumerate([(0, 0), (3, 3), (6, 3), (9, 3), (12, 12)], 1):
        frame = messages(BagMessages(), stamp, [wall(pan=left)[0], wall(pan=right)[1]])
        history.add(Capture(stamp, frame["left"], frame["right"]))
    assert (history.at(2).stamp, history.at(0).stamp) == (2, 5)
    for stamp in 3, 4:
        with pytest.raises(InputError, match="right camera is frozen"):
            history.at(stamp)
