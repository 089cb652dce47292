"""`sav run`."""

from pathlib import Path
from typing import Any

import click

from sav_ros.cli._options import EXISTING, NEW_FOLDER, OVERWRITE, options_of, print_notes
from sav_ros.recordings.settings import OfflineSettings, ResultSettings


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=EXISTING)
@click.option("--output", "-o", type=NEW_FOLDER, required=True, help="Folder for the results.")
@OVERWRITE
@options_of(ResultSettings)
@options_of(OfflineSettings)
def command(inputs: tuple[Path, ...], output: Path, overwrite: bool, **values: Any) -> None:
    """Write the disparity of a recording, and optionally depth, clouds, a video or a bag.

    INPUTS is a bag, a folder with left/ and right/, a KITTI, EuRoC or Middlebury folder, a
    side-by-side video, or a left and a right picture, video or folder.
    """
    from sav_ros.recordings.depth_run import run_recording

    settings = OfflineSettings.picked_from(values), ResultSettings.picked_from(values)
    count = run_recording(list(inputs), output, *settings, overwrite, print_notes)
    click.echo(f"Wrote {count} frame{'s' * (count != 1)} to {output}.")
