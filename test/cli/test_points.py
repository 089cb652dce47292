import csv
import json

import cv2
import pytest
from cameras import DEPTH, FOCAL, SHIFT, wall, write_calibration, write_folder, write_video
from commands import refusal, sav

LENGTH = 150 * DEPTH / FOCAL
TRACKS = """\
# 1: Detection or Track-id,2: Video or Image Identifier,3: Unique Frame Identifier
7,000000.png,0,90,90,260,110,1.0,-1,fish,0.9,(kp) head 100 100,(kp) tail 250 100,(atr) note kept
7,000002.png,2,90,90,260,110,1.0,-1,fish,0.9,(kp) head 100 120,(kp) tail 250 120
8,000002.png,2,0,0,9,9,1.0,-1,fish,0.9,(kp) head 100 50,(kp) tail 900 50
9,000001.png,1,0,0,9,9,1.0,-1,rock,0.9
"""


@pytest.fixture
def pair(tmp_path):
    folder = write_folder(tmp_path / "in", 1)
    return (
        folder / "left/000000.png",
        folder / "right/000000.png",
        "--calibration",
        folder / "calib.txt",
    )


def test_match_prints_csv_and_draws(pair, tmp_path):
    printed = sav("match", *pair, "-p", 200, 100, "-p", 999, 5, "--picture", tmp_path / "a.png")
    good, bad = csv.DictReader(printed.stdout.splitlines())
    assert float(good["z_m"]) == pytest.approx(DEPTH, rel=0.01)
    assert (bad["accepted"], bad["z_m"], bool(bad["reason"])) == ("False", "", True)
    ring = cv2.imread(str(tmp_path / "a.png"))[100, 320 + 200 - SHIFT + 4]
    assert ring.tolist() == pytest.approx([90, 255, 60], abs=25)


def test_given_pairs_are_triangulated(pair, tmp_path):
    (tmp_path / "p.csv").write_text("label,x,y,right_x,right_y\n=a,200,100,170,100\n")
    (row,) = csv.DictReader(sav("match", *pair, "--points", tmp_path / "p.csv").stdout.splitlines())
    assert (row["label"], float(row["z_m"])) == ("'=a", pytest.approx(1))


def test_measure_writes_json_and_overwrites_nothing(pair, tmp_path):
    (table := tmp_path / "s.csv").write_text("X1;Y1;X2;Y2\n100;100;250;100\n100;100;-5;0\n")
    line = "measure", *pair, "--segments", table, "-o"
    sav(*line, tmp_path / "a.json", "--picture", tmp_path / "a.png")
    good, bad = json.loads((tmp_path / "a.json").read_text())["segments"]
    assert (good["length_m"], bad["length_m"]) == (pytest.approx(LENGTH, rel=0.01), None)
    assert "--overwrite" in refusal(*line, tmp_path / "a.json")
    assert "is an input" in refusal(*line, table, "--overwrite")
    assert "no calibration" in refusal("measure", *pair[:2], "-s", 1, 2, 3, 4)


@pytest.mark.parametrize("kind", ["folders", "videos"])
def test_tracks_get_lengths_that_dive_imports(tmp_path, kind):
    folder = write_folder(tmp_path / "in", 3)
    views = [folder / "left", folder / "right"]
    if kind == "videos":
        views = [write_video(tmp_path / f"{i}.avi", [view] * 3) for i, view in enumerate(wall())]
    (tmp_path / "tracks.csv").write_text(TRACKS)
    options = (
        "--calibration",
        write_calibration(tmp_path / "c.txt"),
        "--tracks",
        tmp_path / "tracks.csv",
    )
    printed = sav("measure", *views, *options)
    _, first, second, refused, rock = csv.reader(printed.stdout.splitlines())
    assert [float(row[8]) for row in (first, second)] == pytest.approx([LENGTH] * 2, rel=0.01)
    assert {"(atr) note kept", "(atr) length_unit m", "(kp) head 100 100"} <= set(first)
    assert any(cell.startswith("(trk-atr) median_length") for cell in first)
    assert refused[8] == rock[8] == "-1"
    assert "track 8: not measured" in printed.stderr
