"""A model's life, and races for its versions, on each kind of storage. .ci/real-storage supplies S3 and FAT."""

import os
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa
import pytest
import reference
from processes import ROOT
from webhdfs import serving

import nbspark
from nbspark.errors import ConflictError
from nbspark.files import locations
from nbspark.store import pending
from nbspark.store.folder import Folder

FIXTURE = ROOT / "tests/fixtures/format-1/model"
GIVEN = {"variant": "multinomial", "alpha": 1, "calibrate": False}
TEXTS = [text for _, text in reference.corpus(30, seed=999)]
HADOOP = [pytest.param(name, marks=pytest.mark.slow) for name in ("webhdfs", "s3")]


class Store(NamedTuple):
    url: str
    spark: Any = None

    @property
    def model(self):
        return f"{self.url}/model"

    @property
    def root(self):
        if self.spark is None:
            return locations.locate(self.url)
        from nbspark.spark.hadoop import locate

        return locate(self.url, self.spark)

    def documents(self, rows):
        if self.spark:
            return reference.frame(self.spark, rows).coalesce(1)
        return pa.table(list(zip(*rows, strict=True)), ["label", "text"])

    def holds(self, rows, model=None):
        found = nbspark.load(model or self.model, spark=self.spark).predict_proba(TEXTS)
        return found.tolist() == reference.local_model(rows).predict_proba(TEXTS).tolist()


def real(variable):
    if variable not in os.environ:
        pytest.skip("run .ci/real-storage")
    return f"{os.environ[variable]}/{uuid.uuid4().hex}"


@pytest.fixture(params=["disk", "fat", *HADOOP])
def store(request, tmp_path):
    if request.param == "disk":
        yield Store(str(tmp_path))
    elif request.param == "fat":
        yield Store(real("NBSPARK_TEST_FAT"))
    elif request.param == "s3":
        yield Store(real("NBSPARK_TEST_S3"), request.getfixturevalue("spark"))
    else:
        with serving(tmp_path) as url:
            yield Store(url, request.getfixturevalue("spark"))


def claim_together(monkeypatch):
    """Hold each writer until the other is about to claim too. The test fails if they never overlap."""
    claim_version = pending.claim_version
    both_ready = threading.Barrier(2, timeout=120)

    def wait_and_claim(*arguments):
        both_ready.wait()
        return claim_version(*arguments)

    monkeypatch.setattr(pending, "claim_version", wait_and_claim)


def test_files_behave_alike(store, request):
    colon = ":" if request.node.callspec.params["store"] in ("disk", "s3") else "-"  # FAT and HDFS forbid colons
    folder = store.root / f"ts=10{colon}00"
    file = folder / f"2026-03-01T10{colon}00 [a] 50%.csv"
    assert folder.names() == []
    with pytest.raises(FileNotFoundError):
        file.read()
    file.write(b"old")
    locations.replace_file(file, b"0123456789")
    assert [(entry.name, entry.size, entry.is_folder) for entry in folder.entries()] == [(file.name, 10, False)]
    assert file.names() == []
    assert file.parent == folder
    assert file.is_within(store.root)
    assert not folder.is_within(store.root / "ts=10")
    with file.open() as stream:
        stream.seek(-3, os.SEEK_END)
        assert stream.read() == b"789"
    folder.delete()
    folder.delete()
    assert not file.exists()


@pytest.mark.parametrize("store", ["disk", HADOOP[1]], indirect=True)
def test_inputs_with_colons_in_their_names(store):
    for name in ("2026-03-01T10:00:00.csv", "ts=10:00/part.csv"):
        (store.root / "in" / name).write(f"label,text\na,one {name}\nb,two {name}\n".encode())
    assert nbspark.train(f"{store.url}/in", spark=store.spark, **GIVEN).summary["documents"] == 4


def test_train_update_load_prune_and_export(store):
    first, second = reference.corpus(200, seed=0), reference.corpus(200, seed=1)
    nbspark.train(store.documents(first), model=store.model, batch="first", **GIVEN)
    assert store.holds(first)
    nbspark.update(store.documents(second), store.model)
    assert store.holds(first + second)
    assert nbspark.prune(store.model, keep=1, spark=store.spark)["deleted"] == [1]
    nbspark.update(model=store.model, forget="first", spark=store.spark)
    assert store.holds(second)
    nbspark.export(store.model, f"{store.url}/small", spark=store.spark)
    assert store.holds(second, f"{store.url}/small")


@pytest.mark.parametrize("races", [3, pytest.param(50, marks=pytest.mark.long)])
def test_commits_at_the_same_moment(store, races, monkeypatch):
    """Each writer adds a batch that is already counted, so that this is quick where counting needs Spark."""
    folder = Folder(store.root / "model")
    nbspark.load(FIXTURE, version=1).save(store.model, spark=store.spark)
    first = folder.open()
    claim_together(monkeypatch)

    def add(name):
        with suppress(ConflictError), pending.pending_version(folder) as run:
            old = folder.open()
            run.commit(replace(old, batches=[*old.batches, replace(first.batches[0], id=name)]))
            return name

    committed = [first.batches[0].id]
    for race in range(races):
        with ThreadPoolExecutor(2) as writers:
            (winner,) = filter(None, writers.map(add, [f"{race}a", f"{race}b"]))
        committed.append(winner)
        nbspark.prune(store.model, keep=1, spark=store.spark)
    assert [batch.id for batch in folder.open().batches] == committed


@pytest.mark.parametrize("races", [2, pytest.param(50, marks=pytest.mark.long)])
def test_races_have_one_winner_and_lose_no_batch(store, races, monkeypatch):
    rows = reference.corpus(100, seed=0)
    nbspark.train(store.documents(rows), model=store.model, **GIVEN)

    def add(batch):
        try:
            nbspark.update(store.documents(batch), store.model)
        except ConflictError:
            return False
        return True

    for race in range(races):
        batches = [reference.corpus(20, seed=1 + 2 * race + writer) for writer in (0, 1)]
        with monkeypatch.context() as patch, ThreadPoolExecutor(2) as writers:
            claim_together(patch)
            has_won = list(writers.map(add, batches))
        assert sorted(has_won) == [False, True]
        assert store.holds(rows + batches[has_won.index(True)])
        assert add(batches[has_won.index(False)])
        rows += batches[0] + batches[1]
        nbspark.prune(store.model, keep=1, spark=store.spark)
    assert store.holds(rows)
    assert len(nbspark.inspect(store.model, spark=store.spark)["batches"]) == 1 + 2 * races
