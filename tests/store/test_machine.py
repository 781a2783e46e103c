"""The limits of a container, as the kernel's files give them."""

import os

import pytest

from nbspark.files import machine

MEGABYTE = 1 << 20
VERSION_2 = {"pod/memory.max": 300 * MEGABYTE, "pod/job/memory.max": "max", "pod/job/cpu.max": "250000 100000"}
VERSION_1 = {
    "memory/memory.limit_in_bytes": 300 * MEGABYTE,
    "cpu,cpuacct/cpu.cfs_quota_us": 250000,
    "cpu,cpuacct/cpu.cfs_period_us": 100000,
}


@pytest.fixture
def container(tmp_path, monkeypatch):
    def make(membership, files):
        for name, content in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    return make


@pytest.mark.parametrize(
    ("membership", "files"), [("0::/pod/job", VERSION_2), ("4:memory:/docker/a\n3:cpu,cpuacct:/docker/a", VERSION_1)]
)
def test_a_limit_on_any_group_above_binds(container, membership, files):
    container(membership, files)
    assert machine.cores() == 3
    assert machine.memory() == 300 * MEGABYTE


def test_with_no_limit_the_whole_machine_counts(container):
    unlimited = {"cpu.max": "max 100000", "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}
    container("0::/\n3:cpu:/", unlimited)
    assert machine.cores() == 64
    assert machine.memory() > 300 * MEGABYTE
