"""What `sav match` and `sav measure` share: their options, input and output."""

import sys
from collections.abc import Callable, Sequence
from io import StringIO
from pathlib import Path
from typing import Any

import click

from sav_ros.cli._options import EXISTING, NEW_FILE, OVERWRITE, options_of
from sav_ros.errors import InputError
from sav_ros.matching.point_settings import PointSettings
from sav_ros.pipeline.settings import CalibrationSettings
from sav_ros.recordings.files import Output, files_named
from sav_ros.recordings.settings import RecordingSettings

_SHARED = (
    click.argument("inputs", nargs=-1, required=True, type=EXISTING),
    click.option("--output", "-o", type=NEW_FILE, help="A .csv or .json file; else it prints."),
    click.option("--picture", type=NEW_FILE, help="Also draw the result, such as marked.png."),
    OVERWRITE,
    click.option("--depth-range", type=(float, float), help="The nearest and farthest Z, metres."),
    click.option("--disparity-range", type=(float, float), help="Or that of fx * baseline / Z."),
    click.option("--from-right", is_flag=True, help="The pixels are those of the right image."),
    options_of(CalibrationSettings),
    options_of(PointSettings),
)


def shared_options(command: Callable[..., None]) -> Any:
    """Decorate a command with them."""
    for option in reversed(_SHARED):
        command = option(command)
    return command


class Request:
    """One call's shared options. Making it refuses outputs that would replace anything."""

    def __init__(self, values: dict[str, Any], *read: Path | None) -> None:
        self.output, self.picture = values["output"], values["picture"]
        self._inputs, self._settings = values["inputs"], RecordingSettings.picked_from(values)
        self.rules = vars(PointSettings.picked_from(values))
        self.search = {name: values[name] for name in ("depth_range", "disparity_range")}
        self.search |= self.rules | {"source": "right" if values["from_right"] else "left"}
        if self.output and self.output.suffix.lower() not in (".csv", ".json"):
            raise InputError(f"{self.output} must end in .csv or .json")
        inputs = *self._inputs, *read, *files_named(self._settings)
        self._files = Output(
            self.output, self.picture, inputs=inputs, overwrite=values["overwrite"]
        )

    def __enter__(self) -> "Request":
        self._files.__enter__()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._files.__exit__(*failure)

    def recording(self) -> Any:
        """The inputs, opened."""
        from sav_ros.recordings.opening import open_recording

        return open_recording(list(self._inputs), self._settings)

    def pair(self) -> Any:
        """The inputs' only pair, as a `HeldPair`."""
        from sav_ros.pipeline.capture import Calibrator
        from sav_ros.pipeline.held_pair import HeldPair

        with self.recording() as recording:
            if recording.length > 1:
                raise InputError(f"{recording.name} holds {recording.length} pairs; give one")
            return HeldPair(next(recording.decoded()).capture, Calibrator(self._settings))

    def write(self, fill: Callable[[StringIO, bool], None]) -> None:
        """Save or print what `fill` writes. It is told whether JSON is wanted."""
        text = StringIO()
        fill(text, bool(self.output) and self.output.suffix.lower() == ".json")
        if self.output:
            self._files.write(self.output, text.getvalue().encode())
        else:
            sys.stdout.write(text.getvalue())

    def draw(self, pair: Any, found: Any, captions: Sequence[str]) -> None:
        """Save the picture, if one was asked for."""
        from sav_ros.annotations.pictures import annotated
        from sav_ros.images import write_image

        if self.picture:
            write_image(self._files.draft(self.picture), annotated(pair.images, found, captions))


def given_table(typed: Sequence[Sequence[float]], file: Path | None, columns: list[str]) -> Any:
    """A `PointTable` from the command line or from a file."""
    import numpy as np

    from sav_ros.annotations.tables import PointTable, read_points

    if bool(typed) == bool(file):
        raise click.UsageError("Give the pixels either on the command line or in a file.")
    if file:
        return read_points(file, columns)
    return PointTable([str(n + 1) for n in range(len(typed))], np.array(typed))
