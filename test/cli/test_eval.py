import json
import os
import runpy
import shutil

import numpy as np
import pytest
from cameras import (
    BASELINE,
    DEPTH,
    FOCAL,
    SHIFT,
    SIZE,
    fill,
    moving_frames,
    write_bag,
    write_folder,
)  # fmt: skip
from commands import refusal, sav
from posters import photograph, poster

from sav_ros.evaluation import fingerprint
from sav_ros.images import write_image
from sav_ros.pipeline.sensor_messages import SensorMessages
from sav_ros.recordings.bags.writer import BagMessages
from sav_ros.recordings.settings import OfflineSettings

MARKUP = "<img src=x onerror=alert(1)>"


def result_of(out, *arguments):
    sav("eval", *arguments, "-o", out)
    return json.loads((out / "result.json").read_text())


def with_depths(frames, frame_id="optical"):
    """Adds the true depth in metres, and a rival's in millimetres: too far, with a hole."""
    for frame in frames:
        for topic in "truth/image", "rival/image":
            make = SensorMessages(BagMessages())
            header = make.header(0, frame_id)
            header.stamp = frame["left"].header.stamp
            frame[topic] = make.image(header, np.full(SIZE[::-1], DEPTH, np.float32))
        rival = np.full(SIZE[::-1], 2500, np.uint16)
        rival[:, :80] = 0
        fill(BagMessages(), frame["rival/image"], rival, "16UC1")
        yield frame


def test_a_bags_own_topic_against_its_truth(tmp_path):
    frames = list(with_depths(moving_frames(8)))
    del frames[4]["left"]
    bag = write_bag(tmp_path / "bag", frames)
    result = result_of(tmp_path, bag, "-m", "fast", "-m", "/rival/image", "--truth", "/truth/image")
    ours, rival = result["methods"].values()
    assert ours["epe"] < 0.3
    assert (rival["frames"], rival["density"], rival["tepe"]) == (7, 75, 0)
    assert rival["epe"] == pytest.approx(SHIFT - FOCAL * BASELINE / 2.5)
    assert rival["depth_error_2_5"] == pytest.approx(25)
    assert (result["health"]["gaps"], result["health"]["unpaired_images"]) == (1, 1)
    tepe = result["timeline"]["methods"]["fast"]["tepe"]
    assert [value is None for value in tepe] == [True, False, False, False, True, False, False]


def test_truth_in_another_frame_is_refused_by_name(tmp_path):
    bag = write_bag(tmp_path / "bag", with_depths(moving_frames(2), "lidar"))
    assert "frame 'lidar'" in refusal("eval", bag, "--truth", "/truth/image", "-o", tmp_path)


def test_figures_agree_with_the_acceptance_script(data, tmp_path):
    score = runpy.run_path(data.parent / "score.py")
    for name, figure in ("middlebury2003_Cones", "bad2"), ("kitti2015_000003", "d1"):
        ((_, left, right, true),) = score["pairs"](data, name)
        limit = score["search_range"](true)
        found = score["stream_matcher"](limit).process(left, right).disparity
        wanted = 100 * score["wrong"](name, found, true)[true > 0].mean()
        result = result_of(tmp_path / name, data / "pairs" / name, "--disparity-range", limit)
        assert result["methods"]["balanced"][figure] == pytest.approx(wanted, abs=0.05)
        found, valid = score["sgbm_dense"]("tuned", left, right, limit)
        wanted = 100 * score["wrong"](name, found, true)[true > 0].mean(), 100 * valid.mean()
        peer = result["methods"]["sgbm-tuned"]
        assert (peer[figure], peer["density"]) == pytest.approx(wanted, abs=0.05)


def test_thresholds_set_the_exit_status(tmp_path):
    line = (
        "eval",
        write_folder(tmp_path / "in", 2),
        "-m",
        "fast",
        "-o",
        tmp_path / "o",
        "--overwrite",
    )
    sav(*line, "--fail-over", "bad2=5", "--fail-under", "density=50")
    assert "density of fast" in sav(*line, "--fail-under", "density=100", status=3).output
    assert (
        "could not be measured" in sav(*line, "--fail-over", "depth_error_0_1=1", status=3).output
    )
    assert "FIGURE=NUMBER" in refusal(*line, "--fail-over", "speed=1")
    assert "no method 'best'" in refusal(*line, "-m", "best")
    assert "--overwrite" in refusal(*line[:-1])


