"""How a JVM that nbspark starts talks to its Python workers.

Over TCP, Linux can drop the JVM's packets while a worker is busy, and the two can then wait for each other for good.
Unix domain sockets lose nothing. Spark has them from 4.1, and earlier versions ignore these properties.
"""

import atexit
import shutil
import socket
import tempfile
from collections.abc import Container
from pathlib import Path

ENABLED = "spark.python.unix.domain.socket.enabled"
FOLDER = "spark.python.unix.domain.socket.dir"
NAME_LENGTH = 45  # a little longer than the names that Spark gives its sockets


def socket_properties(given: Container[str]) -> dict[str, str]:
    """Nothing where such sockets cannot work, or where the `given` properties have a say in them."""
    if ENABLED in given or FOLDER in given or not hasattr(socket, "AF_UNIX"):
        return {}
    folder = tempfile.mkdtemp(prefix="nb")  # only this user may enter it, for these sockets ask no password
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    try:
        with socket.socket(socket.AF_UNIX) as trial:
            trial.bind(str(Path(folder, "s" * NAME_LENGTH)))
    except OSError:  # a socket's path may have only about 100 bytes, and some disks hold no sockets
        return {}
    return {ENABLED: "true", FOLDER: folder}
