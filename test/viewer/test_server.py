import csv
import json
from contextlib import ExitStack, closing

import numpy as np
import pytest
import rendered_rigs as rendered
from cameras import START, STEP, messages, wall, write_bag, write_calibration, write_video
from commands import refusal, sav
from hypothesis import given
from hypothesis import strategies as st

from sav_ros.annotations.tables import Mark
from sav_ros.images import write_image
from sav_ros.recordings.bags.writer import BagMessages
from sav_ros.recordings.files import claimed
from sav_ros.recordings.opening import open_recording
from sav_ros.recordings.settings import OfflineSettings
from sav_ros.viewer.frames import Frames
from sav_ros.viewer.server import application
from sav_ros.viewer.table import SegmentTable
from sav_ros.viewer.workbench import Workbench

SEGMENT = {"frame": 1, "pixels": [[100, 100], [250, 100]], "label": "=cod"}
API = "/secret/api"


@pytest.fixture
def client_of(tmp_path):
    with ExitStack() as stack:

        def made(folder, **values):
            settings = OfflineSettings(**values)
            recording = stack.enter_context(open_recording([folder], settings))
            frames = stack.enter_context(closing(Frames(recording, settings)))
            bench = Workbench(frames, SegmentTable(tmp_path / "table.csv"))
            return application(bench, "secret").test_client()

        yield made


@pytest.fixture
def client(client_of, recording):
    return client_of(recording)


def test_only_our_own_page_is_answered(client, tmp_path):
    assert client.get("/secret/").status_code == 200
    assert client.get("/secret/", headers={"Host": "127.0.0.1:9000"}).status_code == 200
    for path in "/", "/api/segments", "/secre/", "/secrets/api/segments", "/é/":
        assert client.get(path).status_code == 403
    for name, value in (
        ("Host", "example.test"),
        ("Host", "localhost.example.test"),
        ("Origin", "http://example.test"),
        ("Origin", "http://localhost:1"),
        ("Origin", "null"),
    ):
        assert (
            client.post(f"{API}/segments", json=SEGMENT, headers={name: value}).status_code == 403
        )
    for path in "../server.py", "..%2Fserver.py", "server.py", "api/frames/0/..%2Fleft.jpg":
        assert client.get(f"/secret/{path}").status_code == 404
    assert not (tmp_path / "table.csv").exists()


@pytest.mark.parametrize(
    "change",
    [
        {"frame": 3},
        {"frame": "1"},
        {"pixels": [[1, 2]]},
        {"pixels": [[1, 2], [float("nan"), 4]]},
        {"pixels": [[1, 2], None]},
        {"label": "a" * 501},
    ],
)
def test_a_bad_request_changes_nothing(client, tmp_path, change):
    answer = client.post(f"{API}/segments", json=SEGMENT | change)
    assert (answer.status_code, list(answer.json)) == (400, ["error"])
    assert not (tmp_path / "table.csv").exists()


def test_the_export_is_what_sav_measure_gives(client, recording, tmp_path):
    client.post(f"{API}/segments", json=SEGMENT)
    row = client.post(f"{API}/segments", json={"frame": 2, "pixels": [[70, 205], [70, 55]]}).json
    assert [bool(each) for each in row["row"]["result"]["endReasons"]] == [True, False]
    assert np.array(row["row"]["curves"][0])[:, 1] == pytest.approx(205, abs=0.01)
    client.patch(f"{API}/segments/{row['key']}", json={"placed": [[55, 205], None]})
    exported = client.get(f"{API}/lengths.csv").text
    assert exported == sav("measure", recording, "--segments", tmp_path / "table.csv").stdout
    rows = list(csv.DictReader(exported.splitlines()))
    assert [float(row["length_m"]) for row in rows] == pytest.approx([1, 1], rel=0.01)
    assert rows[0]["label"] == "'=cod"


