"""`sav measure --tracks`. The calibration is in millimetres, and each fish is 1000 long."""

import csv
import json

import pytest
from cameras import wall, write_calibration, write_folder, write_video
from commands import refusal, sav

HEADER = "# 1: Detection or Track-id,2: Video or Image Identifier,3: Unique Frame Identifier"
SEEN, UNSEEN = "(kp) head 100 100,(kp) tail 250 100", "(kp) head 100 50,(kp) tail 900 50"


def detection(track, frame, length, *extras):
    return ",".join(
        [f"{track},{frame:06d}.png,{frame},90,90,260,110,1.0,{length},fish,0.9", *extras]
    )


@pytest.fixture
def line(tmp_path):
    """Makes the command line for some rows."""
    folder = write_folder(tmp_path / "in", 3)

    def made(*rows, inputs=(folder,)):
        (tmp_path / "tracks.csv").write_text("\n".join([HEADER, *rows]))
        return "measure", *inputs, "--tracks", tmp_path / "tracks.csv"

    return made


def as_dive_reads(text):
    """Each row's length column, then its attributes and its track's."""
    rows = []
    for cells in list(csv.reader(text.splitlines()))[1:]:
        named = [cell.split(" ", 2) for cell in cells if cell.startswith(("(atr)", "(trk-atr)"))]
        rows.append({"column": float(cells[8])})
        rows[-1] |= {("track " * (kind != "(atr)") + name): value for kind, name, value in named}
        assert len(rows[-1]) == len(named) + 1, "an attribute is there twice"
        assert float(rows[-1].get("length", cells[8])) == float(cells[8])
    return rows


@pytest.mark.parametrize("kind", ["folders", "videos"])
def test_lengths_are_in_the_calibrations_unit(tmp_path, line, kind):
    inputs = [tmp_path / "in"]
    if kind == "videos":
        inputs = [write_video(tmp_path / f"{i}.avi", [view] * 3) for i, view in enumerate(wall())]
        inputs += ["--calibration", write_calibration(tmp_path / "c.txt")]
    rows = detection(7, 0, -1, SEEN), detection(7, 2, -1, SEEN), detection(8, 2, -1, UNSEEN)
    command = line(*rows, detection(9, 1, -1), inputs=inputs)
    printed = sav(*command, "--pictures", tmp_path / "marked")
    first, second, refused, rock = as_dive_reads(printed.stdout)
    figures = first["column"], second["column"], first["track avg_length"], first["midpoint_z"]
    assert list(map(float, figures)) == pytest.approx([1000, 1000, 1000, 2000], rel=0.01)
    assert (first["length_unit"], refused["column"], rock) == ("mm", -1, {"column": -1})
    assert refused["length_refused"] and "track 8: not measured" in printed.stderr
    assert len(list(tmp_path.glob("marked/*.jpg"))) == 2
    sav(*command, "-o", tmp_path / "a.json")
    track = json.loads((tmp_path / "a.json").read_text())["tracks"][0]
    assert track["median_length_m"] == pytest.approx(1, rel=0.01)


def test_no_length_is_lost_and_a_second_pass_changes_nothing(line):
    printed = sav(
        *line(
            detection(1, 0, 700, SEEN, "(atr) length 700", "(atr) length_method user_set"),
            detection(1, 1, 400, UNSEEN, "(atr) midpoint_z 1500", "(trk-atr) avg_length 5"),
            detection(1, 2, 990, SEEN, "(atr) length_class adult", "(trk-atr) length_group B"),
            detection(2, 2, 250),
        )
    ).stdout
    locked, unseen, again, unmarked = as_dive_reads(printed)
    assert [locked["column"], unseen["column"], unmarked["column"]] == [700, 400, 250]
    assert (locked["length_method"], unseen["midpoint_z"]) == ("user_set", "1500")
    assert (again["length_class"], again["track length_group"]) == ("adult", "B")
    assert again["column"] == pytest.approx(1000, abs=8)
    assert float(unseen["track avg_length"]) == pytest.approx(700, abs=3)
    assert as_dive_reads(sav(*line(*printed.splitlines()[1:])).stdout) == as_dive_reads(printed)


def test_our_earlier_metres_are_converted_and_dives_millimetres_are_not(line):
    stale = "(atr) length_unit m"
    rows = [
        detection(1, 0, 0.412345, UNSEEN, "(atr) length 0.412345", stale, "(atr) midpoint_z 2.0"),
        detection(1, 1, 415.25, UNSEEN, "(atr) length 415.25", stale, "(atr) length_method stereo"),
    ]
    ours, dives = as_dive_reads(sav(*line(*rows)).stdout)
    assert (ours["column"], float(ours["midpoint_z"]), ours["length_unit"]) == (412.345, 2000, "mm")
    assert (dives["column"], dives.get("length_unit")) == (415.25, None)


def test_tracks_in_another_unit_are_not_mixed_with_ours(line):
    command = line(detection(1, 0, 101.5, SEEN), detection(1, 1, 99, UNSEEN))
    assert "--length-unit cm" in refusal(*command)
    rows = as_dive_reads(sav(*command, "--length-unit", "cm").stdout)
    assert [row["column"] for row in rows] == pytest.approx([100, 99], abs=0.8)
