"""The `sav` command. Each module here defines the subcommand of its own name as `command`.

Those modules import NumPy, OpenCV and the rest inside their functions, to keep `--help` quick.
"""

import signal
from functools import partial
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from sav_ros.allocator import keep_freed_memory
from sav_ros.errors import SavError


def _interrupt(number: int, _: object) -> None:
    # A closing terminal sends SIGHUP twice, and the second must not cut the cleaning up short.
    signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # As for Ctrl-C, so that files are closed whole and child processes end.
        for number in signal.SIGTERM, signal.SIGHUP:
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, _interrupt)
                ctx.call_on_close(partial(signal.signal, number, signal.SIG_DFL))
        try:
            return super().invoke(ctx)
        except (SavError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"show_default": True})
@click.version_option(package_name="sav_ros", prog_name="sav")
def main() -> None:
    """Stereo depth, and measurements made with it."""
    keep_freed_memory()


for _module in iter_modules(__path__):
    if not _module.name.startswith("_"):
        main.add_command(import_module(f"{__name__}.{_module.name}").command, _module.name)
