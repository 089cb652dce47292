"""`sav train`."""

from pathlib import Path
from typing import Any

import click

from sav_ros.cli._options import NEW_FOLDER, options_of
from sav_ros.errors import needs_extra
from sav_ros.training.settings import TrainingSettings


@click.command()
@click.argument("folder", type=NEW_FOLDER)
@options_of(TrainingSettings)
def command(folder: Path, **values: Any) -> None:
    """Train a network into FOLDER, or resume the run that is there.

    To use several processes: torchrun --nproc-per-node N -m sav_ros train FOLDER
    """
    settings = TrainingSettings(**values)
    with needs_extra("train", "training"):
        from sav_ros.training.run import run

    run(settings, folder)
