"""The `nbspark` command: arguments, printing and exit status."""

import errno
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from nbspark.cli.commands import nbspark
from nbspark.cli.terminal import plain
from nbspark.errors import NbsparkError

_USERS_MISTAKES = (PermissionError, NotADirectoryError, IsADirectoryError, FileExistsError)


def main(arguments: Sequence[str] | None = None) -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that a stopped run cleans up
    try:
        nbspark.main(arguments, prog_name="nbspark")
    except NbsparkError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        cause = "The disk is full. Nothing was replaced." if error.errno == errno.ENOSPC else str(error)
        _fail(cause, 2 if isinstance(error, _USERS_MISTAKES) else 1)
    except Exception as error:
        if "--verbose" in sys.argv:
            raise
        lines = [line.strip(": ") for line in str(error).splitlines() if line.strip()]
        cause = next((line for line in lines if not line.startswith("An error occurred while calling")), "")  # Py4J's
        _fail(f"{type(error).__name__}: {cause[:500]} (--verbose shows the details)", 1)


def job(command: str) -> None:
    """The body of each script in jobs/."""
    main([command, *sys.argv[1:]])


def _fail(message: str, status: int) -> NoReturn:
    print(f"Error: {plain(message)}", file=sys.stderr)
    sys.exit(status)
