"""`sav measure`."""

from pathlib import Path
from typing import Any

import click

from sav_ros.cli._options import FILE
from sav_ros.cli._points import given_marks, requested, shared_options


@click.command()
@click.option("--segment", "-s", type=(float,) * 4, multiple=True, help="X1 Y1 X2 Y2. Repeat it.")
@click.option("--segments", type=FILE, help="A CSV of x1, y1, x2, y2; and frame or image.")
@click.option("--tracks", type=FILE, help="A VIAME CSV with head and tail keypoints.")
@click.option(
    "--length-unit",
    type=click.Choice(["m", "cm", "mm", "in"], False),
    help="The unit of the lengths in --tracks, if it is not the calibration's.",
)
@shared_options
def command(segment: Any, segments: Path | None, tracks: Path | None, **values: Any) -> None:
    """Measure the true length of segments of the left image, in metres.

    INPUTS is a left and a right picture, or any recording that `sav run` reads.
    """
    from sav_ros.annotations.tables import SEGMENT

    if tracks and (segment or segments or values["frame"] is not None):
        raise click.UsageError("--tracks does not go with --segment, --segments or --frame.")
    if tracks:
        _tracks(tracks, values)
    elif values["length_unit"]:
        raise click.UsageError("--length-unit is for --tracks; other results are in metres.")
    else:
        marks = given_marks(segment, segments, SEGMENT)
        with requested(values, segments) as request:
            request.measure("segments", marks)


def _tracks(path: Path, values: dict[str, Any]) -> None:
    from sav_ros.annotations.results import results_text
    from sav_ros.annotations.track_lengths import measure_tracks
    from sav_ros.annotations.viame import Tracks

    tracks, unit = Tracks.read(path), values["length_unit"] or ""
    with requested(values, path) as request:
        records = measure_tracks(request.recording, tracks, unit, request.draw, **request.options)
        request.write(results_text("tracks", records, True) if request.as_json else tracks.text())
    for track, length, measured, kept in map(dict.values, records):
        found = f"median {length:.4f} m over {measured + kept} frames" if length > 0 else ""
        before = f", of which {kept} kept their length" * bool(kept)
        click.echo(f"track {track}: {found or 'not measured'}{before}", err=True)
