"""How long `sav view` keeps its user waiting, in Chromium: python benchmarks/viewer.py --help."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click
import cv2
import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright
from skimage.data import stereo_motorcycle

from sav_ros.images import write_image

OFFLINE = "--disable-background-networking", "--disable-component-update", "--disable-quic"
# From each click or key to the first refresh of the screen that shows `element` changed.
WATCH = """(id) => {
  window.watch?.disconnect();
  window.waits = [];
  onpointerup = onkeydown = (event) => (window.since = event.timeStamp);
  let shown = document.getElementById(id).textContent;
  window.watch = new MutationObserver(() => {
    const text = document.getElementById(id).textContent;
    if (text !== shown) waits.push(performance.now() - since);
    shown = text;
  });
  watch.observe(document.getElementById(id), { childList: true });
}"""


def write_recording(folder: Path, width: int, frames: int) -> None:
    """Links to one pair: Middlebury's Motorcycle, cut to 16:9 and enlarged, as JPEG."""
    scale = width / 736
    for side, image in zip(("left", "right"), stereo_motorcycle()[:2], strict=True):
        (folder / side).mkdir(parents=True)
        first = folder / side / "000000.jpg"
        write_image(first, cv2.resize(image[:414, :736], (width, width * 9 // 16)))
        for index in range(1, frames):
            os.link(first, first.with_stem(f"{index:06d}"))
    k = f"[{995 * scale} 0 {368 * scale}; 0 {995 * scale} {207 * scale}; 0 0 1]"
    (folder / "calib.txt").write_text(f"cam0={k}\ncam1={k}\nbaseline=193\n")


def report(page: Page, what: str) -> None:
    waits = page.evaluate("waits")
    click.echo(f"{what}: median {np.median(waits):.0f} ms, longest {max(waits):.0f} ms")


@click.command(context_settings={"show_default": True})
@click.option("--width", default=3840)
@click.option("--frames", default=10_000)
@click.option("--repeats", default=12)
def main(width: int, frames: int, repeats: int) -> None:
    """It needs chromium and the tests' requirements."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()), "recording")
        write_recording(folder, width, frames)
        start, line = time.perf_counter(), [sys.executable, "-m", "sav_ros", "view", "--no-browser"]
        server = stack.enter_context(subprocess.Popen([*line, folder], stdout=subprocess.PIPE))
        stack.callback(server.terminate)
        address = re.search(r"http\S+", server.stdout.readline().decode())[0]
        click.echo(f"start: {time.perf_counter() - start:.1f} s")
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1440, "height": 800})
        page.goto(address)
        page.wait_for_selector("#ticks span", timeout=300_000)

        page.evaluate(WATCH, "saved")
        for count in range(1, repeats + 1):
            page.mouse.click(200, 240 + 25 * count)
            page.mouse.click(500, 240 + 25 * count, delay=80)
            page.wait_for_selector(f"#rows tr:nth-child({count})")
        report(page, "second click to length")

        page.evaluate(WATCH, "position")
        for frame in range(1, repeats + 1):
            with page.expect_response("**/depth"):
                page.keyboard.press("ArrowRight")
            page.wait_for_selector(f"#position:has-text('{frame:06d}')")
            page.wait_for_timeout(200)
        report(page, "key to next frame")
        click.echo(f"server: {psutil.Process(server.pid).memory_info().rss / 2**20:.0f} MiB")


if __name__ == "__main__":
    main()
