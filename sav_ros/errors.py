"""The errors that bad input raises. Each message names the cause and the value."""

from collections.abc import Iterator
from contextlib import contextmanager


class SavError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(SavError):
    """An image, message, point or file cannot be used."""


class CalibrationError(SavError):
    """A calibration is missing, unreadable or implausible."""


class SettingsError(SavError):
    """A setting is unknown, out of range, or needs something that is not installed."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into advice on which of the package's extras to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SettingsError(
            f"{purpose} needs {error.name}: in the sav_ros checkout, run pip install '.[{extra}]'"
        ) from error
