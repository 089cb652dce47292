"""`sav calibrate`."""

import re
from collections.abc import Iterator
from math import ceil
from pathlib import Path
from typing import Any

import click

from sav_ros.cli._options import EXISTING, NEW_FOLDER, OVERWRITE, options_of
from sav_ros.recordings.files import Output
from sav_ros.recordings.settings import RecordingSettings

_NOT_NEEDED = "images", "calibration", "right_calibration", "units", "lens", "baseline"


def _shape(_context: click.Context, _option: click.Parameter, text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d{1,4})\s*[xX\u00d7,*]\s*(\d{1,4})\s*", text)):
        raise click.BadParameter(f"{text!r} is not the inner corners across and down, such as 9x6")
    return int(match[1]), int(match[2])


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=EXISTING)
@click.option(
    "--board",
    required=True,
    callback=_shape,
    metavar="9x6",
    help="The inner corners, where four squares meet, across and down.",
)
@click.option("--square", type=float, required=True, help="A square's side in metres.")
@click.option(
    "--output",
    "-o",
    type=NEW_FOLDER,
    required=True,
    help="Folder for left.yaml, right.yaml and report.html.",
)
@click.option(
    "--lens",
    type=click.Choice(["pinhole", "rational", "fisheye"], False),
    help="The lens model. Without it, the plainest that fits.",
)
@click.option(
    "--max-pairs",
    type=click.IntRange(5),
    default=300,
    help="Look at no more pairs than this, evenly spread.",
)
@OVERWRITE
@options_of(RecordingSettings, *_NOT_NEEDED, "left_info", "right_info")
def command(
    inputs: tuple[Path, ...],
    board: tuple[int, int],
    square: float,
    output: Path,
    lens: str | None,
    max_pairs: int,
    overwrite: bool,
    **values: Any,
) -> None:
    """Calibrate two cameras from a recording of a chessboard or a ChArUco board.

    INPUTS is a bag, a folder of left and right pictures, a side-by-side video, or a left and a
    right video or folder.
    """
    from tqdm import tqdm

    from sav_ros.calibration import calibrate
    from sav_ros.calibration.fitting import SwappedError
    from sav_ros.calibration.report import report_page
    from sav_ros.geometry.calibration_formats.ros import camera_yaml
    from sav_ros.images import Array
    from sav_ros.recordings.opening import open_recording

    settings = RecordingSettings.picked_from(values | {"images": "raw"})
    *cameras, report = targets = [output / n for n in ("left.yaml", "right.yaml", "report.html")]
    names: list[str] = []

    def pairs() -> Iterator[tuple[Array, Array]]:
        every = ceil(recording.expected / max_pairs) or 1
        samples, total = recording.decoded(every), ceil(recording.expected / every)
        for sample in tqdm(samples, total=total, unit="pair", disable=None, leave=False):
            if sample.capture.raw is False:
                recording.note(
                    "these topics look rectified, so the calibration is for them and not for the "
                    "raw cameras: do not give it to the driver"
                )
            names.append(sample.name or f"pair {sample.index}")
            yield sample.capture.left, sample.capture.right

    with (
        Output(*targets, inputs=inputs, overwrite=overwrite, ours=targets.__contains__) as files,
        open_recording(list(inputs), settings) as recording,
    ):
        try:
            result = calibrate(pairs(), board, square, lens=lens)
        except SwappedError as error:
            if not settings.side_by_side:
                raise
            other = "side_by_side" if settings.crossed else "side_by_side_crossed"
            raise SwappedError(f"{error}, with --layout {other}") from error
        finally:  # They may say why there were too few views.
            for note in recording.notes:
                click.echo(f"Note: {note}", err=True)
        for path, info in zip(cameras, result.rig.camera_infos(), strict=True):
            files.write(path, camera_yaml(info, path.stem).encode())
        title = " and ".join(path.resolve().name for path in inputs)
        page = report_page(result, title, names, recording.notes)
        files.write(report, page.encode(errors="replace"))
    click.echo(
        f"Used {len(result.used)} of {len(names)} pairs: {result.lens} lenses, "
        f"{1000 * result.rig.baseline:.1f} mm apart, with an error of {result.error:.2f} px.\n"
        f"On left-out views, lengths are within {result.left_out.length_error:.2%} and rows within "
        f"{result.left_out.row_error:.2f} px at the median."
    )
    for line in result.advice:
        click.echo(f"- {line}")
    click.echo(f"Wrote {cameras[0]}, {cameras[1]} and {report}.")
