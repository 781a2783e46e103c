"""`nbspark-submit` takes spark-submit's arguments, and mends three of its habits.

- It finds Java as the commands do.
- --properties-file adds to the site's spark-defaults.conf, where spark-submit would drop that.
- It exits as the job did. In cluster mode, spark-submit gives 1 for any failure on YARN, and 0 on Kubernetes.
  So there the job leaves its status in a file.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nbspark.cli import STATUS_FLAG, Outcome, finish, outcome_of
from nbspark.errors import InputError
from nbspark.files.locations import replace_file
from nbspark.spark.detection import read_properties, site_properties
from nbspark.spark.java import provide_java
from nbspark.spark.session import locate_without_session

STATUS_FOLDER = "spark.nbspark.statusFolder"
DEPLOY_MODE = "spark.submit.deployMode"
USAGE = "Usage: nbspark-submit [spark-submit's options] jobs/COMMAND.py [the command's arguments]"
_WITHOUT_VALUE = ("--verbose", "-v", "--supervise", "--load-spark-defaults")


@dataclass
class Submission:
    options: list[str]  # spark-submit's own, apart from those that are in `properties`
    properties: dict[str, str]
    script: str
    arguments: list[str]

    @classmethod
    def parse(cls, given: Sequence[str]) -> Submission:
        rest = list(given)
        options: list[str] = []
        from_file: dict[str, str] = {}
        from_flags: dict[str, str] = {}
        while rest and rest[0].startswith("-"):
            name, has_value, value = rest.pop(0).partition("=")
            if name in _WITHOUT_VALUE:
                options.append(name)
                continue
            if not has_value and rest:
                value = rest.pop(0)
            if name == "--properties-file":
                if not os.path.isfile(value):
                    raise InputError(f"--properties-file {value} does not exist. Check the path.")
                from_file |= read_properties(Path(value))
            elif name in ("--conf", "-c"):
                key, _, setting = value.partition("=")
                from_flags[key] = setting
            elif name == "--deploy-mode":
                from_flags[DEPLOY_MODE] = value
            else:
                options += [name, value]
        if not rest:
            raise InputError(USAGE)
        return cls(options, from_file | from_flags, rest[0], rest[1:])

    @property
    def deploy_mode(self) -> str:
        return (site_properties() | self.properties).get(DEPLOY_MODE, "client")

    def command(self, *first_arguments: str) -> list[str]:
        """The deploy mode is always stated, so that a default that we cannot see does not hide the job's status."""
        flags = [part for key, value in self.properties.items() for part in ("--conf", f"{key}={value}")]
        options = [*self.options, "--deploy-mode", self.deploy_mode, *flags]
        return [_find_spark_submit(), *options, self.script, *first_arguments, *self.arguments]

    def new_status_path(self) -> str:
        folder = (site_properties() | self.properties).get(STATUS_FOLDER)
        if not folder and "--model" in self.arguments[:-1]:
            model = self.arguments[self.arguments.index("--model") + 1]
            folder = f"{model.rstrip('/')}.status"
        if not folder:
            raise InputError(
                "In cluster mode the job returns its status through a file. "
                f"Set {STATUS_FOLDER} to a folder that both the driver and this machine can reach."
            )
        return f"{folder.rstrip('/')}/{uuid.uuid4().hex}.json"


def main() -> None:
    if sys.argv[1:] in (["--help"], ["-h"]):
        return print(f"{USAGE}\n\n{__doc__}")
    try:
        outcome = submit(Submission.parse(sys.argv[1:]))
    except (Exception, KeyboardInterrupt) as error:
        outcome = outcome_of(error)
    finish(outcome)


def submit(job: Submission) -> Outcome:
    provide_java()
    if job.deploy_mode != "cluster":
        return Outcome(_run(job.command()))
    path = job.new_status_path()
    status = _run(job.command(STATUS_FLAG, path))
    file = locate_without_session(path, job.properties)
    if not file.exists():
        return Outcome(1, f"The job did not start, or was killed. spark-submit gave {status}; see the driver's log.")
    outcome = Outcome(**json.loads(file.read()))
    file.delete()
    return outcome


def write_status(path: str, outcome: Outcome) -> None:
    """The job's side of the exchange."""
    replace_file(locate_without_session(path, {}), json.dumps(outcome._asdict()).encode())


def _run(command: list[str]) -> int:
    """Returns the status as a shell would give it."""
    # pip's spark-submit runs the first python3 on the PATH, which should be the one that has nbspark.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
    with subprocess.Popen(command, env=os.environ | {"PATH": path}) as process:
        previous = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        status = process.wait()
        signal.signal(signal.SIGTERM, previous)
    return status if status >= 0 else 128 - status


def _find_spark_submit() -> str:
    home = os.environ.get("SPARK_HOME")
    folders = [home and os.path.join(home, "bin"), os.environ.get("PATH"), os.path.dirname(sys.executable)]
    if found := shutil.which("spark-submit", path=os.pathsep.join(filter(None, folders))):
        return found
    raise InputError(
        "spark-submit is not on the PATH. Set SPARK_HOME, or in nbspark's folder run: pip install '.[spark]'"
    )
