"""Limits on a result's figures, for users' CI."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Any

from sav_ros.errors import SettingsError


@dataclass(frozen=True)
class Threshold:
    """A bound on one figure of the first method."""

    figure: str
    bound: float
    is_floor: bool

    @classmethod
    def parse(cls, text: str, is_floor: bool, figures: Collection[str]) -> "Threshold":
        """From FIGURE=NUMBER."""
        figure, _, number = (part.strip() for part in text.lower().partition("="))
        try:
            if figure in figures and isfinite(float(number)):
                return cls(figure, float(number), is_floor)
        except ValueError:
            pass
        raise SettingsError(f"{text!r} must be FIGURE=NUMBER; the figures: {', '.join(figures)}")

    def miss(self, result: Mapping[str, Any]) -> str:
        """How the result falls short; empty if it does not. A missing figure falls short.

        So does any but density if half the frames have no depth: an empty map is very steady.
        """
        method, figures = next(iter(result["methods"].items()))
        value, subject = figures[self.figure], f"{result['input']}: {self.figure} of {method}"
        empty, frames = figures.get("frames_without_depth", 0), figures.get("frames", 0)
        if empty and 2 * empty >= frames and self.figure != "density":
            return f"{subject} means nothing: {empty} of {frames} frames gave no depth"
        if value is None:
            return f"{subject} could not be measured"
        if value < self.bound if self.is_floor else value > self.bound:
            return (
                f"{subject} is {value:.4g}, {'under' if self.is_floor else 'over'} {self.bound:g}"
            )
        return ""
