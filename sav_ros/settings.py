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


def group(kind: type[S]) -> S:
    """Declare a field that holds another `Settings` class. Its settings keep their own names."""
    return field(default_factory=kind, metadata={"group": kind})


@dataclass(frozen=True)
class Settings:
    """Base of the settings classes: every field is checked against its rule."""

    def __post_init__(self) -> None:
        for item in fields(self):
            if rule := item.metadata.get("rule"):
                checked = rule.checked(item.name, getattr(self, item.name))
                object.__setattr__(self, item.name, checked)

    @classmethod
    def rules(cls) -> Iterator[tuple[str, Rule]]:
        """Each setting's name and rule, once, those of its groups included."""
        found: dict[str, Rule] = {}
        for item in fields(cls):
            kind = item.metadata.get("group")
            found.update(kind.rules() if kind else {item.name: item.metadata["rule"]})
        return iter(found.items())

    def values(self) -> dict[str, Any]:
        """Each setting's value by name, those of its groups included."""
        found: dict[str, Any] = {}
        for name, value in vars(self).items():
            found.update(value.values() if isinstance(value, Settings) else {name: value})
        return found

    def part(self, kind: type[S]) -> S:
        """Those of these settings that another class has."""
        return kind.picked_from(self.values())

    @classmethod
    def picked_from(cls: type[S], values: Mapping[str, Any]) -> S:
        """Build from those of `values` that this class has."""
        given = {}
        for item in fields(cls):
            if kind := item.metadata.get("group"):
                given[item.name] = kind.picked_from(values)
            elif item.name in values:
                given[item.name] = values[item.name]
        return cls(**given)

    @classmethod
    def named(cls: type[S], values: Mapping[str, Any]) -> S:
        """Build from `values`, all of which must be settings of this class."""
        if unknown := values.keys() - dict(cls.rules()):
            raise SettingsError(f"there is no setting named {', '.join(sorted(unknown))}")
        return cls.picked_from(values)
