"""Error against time, beside OpenCV's matchers: python benchmarks/stereo.py --help."""

import time
from collections.abc import Callable
from pathlib import Path

import click
import cv2
import numpy as np

from sav_ros import StereoMatcher
from sav_ros.demo.clip import PERIOD, DemoClip
from sav_ros.evaluation.methods import METHODS
from sav_ros.evaluation.metrics import Estimate, errors
from sav_ros.images import Array, to_grey
from sav_ros.recordings.opening import open_recording
from sav_ros.recordings.recording import TRUTH
from sav_ros.recordings.settings import RecordingSettings

NAMES = "fast", "balanced", "accurate", "sgbm-tuned", "sgbm", "bm"
SIZES = {(320, 240): 64, (640, 480): 128, (1280, 720): 192, (1920, 1080): 256}


def timed_call(name: str, limit: int, threads: int) -> Callable[[Array, Array], object]:
    """OpenCV's matchers are timed bare, without the hole filling that their errors include."""
    matcher = StereoMatcher(**METHODS[name], max_disparity=limit, threads=threads)
    if (s := matcher.settings).model == "stream":
        return matcher.process
    window = s.correlation_window_size
    peer = (
        cv2.StereoSGBM.create(
            0, limit, window, int(s.P1), int(s.P2), s.disp12_max_diff, s.prefilter_cap,
            int(s.uniqueness_ratio), s.speckle_size, s.speckle_range, s.sgbm_mode,
        )
        if s.stereo_algorithm
        else cv2.StereoBM.create(limit, window)
    )  # fmt: skip
    return lambda left, right: peer.compute(to_grey(left), to_grey(right))


def milliseconds(clip: DemoClip, size: tuple[int, int], threads: int) -> dict[str, float]:
    """A frame of the demo's moving scene: the median of five turns, each method in turn."""
    frames = [[cv2.resize(x, size) for x in clip.at(t * PERIOD)[:2]] for t in range(10)]
    calls = {name: timed_call(name, SIZES[size], threads) for name in NAMES}
    times: dict[str, list[float]] = {name: [] for name in NAMES}
    for name in NAMES * 5:
        time.sleep(0.1)  # the last method's threads go idle
        calls[name](*frames[0])
        start = time.perf_counter()
        for frame in frames:
            calls[name](*frame)
        times[name].append(1000 * (time.perf_counter() - start) / len(frames))
    return {name: float(np.median(each)) for name, each in times.items()}


def bad2(folders: tuple[Path, ...]) -> dict[str, float]:
    """The mean over single pairs."""
    found: dict[str, list[float]] = {name: [] for name in NAMES}
    for folder in folders:
        with open_recording([folder], RecordingSettings()) as recording:
            sample = next(iter(recording.samples()))
            views, truth = sample.capture.images(), sample.maps[TRUTH]().values
        limit = int(np.ceil(np.nanpercentile(truth, 99.9) / 64) * 64)
        for name in NAMES:
            result = StereoMatcher(**METHODS[name], max_disparity=limit).process(*views)
            estimate = Estimate(result.disparity, result.valid)
            found[name].append(errors(estimate, truth)["bad2"])
    return {name: float(np.mean(each)) for name, each in found.items()}


def draw(times: dict[str, float], wrong: dict[str, float], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for names, label, style in (NAMES[:3], "sav_ros", "o-"), (NAMES[3:], "OpenCV", "s"):
        axes.plot([times[n] for n in names], [wrong[n] for n in names], style, label=label)
    for name in NAMES:
        axes.annotate(name, (times[name], wrong[name]), (5, 5), textcoords="offset points")
    axes.set(xlabel="ms a frame at 640 x 480", ylabel="pixels over 2 px wrong, %")
    axes.set(xlim=(0, 1.15 * max(times.values())), ylim=(0, 1.15 * max(wrong.values())))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower left", frameon=False)
    figure.savefig(path, dpi=110)


@click.command()
@click.argument("folders", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--threads", default=0, help="For every matcher; 0 leaves each its own default.")
@click.option("--plot", type=click.Path(path_type=Path), help="A picture; needs matplotlib.")
def main(folders: tuple[Path, ...], threads: int, plot: Path | None) -> None:
    """Time each matcher, and score it on FOLDERS, each of which holds one pair with truth."""
    if plot and not folders:
        raise click.UsageError("--plot needs FOLDERS.")
    if threads:
        cv2.setNumThreads(threads)
    clip = DemoClip()
    rows = {"{} x {}, ms".format(*size): milliseconds(clip, size, threads) for size in SIZES}
    if folders:
        rows["bad-2, %"] = bad2(folders)
    click.echo(" " * 16 + "".join(f"{name:>12}" for name in NAMES))
    for title, row in rows.items():
        click.echo(f"{title:16}" + "".join(f"{row[name]:12.1f}" for name in NAMES))
    if plot:
        draw(rows["640 x 480, ms"], rows["bad-2, %"], plot)


if __name__ == "__main__":
    main()
