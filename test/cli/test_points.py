import csv
import json

import cv2
import pytest
from cameras import (
    DEPTH,
    FOCAL,
    SHIFT,
    START,
    STEP,
    messages,
    wall,
    write_bag,
    write_calibration,
    write_folder,
    write_video,
)
from commands import refusal, sav

from sav_ros.images import write_image
from sav_ros.recordings.bags.writer import BagMessages

LENGTH = 150 * DEPTH / FOCAL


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


def test_no_input_is_replaced_but_our_own_results_among_them_are(tmp_path):
    folder = write_folder(tmp_path / "in", 1)
    line = "match", folder, "-p", 200, 100, "--overwrite"
    assert "part of an input" in refusal(*line, "--picture", folder / "left/000000.png")
    for _ in range(2):
        sav(*line, "-o", folder / "points.csv", "--pictures", folder / "marked")


SHIFTS = 10, 15, 30


def approaching_wall(folder, kind):
    """The arguments for a recording in which a segment of 150 px is 15 / shift metres long."""
    pairs = [wall(shift) for shift in SHIFTS]
    if kind == "bag":
        frames = (messages(BagMessages(), START + n * STEP, pairs[n]) for n in range(3))
        return [write_bag(folder / "bag", frames)]
    views = [folder / side for side in ("left", "right")]
    for side, images in enumerate(zip(*pairs, strict=True)):
        if kind == "videos":
            views[side] = write_video(views[side].with_suffix(".avi"), images)
            continue
        views[side].mkdir()
        for index, image in enumerate(images):
            write_image(views[side] / f"shot{index}.png", image)
    return [*views, "--calibration", write_calibration(folder / "calib.txt")]


@pytest.mark.parametrize("kind", ["folders", "videos", "bag"])
def test_each_row_is_measured_on_its_own_frame(tmp_path, kind):
    line = "measure", *approaching_wall(tmp_path, kind)
    rows = (f"{frame},100,100,250,100,cod" for frame in (2, 0, 7, 1, 2))
    (table := tmp_path / "s.csv").write_text("\n".join(["frame,x1,y1,x2,y2,species", *rows]))
    printed = sav(*line, "--segments", table, "--pictures", tmp_path / "marked")
    found = list(csv.DictReader(printed.stdout.splitlines()))
    lengths = [float(row["length_m"] or 0) for row in found]
    assert lengths == pytest.approx([0.5, 1.5, 0, 1, 0.5], rel=0.02)
    assert [found[2][name] for name in ("accepted", "frame", "species")] == ["False", "7", "cod"]
    assert "only copied: species" in printed.stderr
    assert len(list(tmp_path.glob("marked/marked_00000[012].jpg"))) == 3

    typed = *line, "-s", 100, 100, 250, 100
    (row,) = csv.DictReader(sav(*typed, "--frame", 2).stdout.splitlines())
    assert float(row["length_m"]) == pytest.approx(0.5, rel=0.02)
    assert "--frame" in refusal(*typed)
    assert "--pictures" in refusal(*line, "--segments", table, "--picture", tmp_path / "a.png")
    assert not (tmp_path / "a.png").exists()


def test_rows_meant_for_other_pictures_are_refused(tmp_path):
    left, right, *options = approaching_wall(tmp_path, "folders")
    (table := tmp_path / "p.csv").write_text("image,x,y\nshot1.png,200,100\nshot2.png,200,100\n")
    printed = sav("match", left / "shot2.png", right / "shot2.png", *options, "--points", table)
    other, own = csv.DictReader(printed.stdout.splitlines())
    assert (other["z_m"], float(own["z_m"])) == ("", pytest.approx(1, rel=0.01))
    assert "no picture shot1.png" in other["reason"]


def test_one_end_can_be_placed_by_hand(pair, tmp_path):
    header = "x1,y1,x2,y2,right_x1,right_y1,right_x2,right_y2"
    (table := tmp_path / "s.csv").write_text(f"{header}\n159.5,119.5,161,119.5,,,131,119.5\n")
    (row,) = csv.DictReader(sav("measure", *pair, "--segments", table).stdout.splitlines())
    assert float(row["length_m"]) == pytest.approx(DEPTH - 1, abs=0.02)
