"""Command options derived from settings classes."""

from collections.abc import Callable
from typing import Any

import click

from sav_ros.settings import Settings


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
