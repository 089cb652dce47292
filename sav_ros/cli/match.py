"""`sav match`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from sav_ros.cli._options import FILE
from sav_ros.cli._points import Request, given_table, shared_options


@click.command()
@click.option("--point", "-p", type=(float, float), multiple=True, help="X Y. Repeat it for each.")
@click.option("--points", type=FILE, help="A CSV of x, y. With right_x, right_y, none is matched.")
@shared_options
def command(point: tuple[tuple[float, float], ...], points: Path | None, **values: Any) -> None:
    """Find pixels of the left image in the right one, and place them in space, in metres.

    INPUTS is a left and a right picture, or a folder that holds one pair and its calibration.
    """
    from sav_ros.annotations.results import match_columns, write_columns

    table = given_table(point, points, ["x", "y"])
    with Request(values, points) as request:
        pair, pixels = request.pair(), table.values
        if pixels.shape[1] == 4:
            found = pair.triangulate(pixels[:, :2], pixels[:, 2:], False, **request.rules)
        else:
            found = pair.match(pixels, False, **request.search)
        request.write(partial(write_columns, "points", match_columns(table.labels, found)))
        depths = (f"{z:.3f} m" if z == z else "refused" for z in found.xyz[:, 2])
        request.draw(pair, found, [f"{a}: {b}" for a, b in zip(table.labels, depths, strict=True)])
