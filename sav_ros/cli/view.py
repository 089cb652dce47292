"""`sav view`."""

import os
import webbrowser
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from threading import Thread
from typing import Any

import click

from sav_ros.cli._options import EXISTING, NEW_FILE, options_of, print_notes
from sav_ros.cli._points import PARTS
from sav_ros.errors import InputError
from sav_ros.matching.point_settings import PointSettings
from sav_ros.recordings.files import claimed
from sav_ros.recordings.settings import OfflineSettings


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=EXISTING)
@click.option(
    "--segments", "--output", "-o", type=NEW_FILE,
    help="The table to open and save to.  [default: NAME.segments.csv, beside the recording]",
)  # fmt: skip
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="0 takes a free one.")
@click.option("--browser/--no-browser", default=True, help="Open the page, if there is a screen.")
@click.option("--depth-range", type=(float, float), help="The nearest and farthest Z of a click.")
@options_of(PointSettings)
@options_of(OfflineSettings, *PARTS)
def command(inputs: tuple[Path, ...], segments: Path | None, port: int, **values: Any) -> None:
    """Look at a recording and its depth in a browser, and measure lengths by clicking.

    INPUTS is any recording that `sav run` reads. Every change is saved at once; Ctrl-C ends it.
    """
    from sav_ros.recordings.opening import open_recording
    from sav_ros.viewer.frames import Frames
    from sav_ros.viewer.server import serve
    from sav_ros.viewer.table import SegmentTable
    from sav_ros.viewer.workbench import Workbench

    first = Path(os.path.normpath(inputs[0].absolute()))
    path = segments or first.parent / f"{first.name}.segments.csv"
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path} must end in .csv")
    settings = OfflineSettings.picked_from(values)
    options = vars(PointSettings.picked_from(values)) | {"depth_range": values["depth_range"]}

    def announce(address: str) -> None:
        click.echo(f"Open {address}\nSegments are saved to {path}. Ctrl-C ends it.")
        # Without a screen, Python would start a text browser in this terminal.
        if values["browser"] and {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
            Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    with ExitStack() as stack:
        try:
            stack.enter_context(claimed(path))
        except OSError as error:
            raise InputError(f"cannot save to {path}: {error.strerror}; set --segments") from error
        table = SegmentTable(path)
        recording = stack.enter_context(open_recording(list(inputs), settings))
        frames = stack.enter_context(closing(Frames(recording, settings)))
        try:
            bench = Workbench(frames, table, **options)
        finally:
            print_notes(recording.notes)
        with suppress(KeyboardInterrupt):
            serve(bench, port, announce)
