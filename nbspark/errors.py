"""The failures that nbspark explains, each with the exit status of the command."""

from collections.abc import Iterable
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


class ConflictError(NbsparkError):
    """Another run committed to the model first."""


class QualityError(NbsparkError):
    """A quality gate was missed. `figures` holds the evaluation."""

    exit_status = 3

    def __init__(self, message: str, figures: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.figures = figures or {}


def listed(values: Iterable[object], most: int = 20) -> str:
    """Values for a message, cut short where there are many."""
    shown = [str(value) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")
