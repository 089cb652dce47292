"""Frozen, typed settings, from which ROS parameters and command options are derived."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from os import PathLike, fspath
from typing import Any, TypeVar

from sav_ros.errors import SettingsError

T = TypeVar("T")
S = TypeVar("S", bound="Settings")


@dataclass(frozen=True)
class Rule:
    """What a setting means and which values it takes. Its type is that of its default."""

    default: Any
    description: str
    bounds: tuple[float, float] | None
    choices: tuple[Any, ...]

    @property
    def allowed(self) -> str:
        """The choices or the bounds in words; empty if there are none."""
        if self.choices:
            return f"one of {', '.join(map(repr, self.choices))}"
        return "from {} to {}".format(*self.bounds) if self.bounds else ""

    def checked(self, name: str, value: Any) -> Any:
        """Return `value` in the setting's own type, or raise `SettingsError`."""
        kind = type(self.default)
        if kind is str and (value is None or isinstance(value, PathLike)):
            value = fspath(value or "")
        accepted = {int: Integral, float: Real}.get(kind, kind)
        if not isinstance(value, accepted) or isinstance(value, bool) != (kind is bool):
            raise SettingsError(f"{name} is {value!r}; it must be of type {kind.__name__}")
        value = kind(value).lower() if kind is str and self.choices else kind(value)
        unlisted = self.choices and value not in self.choices
        if unlisted or (self.bounds and not self.bounds[0] <= value <= self.bounds[1]):
            raise SettingsError(f"{name} is {value!r}; it must be {self.allowed}")
        return value


def setting(
    default: T,
    description: str,
    bounds: tuple[float, float] | None = None,
    choices: tuple[T, ...] = (),
) -> T:
    """Declare one field of a `Settings` class."""
    return field(default=default, metadata={"rule": Rule(default, description, bounds, choices)})


@dataclass(frozen=True)
class Settings:
    """Base of the settings classes: every field is checked against its rule."""

    def __post_init__(self) -> None:
        for name, rule in self.rules():
            object.__setattr__(self, name, rule.checked(name, getattr(self, name)))

    @classmethod
    def rules(cls) -> Iterator[tuple[str, Rule]]:
        """Each setting's name and rule."""
        return ((item.name, item.metadata["rule"]) for item in fields(cls))

    def part(self, kind: type[S]) -> S:
        """The settings of one of this class's bases."""
        return kind.picked_from(vars(self))

    @classmethod
    def picked_from(cls: type[S], values: Mapping[str, Any]) -> S:
        """Build from those of `values` that this class has."""
        return cls(**{name: values[name] for name, _ in cls.rules() if name in values})
