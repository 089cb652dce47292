"""Figures for docs/objects.md: python benchmarks/objects.py --help"""

import sys
import timeit
from functools import partial
from pathlib import Path

import click
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from object_scenes import KINDS, MARKINGS, errors, frame_of, marked, room


@click.command()
@click.option("--rooms", default=120, help="How many to render, with five things in each.")
def main(rooms: int) -> None:
    """Render rooms, match them with the default model, and locate what stands in them."""
    rows: dict[str, list[np.ndarray]] = {marking: [] for marking in MARKINGS}
    kinds, bearings = [], []
    for seed in range(1000, 1000 + rooms):
        frame = frame_of(scene := room(seed))
        kinds += scene.kinds
        bearings += list(np.degrees(np.arctan2(abs(scene.centres[:, 0]), scene.centres[:, 2])))
        for marking in MARKINGS:
            rows[marking] += list(errors(frame.locate(**marked(scene, marking, seed)), scene))

    click.echo(f"{'%':28}accepted  range 2%  width 10%  height 10%  3 sigma")
    groups = {marking: np.array(found) for marking, found in rows.items()}
    groups |= {f"slack, {kind}": groups["slack"][np.array(kinds) == kind] for kind in KINDS}
    groups["slack, within 18 degrees"] = groups["slack"][np.array(bearings) < 18]
    for name, found in groups.items():
        accepted = np.isfinite(found[:, 0])
        shares = accepted.mean(), *(np.abs(found[accepted]) < (0.02, 0.1, 0.1, 3)).mean(axis=0)
        click.echo(f"{name:26}" + "".join(f"{100 * share:10.1f}" for share in shares))

    for name, asked in (
        ("boxes", {"boxes": np.tile(marked(scene, "slack")["boxes"], (4, 1))}),
        ("masks", {"masks": np.tile(scene.masks, (4, 1, 1))}),
        ("boxes of half the picture", {"boxes": np.tile([160, 0, 480, 479], (20, 1))}),
    ):
        seconds = np.median(timeit.repeat(partial(frame.locate, **asked), number=1, repeat=100))
        click.echo(f"20 {name}: {1000 * seconds:.2f} ms")


if __name__ == "__main__":
    main()
