"""The options that commands share, those derived from settings classes, and notes."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from sav_ros.settings import Settings

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)
OVERWRITE = click.option("--overwrite", is_flag=True, help="Replace earlier results.")


def options_of(settings: type[Settings], *left_out: str) -> Callable[[Any], Any]:
    """Decorate a command with one option for each setting, passed under the setting's name."""

    def decorate(command: Any) -> Any:
        for name, rule in reversed(list(settings.rules())):
            if name in left_out:
                continue
            flag, kind = name.replace("_", "-").lower(), type(rule.default)
            command = click.option(
                f"--{flag}/--no-{flag}" if kind is bool else f"--{flag}",
                name,
                type=click.Choice(rule.choices, False) if rule.choices and kind is str else kind,
                default=rule.default,
                help=rule.description,
            )(command)
        return command

    return decorate


def print_notes(notes: list[str]) -> None:
    """What the user should know beside the results. A terminal that has hung up is no error."""
    with suppress(OSError):
        for note in notes:
            click.echo(f"Note: {note}", err=True)
