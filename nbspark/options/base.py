"""Options declared once, as dataclass fields. Flags, config keys, keywords and Params all derive from them."""

import dataclasses
import math
import os
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, Self

from nbspark.errors import InputError, listed

_ACCEPTED: dict[type, tuple[type, str]] = {
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    bool: (bool, "true or false"),
    str: (str, "text"),
    object: (object, "anything"),
}


@dataclasses.dataclass(frozen=True)
class Option:
    """What one option accepts. Its group checks and converts an option of kind `object` by itself."""

    kind: type
    help: str
    choices: Sequence[str] = ()
    minimum: float = -math.inf
    maximum: float = math.inf
    repeats: bool = False
    metavar: str | None = None

    def checked(self, name: str, value: Any) -> Any:
        if self.repeats:
            return tuple(self._one(name, item) for item in (value if isinstance(value, list | tuple) else [value]))
        return self._one(name, value)

    def _one(self, name: str, value: Any) -> Any:
        if self.kind is str and type(value) is int:  # a column number or a batch ID, typed without quotes
            value = str(value)
        if self.kind is str and isinstance(value, os.PathLike):
            value = os.fspath(value)
        accepted, wanted = _ACCEPTED[self.kind]
        numeric = self.kind in (int, float)
        if not isinstance(value, accepted) or (numeric and isinstance(value, bool)):
            raise InputError(f"{flag(name)} must be {wanted}, not {value!r}.")
        if self.choices and value not in self.choices:
            raise InputError(f"{flag(name)} must be one of {listed(self.choices)}, not {value!r}.")
        if numeric and not (self.minimum <= value <= self.maximum and abs(value) != math.inf):  # type: ignore[operator,arg-type]
            raise InputError(f"{flag(name)} must be {self._bounds}, not {value!r}.")
        return self.kind(value) if numeric else value

    @property
    def _bounds(self) -> str:
        if self.maximum == math.inf:
            return f"{self.minimum:g} or more"
        return f"from {self.minimum:g} to {self.maximum:g}"


TEXTS = Option(str, "", repeats=True)  # checks one text or several, and gives a tuple


def option(default: Any, kind: type, help: str, **rules: Any) -> Any:
    return dataclasses.field(default=default, metadata={"option": Option(kind, help, **rules)})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclasses.dataclass(frozen=True)
class Options:
    """A group of options, checked when it is made. None leaves an option open."""

    def __post_init__(self) -> None:
        for name, (declared, default) in self.declared().items():
            value = getattr(self, name)
            object.__setattr__(self, name, default if value is None else declared.checked(name, value))

    @classmethod
    def declared(cls) -> dict[str, tuple[Option, Any]]:
        """Each option with its default."""
        fields = (field for field in dataclasses.fields(cls) if field.metadata)  # the others are stored, but no flags
        return {field.name: (field.metadata["option"], field.default) for field in fields}

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> Self:
        """This group's share of `given`."""
        return cls(**{name: given[name] for name in cls.declared() if name in given})


def refuse_unknown(given: Mapping[str, Any], *groups: type[Options], also: Sequence[str] = ()) -> None:
    known = [*(name for group in groups for name in group.declared()), *also]
    for name in given:
        if name not in known:
            close = get_close_matches(name, known, n=1)
            hint = f"Did you mean '{close[0]}'?" if close else f"The options are: {listed(sorted(known), 60)}."
            raise InputError(f"Unknown option '{name}'. {hint}")
