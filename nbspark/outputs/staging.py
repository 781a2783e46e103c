"""An output is made beside its target, under a hidden name, and swapped into place when it is complete."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from nbspark.errors import InputError
from nbspark.files.locations import Location, hidden_beside


@contextmanager
def staged(target: Location, overwrite: bool) -> Iterator[Location]:
    """Give the place to make the output in. If the block ends well, that becomes the target.

    The place lies in a new hidden folder, which the caller may use for other files and which is deleted at the end.
    """
    stage = hidden_beside(target, "stage")
    result = stage / "result"
    try:
        stage.make_folder()
        yield result
        if target.exists():
            if not overwrite:
                raise InputError(f"{target} appeared while this run was writing. Set --overwrite to replace it.")
            for file in [result, *(result / name for name in result.names())]:
                file.sync()  # or a power cut could lose both the old output and the new
        result.replace(target)
    finally:
        with suppress(OSError):  # Spark's other tasks may still be writing, and must not hide why the run failed
            stage.delete()
