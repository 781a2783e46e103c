"""A lease is a file that tells `prune` which process is writing a run's folder, and which version it builds on."""

import json
import os
import socket
from dataclasses import asdict, dataclass

import psutil

from nbspark.files.locations import Location


@dataclass(frozen=True)
class Lease:
    machine: str = ""
    pid: int = 0
    base: int | None = None  # the version that the run builds on, where that is not the current one

    @classmethod
    def of_this_process(cls, base: int | None = None) -> Lease:
        # Containers may share a host name but not their process numbers, so the first process's start is part of it.
        started = psutil.Process(min(psutil.pids())).create_time()
        return cls(f"{socket.gethostname()} {started:.0f}", os.getpid(), base)

    @classmethod
    def read(cls, file: Location) -> Lease:
        """An empty lease if the run has committed, or is only now writing it."""
        try:
            stored = json.loads(file.read())
        except FileNotFoundError, ValueError:
            return cls()
        return cls(stored.get("machine", ""), stored.get("pid", 0), stored.get("base"))

    def write(self, file: Location) -> None:
        file.write(json.dumps(asdict(self)).encode())

    def is_running(self) -> bool:
        """Only meaningful on the lease's own machine."""
        try:
            return psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False
