"""The failures that nbspark explains, each with the exit status of the command."""

from collections.abc import Iterable
from itertools import islice


class NbsparkError(Exception):
    """A failure whose one-line message gives the cause and the remedy, so that no traceback is needed."""

    exit_status = 1


class InputError(NbsparkError, ValueError):
    """The user's mistake or bad input."""

    exit_status = 2


class ModelError(InputError):
    """A model that is missing, damaged or of a newer format."""


class ConflictError(NbsparkError):
    """Another run committed to the model first."""


class QualityError(NbsparkError):
    """A quality gate was missed."""

    exit_status = 3


def listed(values: Iterable[object], most: int = 20) -> str:
    """Values for a message, cut short where there are many."""
    shown = [str(value) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")