def test_the_report_in_a_browser(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    result = result_of(tmp_path, write_folder(tmp_path / MARKUP, 3), "-m", "fast", "-m", "bm")
    with playwright.sync_playwright() as driver:
        page, faults = driver.chromium.launch(executable_path=chromium).new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda each: each.url[:5] in ("file:", "data:") or faults.append(each))
        page.goto((tmp_path / "report.html").as_uri())
        assert MARKUP in page.inner_text("h1")
        assert page.inner_text("#verdict p >> nth=0") == result["verdict"][0]
        page.locator("#scrubber").fill("2")
        assert page.inner_text("#moment").startswith("Pair 2")
        page.select_option("#choice0", "left image")
        page.select_option("#choice1", "bm")
        assert page.inner_text("#caption1").startswith("bm: ")
        assert page.evaluate("side0.decode().then(() => side0.naturalWidth)") == 320
        assert "2 m" in page.inner_text("#ticks")
        stage = page.locator("#stage")
        box = stage.bounding_box()
        assert box["width"] > 700
        stage.click(position={"x": box["width"] / 4, "y": 200})
        wipe = page.locator("#stage i").bounding_box()["x"] - box["x"]
        assert wipe == pytest.approx(box["width"] / 4, abs=10)
        page.click("#worst button >> nth=0")
        assert (
            page.inner_text("#moment").lower().startswith(page.inner_text("#worst button >> nth=0"))
        )
        shown = page.locator("tr[title=density] td").nth(1).inner_text()
        assert float(shown) == pytest.approx(result["methods"]["fast"]["density"], abs=0.51)
    assert not faults


def test_the_report_does_not_grow_with_the_recording(tmp_path):
    for count in 24, 72:
        bag = write_bag(tmp_path / f"bag{count}", moving_frames(count))
        result_of(tmp_path / str(count), bag, "-m", "bm", "--downscale", 3)
    short, long = ((tmp_path / f"{count}/report.html").stat().st_size for count in (24, 72))
    assert long < 1.3 * short


@pytest.fixture
def bags(tmp_path):
    (broken := tmp_path / "broken.mcap").write_text("no bag")
    return [write_bag(tmp_path / name, moving_frames(2)) for name in ("a", MARKUP)] + [broken]


def test_a_batch_survives_a_bad_bag_and_resumes(tmp_path, bags):
    line = "eval", *bags, "-m", "bm", "-o", tmp_path / "out"
    assert "1 of 3 failed" in refusal(*line)
    index = (tmp_path / "out/index.html").read_text()
    assert (index.count("report.html"), "broken.mcap" in index, MARKUP in index) == (2, True, False)
    kept, lost = tmp_path.glob("out/*/result.json")
    lost.unlink()
    written = kept.stat().st_mtime_ns
    refusal(*line)
    assert (lost.exists(), kept.stat().st_mtime_ns) == (True, written)
    assert "other settings" in refusal(*line, "--downscale", 2)
    # As an earlier release stored it: the same format, with fewer keys.
    stored = json.loads(kept.read_text())
    for key in "software", "verdict", "ranking", "launch", "scene", "measured_frames":
        del stored[key]
    kept.write_text(text := json.dumps(stored))
    assert "another version" in refusal(*line)
    assert kept.read_text() == text


def test_scores_are_tied_to_the_code_and_to_the_contents_of_weights(tmp_path, monkeypatch):
    (weights := tmp_path / "w.npz").write_text("one")
    monkeypatch.setattr(fingerprint, "_PACKAGE", tmp_path)

    def marks():
        methods = (f"fast,weights={weights}",)
        return fingerprint.fingerprint(
            (), methods, OfflineSettings()
        ), fingerprint.software.__wrapped__()

    before, times = marks(), weights.stat()
    assert marks() == before
    weights.write_text("two")
    os.utime(weights, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert not set(marks()) & set(before)


def test_a_batch_on_a_dask_cluster(tmp_path, bags):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        said = refusal(
            "eval", *bags, "-m", "bm", "-o", tmp_path / "o", "--cluster", cluster.scheduler_address
        )
    assert "broken.mcap is not a bag" in said
    assert len(list(tmp_path.glob("o/*/report.html"))) == 2


def test_hpatches_sequences_with_a_users_matcher(tmp_path):
    (folder := tmp_path / "sequences/v_poster").mkdir(parents=True)
    matrix = np.array([[1, 0, 30], [0, 1, 20], [0, 0, 1.0]])
    write_image(folder / "1.png", poster(1))
    write_image(folder / "6.png", photograph(poster(1), matrix, poster(2, (480, 360))))
    np.savetxt(folder / "H_1_6", matrix)
    (tmp_path / "mine.py").write_text(
        "def match(a, b):\n    p = [(0, 0), (90, 0), (0, 90), (90, 90), (40, 20)]\n"
        "    return p, [(x + 33, y + 24) for x, y in p]"
    )
    result = result_of(tmp_path, folder.parent, "--matcher", f"{tmp_path}/mine.py:match")
    ours, mine, _, none = (figures["tre_px"] for figures in result["methods"].values())
    assert (ours, mine, none) == pytest.approx((0, 5, np.hypot(30, 20)), abs=0.1)
    assert "v_poster" in (tmp_path / "report.html").read_text()
