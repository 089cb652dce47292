"""Folders and videos as users have them, and any one frame of each kind of recording."""

import json
import shutil

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from cameras import moving_frames, wall, write_bag, write_folder
from commands import sav

from sav_ros import InputError
from sav_ros.images import read_image, write_image
from sav_ros.recordings.opening import open_recording
from sav_ros.recordings.settings import RecordingSettings


def opened(*paths, **values):
    return open_recording(list(paths), RecordingSettings(**values))


def video(path, side, count):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 29.97, (160, 120))
    for n in range(count):
        writer.write(wall(size=(160, 120), pan=n)[side])
    writer.release()
    return path


@pytest.mark.parametrize("kind", ["folder", "videos", "bag"])
def test_any_frame_is_the_one_that_reading_in_order_gives(tmp_path, kind):
    if kind == "folder":
        recording = opened(write_folder(tmp_path / "a", 6))
    elif kind == "videos":
        recording = opened(*(video(tmp_path / f"{s}.mp4", s, 90) for s in (0, 1)), frame_offset=-3)
    else:
        frames = list(moving_frames(8))
        del frames[1]["left"], frames[4]["right"]
        recording = opened(write_bag(tmp_path / "bag", frames))
    with recording:
        in_order = {sample.index: sample.capture for sample in recording.samples()}
        indices = recording.indices
        assert list(indices) == list(in_order)
        for index in (indices[-1], indices[0], indices[1], indices[-3], indices[-4], indices[3]):
            capture = recording.sample(index).capture
            assert capture.stamp == in_order[index].stamp
            assert np.array_equal(capture.images(), in_order[index].images())
        with pytest.raises(InputError, match=f"no pair {indices[-1] + 1}: its pairs are"):
            recording.sample(indices[-1] + 1)


def test_our_own_disparity_is_not_truth_but_a_users_is(tmp_path):
    def has_truth(folder):
        with opened(folder) as recording:
            return bool(recording.sample(0).maps)

    folder = write_folder(tmp_path / "theirs", 1)
    (folder / "run.json").write_text(json.dumps({"format": "mine"}))
    assert has_truth(folder)
    sav("run", folder, "-o", tmp_path / "ours", "--model", "sgbm")
    for side in "left", "right":
        shutil.copytree(folder / side, tmp_path / "ours" / side)
    assert not has_truth(tmp_path / "ours")
    (tmp_path / "ours/run.json").unlink()
    assert not has_truth(tmp_path / "ours")


def test_a_flat_folder_is_read_in_the_order_of_its_times_whatever_its_calibration(tmp_path):
    for time in "1700000000.5", "1700000000.25":
        for side, view in zip(("left", "right"), wall(), strict=True):
            write_image(tmp_path / f"{side}_{time}.png", view)
    (tmp_path / "calib.txt").write_text("stale")
    with opened(tmp_path) as recording:
        captures = [sample.capture for sample in recording.decoded()]
    assert [each.stamp % 10**9 for each in captures] == [250_000_000, 500_000_000]
    assert np.array_equal(captures[0].images(), wall())


@pytest.mark.parametrize("tag", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_a_picture_is_turned_as_its_exif_tag_says(tmp_path, tag, suffix):
    stored, path = PIL.Image.fromarray(wall()[0][..., 1]), tmp_path / f"a.{suffix}"
    stored.getexif()[274] = tag
    stored.save(path, exif=stored.getexif())
    shown = np.asarray(PIL.ImageOps.exif_transpose(stored))
    assert np.abs(read_image(path).astype(int) - shown).mean() < 4
