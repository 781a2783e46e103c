"""A job's exit status, passed through a file.

In cluster mode spark-submit does not return the job's status: it gives 1 for any failure on YARN, and 0 on Kubernetes.
"""

import json

from nbspark.cli import Outcome, finish, outcome_of
from nbspark.files import locations
from nbspark.files.locations import Location, replace_file
from nbspark.spark.detection import means_spark


def write_status(path: str, outcome: Outcome) -> None:
    replace_file(_locate(path), json.dumps(outcome._asdict()).encode())


def exit_as_job_did(path: str) -> None:
    """Read and remove the file, and end with the job's own message and status."""
    try:
        file = _locate(path)
        outcome = Outcome(**json.loads(file.read()))
        file.delete()
    except FileNotFoundError:
        outcome = Outcome(1, f"The job left no status at {path}: it did not start, or was killed. See its log.")
    except Exception as error:
        outcome = outcome_of(error)
    finish(outcome)


def _locate(path: str) -> Location:
    if not means_spark({}, [path]):
        return locations.locate(path)
    from nbspark.spark.session import locate_without_session

    return locate_without_session(path)
