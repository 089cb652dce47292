import shutil
from contextlib import suppress
from dataclasses import fields

import numpy as np
import pytest
import yaml
from cameras import START, STEP, TOPICS, messages, moving_frames, wall, write_bag
from commands import refusal
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags import rosbag1, rosbag2

from sav_ros import SavError
from sav_ros.recordings.bags.files import typestore, zstd
from sav_ros.recordings.bags.writer import BagMessages
from sav_ros.recordings.opening import open_recording
from sav_ros.recordings.settings import RecordingSettings

COUNT = 12


def read(path, **values):
    with open_recording([path], RecordingSettings(**values)) as recording:
        return [sample.capture for sample in recording.decoded()], recording.notes


def as_ros1(message):
    if not hasattr(message, "__msgtype__"):
        return message
    kind = typestore(True).types[message.__msgtype__]
    names = [field.name for field in fields(kind) if field.name != "__msgtype__"]
    return kind(**{name: as_ros1(getattr(message, name.lower(), 0)) for name in names})


def write(folder, form, frames):
    """From numbered frames. Returns the file that holds its messages."""
    storage, _, packing = form.partition(" ")
    store = typestore(storage == "ros1")
    if storage == "ros1":
        folder.mkdir()
        writer = rosbag1.Writer(folder / "a.bag")
        if packing:
            writer.set_compression(rosbag1.Writer.CompressionFormat[packing.upper()])
    else:
        writer = rosbag2.Writer(
            folder, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()]
        )
        if packing:
            writer.set_compression(
                rosbag2.CompressionMode[packing.upper()], rosbag2.CompressionFormat.ZSTD
            )
    with writer:
        connections = {}
        for index, frame in frames:
            for key, message in frame.items():
                kind = message.__msgtype__
                if key not in connections:
                    connections[key] = writer.add_connection(
                        f"/{TOPICS[key]}", kind, typestore=store
                    )
                data = (
                    store.serialize_ros1(as_ros1(message), kind)
                    if storage == "ros1"
                    else store.serialize_cdr(message, kind)
                )
                writer.write(connections[key], START + index * STEP, data)
    return max(folder.iterdir(), key=lambda path: path.stat().st_size)


