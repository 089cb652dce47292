"""`sav measure`."""

from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

import click

from sav_ros.cli._options import FILE
from sav_ros.cli._points import Request, given_table, shared_options
from sav_ros.recordings.settings import RecordingSettings


@click.command()
@click.option("--segment", "-s", type=(float,) * 4, multiple=True, help="X1 Y1 X2 Y2. Repeat it.")
@click.option("--segments", type=FILE, help="A CSV of x1, y1, x2, y2.")
@click.option("--tracks", type=FILE, help="A VIAME CSV with head and tail keypoints.")
@click.option(
    "--frame-offset", default=0, help=dict(RecordingSettings.rules())["frame_offset"].description
)
@shared_options
def command(segment: Any, segments: Path | None, tracks: Path | None, **values: Any) -> None:
    """Measure the true length of segments of the left image, in metres.

    INPUTS is a left and a right picture or, with --tracks, two videos or folders of frames.
    """
    with Request(values, segments, tracks) as request:
        if not tracks:
            _segments(request, given_table(segment, segments, ["x1", "y1", "x2", "y2"]))
        elif segment or segments or request.picture:
            raise click.UsageError("--tracks does not go with --segment, --segments or --picture.")
        else:
            _tracks(request, tracks)


def _segments(request: Request, table: Any) -> None:
    from sav_ros.annotations.results import length_columns, write_columns
    from sav_ros.matching.measurement import Measurements

    pair, ends = request.pair(), table.values[:, :4].reshape(-1, 2)
    if table.values.shape[1] == 8:
        others = table.values[:, 4:].reshape(-1, 2)
        measured = Measurements.between(pair.triangulate(ends, others, False, **request.rules))
    else:
        measured = pair.measure(ends, False, **request.search)
    request.write(partial(write_columns, "segments", length_columns(table.labels, measured)))
    lengths = (f"{each:.4g} m" if each == each else "refused" for each in measured.lengths)
    captions = [f"{a}: {b}" for a, b in zip(table.labels, lengths, strict=True)]
    request.draw(pair, measured.ends, captions)


def _tracks(request: Request, path: Path) -> None:
    from sav_ros.annotations.results import track_columns, write_columns
    from sav_ros.annotations.track_lengths import measure_tracks
    from sav_ros.annotations.viame import Tracks

    tracks = Tracks.read(path)
    with request.recording() as recording:
        measure_tracks(recording, tracks, **request.search)
    columns = track_columns(tracks)

    def fill(text: StringIO, as_json: bool) -> None:
        write_columns("tracks", columns, text, True) if as_json else tracks.write(text)

    request.write(fill)
    for note in recording.notes:
        click.echo(f"Note: {note}", err=True)
    for track, length, count in zip(*columns.values(), strict=True):
        found = f"median {length:.4f} m over {count} frames" if count else "not measured"
        click.echo(f"track {track}: {found}", err=True)
