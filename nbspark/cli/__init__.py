"""The `nbspark` command's entry points, and its exit status."""

import atexit
import errno
import gc
import logging
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import NamedTuple

lazy import click

from nbspark.errors import NbsparkError
lazy from nbspark.cli.commands import nbspark
lazy from nbspark.cli.submit import write_status
lazy from nbspark.cli.terminal import plain
lazy from nbspark.spark.failures import DISK_FULL, root_cause

STATUS_FLAG = "--status-file"
INTERRUPTED = 128 + signal.SIGINT
BROKEN_PIPE = 141  # 128 + SIGPIPE, which Windows does not define
_USERS_MISTAKES = (PermissionError, NotADirectoryError, IsADirectoryError, FileExistsError)


class Outcome(NamedTuple):
    status: int
    message: str = ""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command. A failure prints one line, and raises SystemExit with its status."""
    finish(run_command(sys.argv[1:] if arguments is None else arguments))


def program() -> None:
    """`main`, for a process that does nothing else and so may be tuned for the command."""
    _own_the_process()
    main()


def job(command: str) -> None:
    """The body of each script in jobs/. In cluster mode, nbspark-submit puts STATUS_FLAG and a path first."""
    _own_the_process()
    arguments = sys.argv[1:]
    if arguments[:1] != [STATUS_FLAG] or len(arguments) < 2:
        return main([command, *arguments])
    outcome = run_command([command, *arguments[2:]])
    write_status(arguments[1], outcome)
    finish(outcome)


def run_command(arguments: Sequence[str]) -> Outcome:
    try:
        return _run_click(arguments)
    except (Exception, KeyboardInterrupt) as error:
        if "--verbose" in arguments:
            traceback.print_exc()
        return outcome_of(error)


def outcome_of(error: BaseException) -> Outcome:
    """Status 2 is for what the user must mend, and 1 for what may pass, so that a scheduler knows when to retry."""
    if isinstance(error, KeyboardInterrupt):
        return Outcome(INTERRUPTED, "Interrupted.")
    if isinstance(error, NbsparkError):
        return Outcome(error.exit_status, str(error))
    if isinstance(error, MemoryError):
        return Outcome(1, "Out of memory. Nothing was replaced; allow the process more, or run on Spark.")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Outcome(1, DISK_FULL)
    if isinstance(error, OSError):
        return Outcome(2 if isinstance(error, _USERS_MISTAKES) else 1, str(error))
    return Outcome(1, f"{root_cause(error)} (--verbose shows the details)")


def finish(outcome: Outcome) -> None:
    if outcome.message:
        print(f"Error: {plain(outcome.message)}", file=sys.stderr)
    if outcome.status:
        sys.exit(outcome.status)


def _run_click(arguments: Sequence[str]) -> Outcome:
    try:
        with nbspark.make_context("nbspark", list(arguments)) as context:
            nbspark.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as early:  # after --help or --version
        return Outcome(early.exit_code)
    except click.ClickException as error:
        error.show()
        return Outcome(error.exit_code)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Outcome(BROKEN_PIPE)
    return Outcome(0)


def _own_the_process() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that a stopped run cleans up
    logging.getLogger().addHandler(logging.NullHandler())  # or Py4J logs a traceback for each Ctrl-C
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads spin while numpy loads, and we run our own
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    atexit.register(gc.freeze)  # collecting numba's objects at exit takes a tenth of a second
