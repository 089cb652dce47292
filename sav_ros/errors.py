"""The errors that bad input raises. Each message names the cause and the value."""


class SavError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(SavError):
    """An image, message, point or file cannot be used."""


class CalibrationError(SavError):
    """A calibration is missing, unreadable or implausible."""


class SettingsError(SavError):
    """A setting is unknown, out of range, or needs something that is not installed."""
