"""`sav match`."""

from pathlib import Path
from typing import Any

import click

from sav_ros.cli._options import FILE
from sav_ros.cli._points import given_marks, requested, shared_options


@click.command()
@click.option("--point", "-p", type=(float, float), multiple=True, help="X Y. Repeat it for each.")
@click.option("--points", type=FILE, help="A CSV of x, y; and frame or image, right_x, right_y.")
@shared_options
def command(point: tuple[tuple[float, float], ...], points: Path | None, **values: Any) -> None:
    """Find pixels of the left image in the right one, and place them in space, in metres.

    INPUTS is a left and a right picture, or any recording that `sav run` reads.
    """
    from sav_ros.annotations.tables import POINT

    marks = given_marks(point, points, POINT)
    with requested(values, points) as request:
        request.measure("points", marks)