FORMS = ["mcap", "mcap storage", "mcap file", "sqlite3", "sqlite3 message", "ros1", "ros1 lz4"]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_read_whole_or_as_far_as_it_is_whole(tmp_path, form):
    scenes = (messages(BagMessages(), START + i * STEP, wall(seed=i)) for i in range(COUNT))
    file = write(tmp_path / "bag", form, list(enumerate(scenes)))
    (tmp_path / "bag/metadata.yaml").unlink(missing_ok=True)
    captures, notes = read(tmp_path / "bag")
    assert [each.stamp for each in captures] == [START + i * STEP for i in range(COUNT)]
    assert captures[0].infos
    assert not notes

    cut = file.read_bytes()[: file.stat().st_size * 2 // 3]
    file.write_bytes(cut)
    rescued, notes = read(tmp_path / "bag")
    assert 4 <= len(rescued) < COUNT
    assert np.array_equal(rescued[-1].right, captures[len(rescued) - 1].right)
    assert "cut short" in notes[0]
    assert file.read_bytes() == cut


def test_a_split_bag_is_read_in_order(tmp_path):
    (tmp_path / "bag").mkdir()
    frames = list(enumerate(moving_frames(COUNT)))
    for part in range(COUNT):
        file = write(tmp_path / f"part{part}", "mcap", frames[part : part + 1])
        shutil.move(file, tmp_path / f"bag/run_{part}.mcap")
    assert [each.stamp for each in read(tmp_path / "bag")[0]] == [
        START + i * STEP for i in range(COUNT)
    ]


def test_a_time_range_and_sampled_clips(tmp_path):
    bag = write_bag(tmp_path / "bag", moving_frames(40))
    for values, wanted in (
        ({"start": 0.5, "duration": 0.2}, [10, 11, 12, 13]),
        ({"clips": 2, "clip_seconds": 0.1}, [9, 10, 29, 30]),
    ):
        assert [(each.stamp - START) // STEP for each in read(bag, **values)[0]] == wanted


def test_several_cameras_are_listed_and_one_can_be_chosen(tmp_path):
    frames = (
        {
            f"{rig}/{TOPICS[key]}": message
            for key, message in frame.items()
            for rig in ("front", "rear")
        }
        for frame in moving_frames(2)
    )
    bag = write_bag(tmp_path / "bag", frames)
    said = refusal("run", bag, "-o", tmp_path / "out")
    assert "/front/left/image_rect and /front/right/image_rect; /rear" in said
    captures, _ = read(bag, left_image="/rear/left/image_rect", right_image="rear/right/image_rect")
    assert len(captures) == 2


def test_real_bags_without_stereo_say_what_they_hold(data, tmp_path):
    files = [p for p in (data / "bags").glob("*/*") if p.suffix in (".bag", ".db3", ".mcap")]
    assert len(files) >= 4
    for file in files:
        said = refusal("run", file, "-o", tmp_path / "out")
        assert "It holds:\n  /" in said
        assert "no left and right" in said or "no messages on" in said


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    frames = list(enumerate(moving_frames(2)))
    return [
        write(tmp_path_factory.mktemp("fuzz") / "bag", f, frames)
        for f in ("mcap", "sqlite3", "ros1")
    ]


@settings(max_examples=60)
@given(st.integers(-3000, 9000), st.binary(min_size=1, max_size=8))
def test_a_damaged_bag_gives_whole_pairs_or_our_error(files, at, patch):
    for file in files:
        data, damaged = bytearray(file.read_bytes()), file.parent.with_name(f"damaged{file.suffix}")
        data[at : at + len(patch)] = patch
        damaged.write_bytes(data)
        with suppress(SavError):
            assert all(each.left.shape[:2] == each.right.shape[:2] for each in read(damaged)[0])


def stamps(path):
    captures, notes = read(path)
    return [(each.stamp - START) // STEP for each in captures], notes


def in_parts(tmp_path, names):
    (tmp_path / "bag").mkdir()
    for part, (name, frame) in enumerate(zip(names, moving_frames(len(names)), strict=True)):
        shutil.move(
            write(tmp_path / f"part{part}", "mcap", [(part, frame)]), tmp_path / "bag" / name
        )
    return tmp_path / "bag"


@pytest.mark.parametrize(
    "name",
    [
        "{n}_run_2025_01_31-12_00_{s}.mcap",
        "run_2025-01-31-12-00-{s}_{n}.mcap",
        "run_20250131_1200{s}.mcap",
    ],
)
def test_parts_named_with_times(tmp_path, name):
    bag = in_parts(tmp_path, [name.format(n=n, s=10 + n) for n in (8, 9, 10)])
    assert stamps(bag) == ([0, 1, 2], [])


def test_the_metadatas_list_gives_the_parts_and_their_order(tmp_path):
    bag = in_parts(tmp_path, ["morning.mcap", "evening.mcap", "stray.mcap"])
    with pytest.raises(SavError, match="several bags"):
        read(bag)
    listed = {
        "rosbag2_bagfile_information": {"relative_file_paths": ["morning.mcap", "bag/evening.mcap"]}
    }
    (bag / "metadata.yaml").write_text(yaml.safe_dump(listed))
    assert stamps(bag) == ([0, 1], ["stray.mcap is not listed in metadata.yaml, and was left out"])


def test_a_part_beside_its_compressed_copy_is_read_once(tmp_path):
    packed = write(tmp_path / "bag", "mcap file", list(enumerate(moving_frames(3))))
    whole = zstd.decompress(packed.read_bytes())
    packed.with_suffix("").write_bytes(whole[:5000])  # as a player that was stopped leaves it
    assert stamps(tmp_path / "bag") == ([0, 1, 2], [])
    packed.with_suffix("").write_bytes(whole)
    (tmp_path / "bag/metadata.yaml").unlink()
    assert stamps(tmp_path / "bag") == ([0, 1, 2], [])


@pytest.mark.parametrize("form", ["mcap", "sqlite3"])
def test_a_definition_of_unknown_encoding_is_no_damage(tmp_path, form):
    file = write(tmp_path / "bag", form, list(enumerate(moving_frames(4))))
    file.write_bytes(file.read_bytes().replace(b"ros2msg", b"unknown"))
    assert stamps(tmp_path / "bag") == ([0, 1, 2, 3], [])
    assert [each.stamp for each in read(file, start=0.1, duration=0.05)[0]] == [START + 2 * STEP]


def test_camera_info_is_found_elsewhere_or_named_as_unused(tmp_path):
    def bag(name, info):
        topics = [info.format("left"), info.format("right"), "s/left_image", "s/right_image"]
        frames = (dict(zip(topics, each.values(), strict=True)) for each in moving_frames(1))
        return write_bag(tmp_path / name, frames)

    (capture,), notes = read(bag("near", "s/{}_camera_info"))
    assert [info.p[3] for info in capture.infos] == [0, -30]
    assert not notes
    (capture,), (note,) = read(bag("far", "other/{}/camera_info"))
    assert capture.infos is None
    assert "/other/left/camera_info, /other/right/camera_info is not used" in note
    assert "--left-info" in note
