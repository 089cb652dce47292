"""`sav export`."""

from pathlib import Path

import click

from sav_ros.cli._options import EXISTING, NEW_FOLDER, OVERWRITE
from sav_ros.errors import needs_extra
from sav_ros.recordings.files import Output


@click.command()
@click.argument("run", type=EXISTING, required=False)
@click.option("--output", "-o", type=NEW_FOLDER, default=".", help="Folder for the files.")
@OVERWRITE
def command(run: Path | None, output: Path, overwrite: bool) -> None:
    """Write the weights of RUN, a folder of `sav train`, as stream.npz or paper.pth.

    Without RUN, write stereo_match.onnx: the epipolar matcher, with VIAME's inputs and outputs.
    """
    if run is None:
        with needs_extra("onnx", "the epipolar graph"):
            from sav_ros.matching.points.graph import export_epipolar
        with Output(path := output / "stereo_match.onnx", overwrite=overwrite) as files:
            export_epipolar(files.draft(path))
    else:
        with needs_extra("train", "exporting weights"):
            from sav_ros.training.run import export
        output.mkdir(parents=True, exist_ok=True)
        path = export(run, output, overwrite)
    click.echo(f"Wrote {path}.")
