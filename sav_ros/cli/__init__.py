"""The `sav` command. Each module here defines the subcommand of its own name as `command`.

Those modules import NumPy, OpenCV and the rest inside their functions, to keep `--help` quick.
"""

import signal
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from sav_ros.errors import SavError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # As for Ctrl-C, so that files are closed whole and child processes end.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except (SavError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"show_default": True})
def main() -> None:
    """Stereo depth, and measurements made with it."""


for _module in iter_modules(__path__):
    if not _module.name.startswith("_"):
        main.add_command(import_module(f"{__name__}.{_module.name}").command, _module.name)
