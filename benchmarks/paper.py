"""Time and peak memory of the paper model on one clip: python benchmarks/paper.py --help."""

import resource
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import torch

from sav_ros import StereoMatcher
from sav_ros.stereo.paper.checkpoint import checkpoint_of
from sav_ros.stereo.paper.network import StereoAnyVideo


@click.command(context_settings={"show_default": True})
@click.option("--size", type=(int, int), default=(96, 64), help="Width and height.")
@click.option("--frames", default=40)
@click.option("--iterations", default=20)
@click.option("--window", default=20)
@click.option("--device", default="cpu")
@click.option("--live", is_flag=True, help="Call process() on each pair, not process_clip().")
def main(size: tuple[int, int], frames: int, live: bool, **settings: int | str) -> None:
    """The cost depends on neither the weights nor the images, so both are random."""
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder) / "random.pth"
        torch.save(checkpoint_of(StereoAnyVideo()), weights)
        matcher = StereoMatcher("paper", weights=weights, **settings)
    views = np.random.default_rng(0).integers(0, 256, (2, frames, *size[::-1], 3), np.uint8)
    start = time.perf_counter()
    pairs = zip(*views, strict=True)
    results = map(matcher.process, *views) if live else matcher.process_clip(pairs)
    count = sum(1 for _ in results)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    click.echo(f"{seconds:.1f} s, {seconds / count:.2f} s a frame, peak {peak:.0f} MiB")


if __name__ == "__main__":
    main()