def test_another_programs_edits_and_columns_are_kept(client, tmp_path):
    key = client.post(f"{API}/segments", json=SEGMENT).json["key"]
    theirs = "# by hand\nframe;x1;y1;x2;y2;species\n0;100;100;175;100;cod\n9;1;2;3;4;ling\n"
    (tmp_path / "table.csv").write_text(theirs)
    assert "changed elsewhere" in client.delete(f"{API}/segments/{key}").json["error"]
    client.post(f"{API}/segments", json=SEGMENT)
    rows = list(csv.DictReader(client.get(f"{API}/lengths.csv").text.splitlines()))
    assert [float(row["length_m"] or 0) for row in rows] == pytest.approx([0.5, 0, 1], rel=0.01)
    saved = csv.DictReader((tmp_path / "table.csv").read_text().splitlines())
    assert [row["species"] for row in saved] == ["cod", "ling", ""]
    assert (tmp_path / "table.csv.1.bak").read_text() == theirs


def test_a_change_that_cannot_be_saved_is_not_made(client, tmp_path):
    (tmp_path / ".table.csv.partial").symlink_to("/dev/full")
    assert "No space" in client.post(f"{API}/segments", json=SEGMENT).json["error"]
    assert client.get(f"{API}/segments").json["rows"] == []


def test_depth_lies_over_the_raw_image(client_of, tmp_path):
    rig = rendered.make_rig((320, 240), 0.12, 4, (-0.25, 0.05, 0, 0))
    slanted = rendered.wall(2, rotation=rendered.turn(y=35))
    rig.save(folder := tmp_path / "raw")
    for side, image in zip(("left", "right"), rendered.render(rig, [slanted]), strict=True):
        write_image(folder / f"{side}.png", image)
    answer = client_of(folder, images="raw").get(f"{API}/frames/0/depth")
    about = json.loads(answer.headers["X-About"])
    depth = np.frombuffer(answer.data, np.float32).reshape(about["height"], about["width"])
    points = np.array([slanted.at(x, y) for x in (-0.5, 0, 0.7) for y in (-0.5, 0.5)])
    x, y = rig.left.project(points).round().astype(int).T
    assert depth[y, x] == pytest.approx(points[:, 2], rel=0.015)


@pytest.mark.parametrize("kind", ["bag", "video"])
def test_any_recording_in_any_order(client_of, tmp_path, kind):
    pairs, values = [wall(shift) for shift in (10, 15, 30)], {}
    if kind == "bag":
        frames = (messages(BagMessages(), START + n * STEP, pairs[n]) for n in range(3))
        path = write_bag(tmp_path / "bag", frames)
    else:
        path = write_video(tmp_path / "both.avi", list(map(np.hstack, pairs)))
        values = {"layout": "side_by_side", "calibration": write_calibration(tmp_path / "c.txt")}
    client = client_of(path, **values)
    assert client.get(f"{API}/recording").json["last"] == 2
    for frame, metres in (2, 1), (1, 2), (0, 3):
        row = client.post(f"{API}/segments", json=SEGMENT | {"frame": frame}).json["row"]
        assert row["result"]["length"] == pytest.approx(metres / 2, rel=0.02)
        depth = np.frombuffer(client.get(f"{API}/frames/{frame}/depth").data, np.float32)
        assert np.nanmedian(depth) == pytest.approx(metres, rel=0.02)


def test_two_viewers_cannot_share_a_table(recording, tmp_path):
    with claimed(tmp_path / "dive.segments.csv"):
        assert "another command" in refusal("view", recording)


labels = st.text(st.sampled_from("ab1 ,;|\"'#=-<é")).map(str.strip).filter(lambda t: t[:1] != "'")


@given(st.lists(st.one_of(labels, st.sampled_from([0, 1, 2])), max_size=8))
def test_the_file_always_holds_the_table(tmp_path_factory, steps):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    table, states, now = SegmentTable(path), [{}], 0
    for step in steps:
        if step == 0 and now:
            table.undo()
            now -= 1
        elif step == 1 and now + 1 < len(states):
            table.redo()
            now += 1
        elif isinstance(step, str) or (step == 2 and table.marks):
            if step == 2:
                table.change(min(table.marks), None)
            else:
                table.add(Mark(step, ((1.25, 2), (3, 4)), (None, (1, 4)), now))
            now += 1
            states[now:] = [dict(table.marks)]
        assert table.marks == states[now]
        assert list(SegmentTable(path).marks.values()) == [
            table.marks[k] for k in sorted(table.marks)
        ]
