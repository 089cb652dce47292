"""The stream model on rendered scenes that training never saw: python benchmarks/rendered.py."""

from collections import defaultdict
from collections.abc import Iterator

import click
import numpy as np

from sav_ros import StereoMatcher
from sav_ros.images import Array
from sav_ros.training.scenes.hazards import HAZARDS
from sav_ros.training.scenes.scene import Scene
from sav_ros.training.scenes.sensor import Sensor

SIZE, NEAREST, RANGE = (512, 384), 70, 80


def clip(
    seed: int, frames: int, place: str, hazard: str = ""
) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Two views, the true disparity, and where the hazard is, from a rig that drives on."""
    rng = np.random.default_rng([2027, seed])
    scene, sensor = Scene(rng, SIZE, NEAREST, place=place, hazard=hazard), Sensor(rng, SIZE)
    scene.set_moving(3, 5, 0.015)
    for _ in range(frames):
        images, disparities, _ = scene.shoot()
        scene.advance()
        left, right = (sensor.read(i, sensor.expose(i, images[i], disparities[i])) for i in (0, 1))
        yield left, right, disparities[0], scene.stakes > 2


@click.command(context_settings={"show_default": True})
@click.option("--preset", default="balanced")
@click.option("--weights", default="")
@click.option("--scenes", default=20, help="Of each kind.")
def main(preset: str, weights: str, scenes: int) -> None:
    """Shares of pixels, in %. Wrong is over 2 px off; on a hazard, over 3."""
    matcher = StereoMatcher(preset=preset, weights=weights, max_disparity=RANGE)
    rows: dict[str, list[float]] = defaultdict(list)
    for seed in range(scenes):
        for place in "room", "clutter", "street", "backdrop":
            frames = list(clip(seed, 5, place))
            true = frames[-1][2]
            for name, shown in ("first frame", frames[-1:]), ("fifth frame", frames):
                *_, result = matcher.process_clip(frame[:2] for frame in shown)
                wrong = np.abs(result.disparity - true) > 2
                rows[f"{place}, {name}: wrong"].append(wrong[true < RANGE].mean())
                rows[f"{place}, {name}: valid"].append(result.valid.mean())
                rows[f"{place}, {name}: valid and wrong"].append((wrong & result.valid).mean())
        for hazard in HAZARDS:
            frames = list(clip(seed, 3, "room", hazard))
            *_, result = matcher.process_clip(frame[:2] for frame in frames)
            _, _, true, on = frames[-1]
            if on.any():
                wrong = np.abs(result.disparity - true) > 3
                rows[f"{hazard}: valid and wrong"].append((wrong & result.valid)[on].mean())
    for name, shares in rows.items():
        click.echo(f"{name:40}{100 * np.mean(shares):6.1f}")


if __name__ == "__main__":
    main()
