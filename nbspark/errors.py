"""The failures that nbspark explains, each with the exit status of the command, and the parts of their messages."""

from collections.abc import Iterable
from importlib import import_module
from itertools import islice
from typing import Any


class NbsparkError(Exception):
    """A failure whose one-line message gives the cause and the remedy, so that no traceback is needed."""

    exit_status = 1


class InputError(NbsparkError, ValueError):
    """The user's mistake or bad input."""

    exit_status = 2


class ModelError(InputError):
    """A model that is missing, damaged or of a newer format."""


class TooLargeError(InputError):
    """The terms in use would not fit in the memory of the driver and the workers."""


class EmptyInputError(InputError):
    """An input that does not exist, or that holds no rows."""


class ConflictError(NbsparkError):
    """Another run committed to the model first."""


class QualityError(NbsparkError):
    """A quality gate was missed. `figures` holds what was measured."""

    exit_status = 3

    def __init__(self, message: str, figures: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.figures = figures or {}


def listed(values: Iterable[object], limit: int = 20) -> str:
    """Values for a message, cut short where there are many."""
    first = [str(value) for value in islice(values, limit + 1)]
    return ", ".join(first[:limit]) + (", ..." if len(first) > limit else "")


def quantity(number: float, noun: str, plural: str | None = None) -> str:
    """A number with its noun, for a message: "1 row", "2,000 rows"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def printable(name: str) -> str:
    """A name from the user's files, for a message: it cannot break the line or drive the terminal."""
    return name if name.isprintable() else repr(name)


def shown(text: str, limit: int = 160) -> str:
    """Text from a file, for a message: short, on one line, and with control characters escaped."""
    text = text.rstrip("\r\n")
    return repr(text[:limit]) + ("..." if len(text) > limit else "")


def require(module: str, extra: str) -> Any:
    """Import a library that only one of nbspark's extras installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, which is not installed. In nbspark's folder, run: pip install '.[{extra}]'"
        ) from None
