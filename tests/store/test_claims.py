"""The claim protocol under seeded schedules, on a store as weak as S3: a move is a copy that overwrites."""

import random
import shutil
import threading
from contextlib import suppress
from dataclasses import replace

import pytest
from processes import ROOT

from nbspark.errors import ConflictError
from nbspark.files.locations import LocalPath
from nbspark.store import claims
from nbspark.store.folder import Folder
from nbspark.store.pending import pending_version
from nbspark.store.pruning import prune

FIXTURE = ROOT / "tests/fixtures/format-1/model"


class Killed(BaseException):
    pass


class Schedule:
    """Lets one thread run at a time. At each use of the store it may switch to another, or kill this one."""

    def __init__(self, seed, kill_rate):
        self.draw = random.Random(seed)
        self.switch_rate = self.draw.choice([0.1, 0.3, 1.0])
        self.kill_rate = kill_rate
        self.turns = {}
        self.dead = set()
        self.manifests = set()  # every content that was ever put in versions/

    def step(self):
        name = threading.current_thread().name
        if name not in self.turns:
            return
        if name in self.dead or self.draw.random() < self.kill_rate:
            self.dead.add(name)
            raise Killed
        if self.draw.random() < self.switch_rate:
            self.pass_turn()
            self.turns[name].acquire()

    def pass_turn(self):
        if self.turns:
            self.turns[self.draw.choice(sorted(self.turns))].release()

    def run(self, work, names):
        def take_part(name):
            self.turns[name].acquire()
            try:
                with suppress(Killed):
                    work(name)
            finally:
                del self.turns[name]
                self.pass_turn()

        self.turns = {name: threading.Semaphore(0) for name in names}
        threads = [threading.Thread(target=take_part, args=[name], name=name) for name in names]
        for thread in threads:
            thread.start()
        self.pass_turn()
        for thread in threads:
            thread.join()


class WeakStore(LocalPath):
    def __init__(self, path, schedule):
        super().__init__(path)
        self.schedule = schedule

    def __truediv__(self, name):
        return WeakStore(self.path / name, self.schedule)

    def names(self):
        self.schedule.step()
        return super().names()

    def exists(self):
        self.schedule.step()
        return super().exists()

    def write(self, content):
        self.schedule.step()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(content)

    def rename(self, target):
        self.schedule.step()
        content = self.read()
        target.write(content)
        self.schedule.manifests.add(content)
        self.delete()

    def delete(self):
        self.schedule.step()
        super().delete()


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(claims, "MAX_PAUSE_SECONDS", 0)
    monkeypatch.setattr(LocalPath, "sync", lambda _: None)


def race(root, seed, kill_rate):
    """Three runs aim at the next version. Returns what each survivor was told, and the schedule."""
    schedule = Schedule(seed, kill_rate)
    folder = Folder(WeakStore(root, schedule))
    manifest = folder.open()
    contexts = {name: pending_version(folder) for name in "abc"}
    runs = {name: context.__enter__() for name, context in contexts.items()}
    has_won = {}

    def commit(name):
        try:
            runs[name].commit(replace(manifest, operation=name))
            has_won[name] = True
        except ConflictError:
            has_won[name] = False
        finally:
            contexts[name].__exit__(None, None, None)

    schedule.run(commit, "abc")
    return has_won, schedule


def test_exactly_one_of_three_runs_wins(tmp_path):
    root = shutil.copytree(FIXTURE, tmp_path / "model")
    folder = Folder(LocalPath(root))
    winners = set()
    for seed in range(120):
        has_won, schedule = race(root, seed, kill_rate=0)
        winner = folder.open().operation
        assert has_won == {name: name == winner for name in "abc"}, seed
        assert len(schedule.manifests) == 1, seed
        winners.add(winner)
        prune(folder, keep=1)
    assert winners == set("abc")
    assert folder.latest() == 122
    assert not list(root.glob("claims/*"))


def test_a_killed_run_blocks_nobody_and_makes_no_second_winner(tmp_path):
    finished_for_the_dead = 0
    for seed in range(120):
        root = shutil.copytree(FIXTURE, tmp_path / str(seed))
        folder = Folder(LocalPath(root))
        has_won, schedule = race(root, seed, kill_rate=0.04)
        assert len(schedule.manifests) <= 1, seed
        assert has_won == {name: name == folder.open().operation for name in has_won}, seed
        before = folder.latest()
        with pending_version(folder) as pending:
            finished_for_the_dead += pending.parent > before
            pending.commit(replace(folder.open(), operation="later"))
        assert folder.open().operation == "later"
    assert finished_for_the_dead > 0


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    """A folder in which a rollback to version 1 died between its vote and its commit."""
    folder = Folder(LocalPath(shutil.copytree(FIXTURE, tmp_path / "model")))

    def die(*_):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed), pending_version(folder, base=1) as pending:
        patch.setattr(LocalPath, "rename", die)
        pending.commit(folder.open(1))
    monkeypatch.setattr("nbspark.store.leases.Lease.is_running", lambda _: False)
    return folder, pending


def test_prune_spares_what_an_interrupted_claim_needs(interrupted):
    folder, _ = interrupted
    assert prune(folder, keep=1) == {"kept": [1, 2], "deleted": [], "leftovers": 0}
    with pending_version(folder) as pending:
        assert pending.parent == 3
    assert folder.open().weights == folder.open(1).weights


def test_deleting_an_interrupted_run_by_hand_blocks_nobody(interrupted):
    folder, dead = interrupted
    (folder.root / dead.path).delete()
    with pending_version(folder) as pending:
        assert pending.commit(folder.open()).version == 3
    assert folder.open().weights == folder.open(2).weights
