"""The page in real Chromium, used with mouse and keys."""

import csv
import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

OFFLINE = "--disable-background-networking", "--disable-component-update", "--disable-quic"
METRE = re.compile(r"^((99\d|1000)(\.\d)? ± .* mm|1\.00\d+ ± .* m)$")
expect.set_options(timeout=30_000)


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")) and not os.environ.get("CI"):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        page, faults = browser.new_page(viewport={"width": 1100, "height": 600}), []
        page.on("pageerror", faults.append)
        page.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
        yield page
        browser.close()
    assert faults == []


def place(page, side, x, y):
    """Where a pixel of the 320 x 240 image is on the screen, unzoomed."""
    box = page.locator(f"#{side} > canvas").bounding_box()
    scale = min(box["width"] / 320, box["height"] / 240)
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return middle[0] + (x - 159.5) * scale, middle[1] + (y - 119.5) * scale


def click(page, side, *pixels):
    for pixel in pixels:
        page.mouse.click(*place(page, side, *pixel))


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved(recording):
    return list(csv.DictReader(recording.with_suffix(".segments.csv").read_text().splitlines()))


def test_a_day_of_measuring(page, view, recording):
    process, address = view(recording)
    page.goto(address)
    length, rows = page.locator("#length"), page.locator("#rows tr")
    expect(page.locator("#position")).to_contain_text("000000.png")
    click(page, "left", (100, 100), (250, 100))
    expect(length).to_have_text(METRE)

    label = "<img src=x onerror=alert(1)>, =A1"
    press(page, "Enter")
    page.keyboard.type(label)
    press(page, "Enter")
    expect(rows.locator("td").nth(1)).to_have_text(label)
    assert (page.locator("img").count(), saved(recording)[0]["label"]) == (0, label)

    drag(page, place(page, "left", 250, 100), place(page, "left", 175, 100))
    expect(length).to_have_text(re.compile(r"^(49[6-9]|50[0-3])"))
    press(page, "Control+z")
    expect(length).to_have_text(METRE)
    press(page, "2", "s", "s", "Delete")
    expect(rows).to_have_count(0)
    assert saved(recording) == []
    press(page, "Control+z")
    expect(rows).to_have_count(1)
    assert float(saved(recording)[0]["y2"]) == pytest.approx(102, abs=0.1)

    # On the blank patch the match is refused, and placed by hand: off its line, and then dragged.
    press(page, "End")
    expect(page.locator("#position")).to_contain_text("000002.png")
    click(page, "left", (70, 205), (70, 55))
    expect(length).to_have_text("refused")
    expect(page.locator("#detail")).to_contain_text("start: ")
    click(page, "right", (25, 208))
    expect(page.locator("#detail")).to_contain_text("by hand")
    assert float(saved(recording)[1]["right_y1"]) == pytest.approx(205, abs=0.1)
    drag(page, place(page, "right", 25, 205), place(page, "right", 55, 200))
    expect(length).to_have_text(METRE)

    process.kill()
    process.wait()
    press(page, "Delete")
    expect(page.locator("#error")).to_contain_text("sav view has stopped")
    page.goto(view(recording)[1])
    expect(rows.locator("td:last-child")).to_have_text([METRE, METRE])
    press(page, "ArrowDown", "ArrowDown")
    expect(page.locator("#position")).to_contain_text("000002.png")
    with page.expect_download() as download:
        press(page, "e")
    exported = csv.DictReader(download.value.path().read_text().splitlines())
    assert [float(row["length_m"]) for row in exported] == pytest.approx([1, 1], rel=0.01)


def test_looking_at_a_long_recording(page, view, recording):
    for side in recording / "left", recording / "right":
        for index in range(3, 10_000):
            os.link(side / "000002.png", side / f"{index:06d}.png")
    (recording / "left/000001.png").write_text("damaged")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(view(recording)[1])
    position, readout = page.locator("#position"), page.locator("#readout")
    expect(position).to_contain_text("0 of 9999")
    press(page, "ArrowRight")
    expect(page.locator("#error")).to_contain_text("000001.png")

    box = page.locator("#slider").bounding_box()
    drag(page, (box["x"] + 8, box["y"] + 8), (box["x"] + box["width"], box["y"] + 8))
    press(page, "Shift+ArrowLeft")
    expect(position).to_contain_text("009989.png")
    assert sum(url.endswith("left.jpg") for url in asked) < 10

    page.mouse.move(*place(page, "depth", 230, 120))
    expect(readout).to_contain_text(re.compile(r"^(229|230)\.\d, (119|120)\.\d\s+depth 0\.7[45]"))
    expect(page.locator("#ticks span").first).to_have_text(re.compile(r"0\.7\d+ m"))
    page.mouse.move(*place(page, "left", 250, 40))
    page.mouse.wheel(0, -600)
    expect(readout).to_contain_text(re.compile(r"depth (1\.9[89]|2\.0[01])"))
    drag(page, place(page, "left", 250, 40), place(page, "left", 290, 40))
    page.mouse.move(*place(page, "left", 250, 40))
    expect(readout).to_contain_text(re.compile(r"^(239|240)\.\d, (39|40)\.\d"))
    page.wait_for_url("**#9989")
    page.reload()
    expect(position).to_contain_text("009989.png")
