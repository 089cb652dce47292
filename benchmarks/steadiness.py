"""How far depth wobbles on filmed clips: python benchmarks/steadiness.py RECORDING..."""

from collections import defaultdict
from itertools import islice
from pathlib import Path

import click
import numpy as np

from sav_ros import StereoMatcher
from sav_ros.evaluation.glimpse import Glimpse
from sav_ros.evaluation.methods import METHODS
from sav_ros.evaluation.metrics import Estimate
from sav_ros.evaluation.wobble import Wobble
from sav_ros.recordings.opening import open_recording
from sav_ros.recordings.settings import RecordingSettings

COLUMNS = {"with memory": "balanced", "without": "balanced", "tuned SGBM": "sgbm-tuned"}
SETTLING = 2


def wobbles(path: Path, frames: int, limit: int) -> dict[str, float]:
    matchers = {
        k: StereoMatcher(**METHODS[name], max_disparity=limit) for k, name in COLUMNS.items()
    }
    wobble, found = Wobble(), defaultdict(list)
    with open_recording([path], RecordingSettings()) as recording:
        for sample in islice(recording.samples(), frames):
            views = sample.capture.images()
            matchers["without"].reset()
            results = {name: matcher.process(*views) for name, matcher in matchers.items()}
            glimpse = Glimpse(
                *views, {k: Estimate(r.disparity, r.valid) for k, r in results.items()}
            )
            for name, value in wobble.add(glimpse).items():
                found[name].append(value * views[0].shape[1] / glimpse.left.shape[1])
    return {name: float(np.mean(found[name][SETTLING:])) for name in COLUMNS}


@click.command(context_settings={"show_default": True})
@click.argument("recordings", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--frames", default=20)
@click.option("--disparities", default=128)
def main(recordings: tuple[Path, ...], frames: int, disparities: int) -> None:
    """`sav eval`'s wobble, in pixels, of rectified RECORDINGS."""
    click.echo(" " * 24 + "".join(f"{name:>14}" for name in COLUMNS))
    for path in recordings:
        row = wobbles(path, frames, disparities)
        click.echo(f"{path.name:24}" + "".join(f"{value:14.2f}" for value in row.values()))


if __name__ == "__main__":
    main()
