import re

import cv2
import numpy as np
import pytest
from cameras import START, STEP, messages, moving_frames, wall, write_bag
from commands import refusal, sav
from field_cases import CASES, assert_is_wall, unstamped

from sav_ros.pipeline.depth import DepthStream
from sav_ros.recordings.bags.writer import BagMessages
from sav_ros.recordings.opening import open_recording
from sav_ros.recordings.settings import OfflineSettings


def depths_of(bag, **values):
    settings = OfflineSettings(**values)
    with open_recording([bag], settings) as recording:
        pairs = (pair for _, pair in recording.prepared(settings))
        return [frame.depth for frame in DepthStream(settings).run(pairs)], recording


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_from_a_bag(tmp_path, case):
    frames = (case.frame(BagMessages(), START + index * STEP) for index in range(3))
    bag = write_bag(tmp_path / "bag", frames)
    if case.complaint:
        assert re.search(case.complaint, refusal("run", bag, "-o", tmp_path / "out"))
        assert not any(cv2.imread(str(path), -1).any() for path in tmp_path.glob("out/disp/*"))
    else:
        depths, _ = depths_of(bag, **case.settings)
        # Free-running cameras pair once their rate is known.
        assert len(depths) == 3 - ("approximate_sync" in case.settings)
        for depth in depths:
            assert_is_wall(depth)


def test_zero_stamps_pair_by_receive_time(tmp_path):
    frames = list(moving_frames(3))
    for frame in frames:
        unstamped(frame, None)
    depths, _ = depths_of(write_bag(tmp_path / "bag", frames), receive_time=True)
    assert len(depths) == 3
    assert_is_wall(depths[-1])


def test_a_loop_a_new_size_and_one_late_camera_info(tmp_path):
    frames = [*moving_frames(3), *moving_frames(3)]
    for frame in frames[:1] + frames[2:]:
        del frame["left_info"], frame["right_info"]
    frames.append(messages(BagMessages(), START + 3 * STEP, wall(size=(400, 200))))
    depths, _ = depths_of(write_bag(tmp_path / "bag", frames))
    assert np.array_equal(depths[:3], depths[3:6], equal_nan=True)
    assert depths[6].shape == (200, 400)
    assert_is_wall(depths[6])


def test_lone_images_and_a_torn_pair_harm_nothing_else(tmp_path):
    frames = list(moving_frames(6))
    del frames[1]["left"], frames[2]["right"]
    frames[3]["right"] = messages(BagMessages(), START + 3 * STEP, wall(seed=2))["right"]
    depths, recording = depths_of(write_bag(tmp_path / "bag", frames))
    assert (len(depths), recording.counts["unpaired_images"]) == (4, 2)
    assert_is_wall(depths[2])


def test_a_bad_frame_is_skipped_and_named(tmp_path):
    frames = list(moving_frames(3))
    frames[1]["left"].data = frames[1]["left"].data[:10]
    said = sav("run", write_bag(tmp_path / "bag", frames), "-o", tmp_path / "out").output
    assert "pair 1 was skipped" in said
    assert sorted(path.stem for path in tmp_path.glob("out/disp/*")) == ["000000", "000002"]
