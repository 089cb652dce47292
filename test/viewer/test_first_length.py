"""The commands of docs/first-length.md, on rendered boards and fish."""

import csv
import json
import re
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import boards
import pytest
import rendered_rigs as rendered
from commands import sav

from sav_ros.images import write_image

PAGE = Path(__file__).parents[2] / "docs/first-length.md"
LENGTHS = 0.2, 0.25, 0.3


def write_pairs(folder, pairs):
    for index, pair in enumerate(pairs):
        for side, image in zip(("left", "right"), pair, strict=True):
            Path(folder, side).mkdir(parents=True, exist_ok=True)
            write_image(Path(folder, side, f"{index}.png"), image)


def test_two_cameras_to_a_length(view, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rig, places = boards.true_rig(), ((-0.1, -0.17, 0.8), (0.2, 0, 0.9), (0, 0.2, 0.85))
    fish = [
        rendered.Shape(
            place, rendered.turn(0, 15, 9 - 9 * n), rendered.texture(n) + 60, 1, size / 2
        )
        for n, (place, size) in enumerate(zip(places, LENGTHS, strict=True))
    ]
    reef = rendered.wall(2, picture=rendered.texture(7) / 2)
    write_pairs("board", boards.film(rig, boards.pattern((9, 6)), 15))
    write_pairs("fish", [rendered.render(rig, [reef, *fish])])
    calibrate, look, measure = map(str.split, re.findall(r"^sav (.*)", PAGE.read_text(), re.M))

    sav(*calibrate)
    assert look[0] == "view"
    _, address = view(*look[1:])
    for count, each in enumerate(fish, 1):
        clicks = {"frame": 0, "label": f"fish {count}"}
        clicks["pixels"] = rendered.pixels_of(rig, each.ends())[0].tolist()
        request = Request(f"{address}api/segments", json.dumps(clicks).encode())
        request.add_header("Content-Type", "application/json")
        build_opener(ProxyHandler({})).open(request).close()
    sav(*measure)

    rows = csv.DictReader(Path("lengths.csv").read_text().splitlines())
    assert [float(row["length_m"]) for row in rows] == pytest.approx(LENGTHS, rel=0.02)
    assert Path("marked/marked_000000.jpg").exists()
