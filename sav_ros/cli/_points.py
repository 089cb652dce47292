"""What `sav match`, `sav measure` and `sav view` share: their options, input and output."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sav_ros.cli._options import EXISTING, NEW_FILE, NEW_FOLDER, OVERWRITE, options_of, print_notes
from sav_ros.errors import InputError
from sav_ros.matching.point_settings import PointSettings
from sav_ros.recordings.files import Output, files_named
from sav_ros.recordings.settings import RecordingSettings

if TYPE_CHECKING:
    from sav_ros.annotations.marks import Draw
    from sav_ros.annotations.tables import Mark
    from sav_ros.recordings.recording import Recording

PARTS = "start", "duration", "clips", "clip_seconds"
"""Settings that take a part of a recording. Frame numbers always count from its beginning."""
_MARKED = re.compile(r"marked_\d+\.jpg")
_OUR_RESULTS = re.compile(rb'label,accepted,|\{\n "format": 1,\n "(points|segments|tracks)"')
_SHARED = (
    click.argument("inputs", nargs=-1, required=True, type=EXISTING),
    click.option("--frame", type=click.IntRange(0), help="The one frame to work on, from 0."),
    click.option("--output", "-o", type=NEW_FILE, help="A .csv or .json file; else it prints."),
    click.option("--picture", type=NEW_FILE, help="Also draw the result, such as marked.png."),
    click.option("--pictures", type=NEW_FOLDER, help="Or draw every frame, into this folder."),
    OVERWRITE,
    click.option("--depth-range", type=(float, float), help="The nearest and farthest Z, metres."),
    click.option("--disparity-range", type=(float, float), help="Or that of fx * baseline / Z."),
    click.option("--from-right", is_flag=True, help="The pixels are those of the right image."),
    options_of(RecordingSettings, *PARTS),
    options_of(PointSettings),
)


def shared_options(command: Callable[..., None]) -> Any:
    """Decorate a command with them."""
    for option in reversed(_SHARED):
        command = option(command)
    return command


@dataclass
class Request:
    """One call of a command, with its recording open and its outputs claimed."""

    values: dict[str, Any]
    recording: "Recording"
    files: Output

    @property
    def options(self) -> dict[str, Any]:
        """Those of `match_points`."""
        ranges = {name: self.values[name] for name in ("depth_range", "disparity_range")}
        source = "right" if self.values["from_right"] else "left"
        return vars(PointSettings.picked_from(self.values)) | ranges | {"source": source}

    @property
    def as_json(self) -> bool:
        """Whether the results are wanted as JSON."""
        return bool(self.values["output"]) and self.values["output"].suffix.lower() == ".json"

    @property
    def draw(self) -> "Draw | None":
        """Saves a frame's picture, if any was asked for."""
        return self._draw if self.values["picture"] or self.values["pictures"] else None

    def measure(self, kind: str, marks: list["Mark"]) -> None:
        """Save or print the results of points or segments."""
        from sav_ros.annotations.frames import find_frames
        from sav_ros.annotations.marks import measure_marks
        from sav_ros.annotations.results import results_text, unused_columns

        if (frame := self.values["frame"]) is not None:
            marks = [
                m if m.image or m.frame is not None else replace(m, frame=frame) for m in marks
            ]
            addresses = [(mark.frame, mark.image) for mark in marks]
            found = find_frames(self.recording, addresses, self.options["source"])
            marks = [m for m, at in zip(marks, found, strict=True) if at == frame]
            if not marks:
                raise InputError(f"nothing is marked on a frame {frame} of {self.recording.name}")
        records = measure_marks(self.recording, marks, self.draw, **self.options)
        self.write(results_text(kind, records, self.as_json))
        if unused := unused_columns(marks[0]):
            print_notes([f"these columns were only copied: {', '.join(unused)}"])

    def write(self, text: str) -> None:
        """Save or print the results."""
        if self.values["output"]:
            self.files.write(self.values["output"], text.encode())
        else:
            click.echo(text.encode(), nl=False)

    def _draw(self, index: int, pair: Any, found: Any, captions: list[str]) -> None:
        from sav_ros.annotations.pictures import annotated
        from sav_ros.images import write_image

        picture = annotated(pair.images, found, captions)
        if single := self.values["picture"]:
            if self.files.draft(single).exists():
                raise InputError("--picture shows one frame; for more, use --pictures FOLDER")
            write_image(self.files.draft(single), picture)
        if folder := self.values["pictures"]:
            self.files.draft(folder).mkdir(exist_ok=True)
            write_image(self.files.draft(folder) / f"marked_{index:06d}.jpg", picture)


@contextmanager
def requested(values: dict[str, Any], *read: Path | None) -> Iterator[Request]:
    """From the shared options, and the other files that the command reads."""
    from sav_ros.recordings.opening import open_recording

    output, settings = values["output"], RecordingSettings.picked_from(values)
    if output and output.suffix.lower() not in (".csv", ".json"):
        raise InputError(f"{output} must end in .csv or .json")
    targets = output, values["picture"], values["pictures"]
    inputs = *values["inputs"], *read, *files_named(settings)
    with (
        Output(*targets, inputs=inputs, overwrite=values["overwrite"], ours=_is_ours) as files,
        open_recording(list(values["inputs"]), settings) as recording,
    ):
        try:
            yield Request(values, recording, files)
        finally:
            print_notes(recording.notes)


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_MARKED.fullmatch(path.name) or _OUR_RESULTS.match(file.read(100)))


def given_marks(
    typed: Sequence[Sequence[float]], file: Path | None, columns: Sequence[str]
) -> list["Mark"]:
    """From the command line or from a file."""
    from sav_ros.annotations.tables import Mark, read_marks

    if bool(typed) == bool(file):
        raise click.UsageError("Give the pixels either on the command line or in a file.")
    if file:
        return read_marks(file, columns)
    return [Mark.of(str(count), values) for count, values in enumerate(typed, 1)]
