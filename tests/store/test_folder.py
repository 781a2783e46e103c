"""The model folder, with no Spark."""

import json
import os
import shutil
import sys
import threading
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from processes import ROOT, run

import nbspark
from nbspark.errors import ConflictError, InputError, ModelError
from nbspark.files.locations import LocalPath, locate
from nbspark.store.folder import Folder
from nbspark.store.pending import pending_version

FIXTURE = ROOT / "tests/fixtures/format-1/model"
TEXTS = ["w1 w2 café", "手机"]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "model")


@pytest.fixture
def model():
    return nbspark.load(FIXTURE)


def test_loading_and_scoring_import_no_pyspark():
    code = "import nbspark, sys; nbspark.load(sys.argv[1]).explain('w1'); print('pyspark' in sys.modules)"
    assert run("-c", code, FIXTURE, program=[sys.executable]).stdout == "False\n"


@pytest.mark.parametrize("harm", [Path.unlink, lambda file: os.truncate(file, file.stat().st_size // 2)])
def test_every_file_of_a_version_is_missed(model, tmp_path, harm):
    for _ in range(2):
        nbspark.load(FIXTURE).save(tmp_path / "whole")
    files = [*tmp_path.glob("whole/data/000002-*/**/*.parquet"), tmp_path / "whole/versions/000002.json"]
    assert len(files) >= 5
    for at, file in enumerate(files):
        copy = shutil.copytree(tmp_path / "whole", tmp_path / str(at))
        harm(copy / file.relative_to(tmp_path / "whole"))
        with pytest.raises(ModelError, match="damaged"):
            nbspark.load(copy)
        assert nbspark.load(copy, version=1).labels == model.labels


def test_a_flipped_bit_never_changes_a_score(model):
    packed, expected = model.to_bytes(), model.predict_proba(TEXTS)
    for at in np.random.default_rng(0).choice(len(packed), 200):
        try:
            loaded = nbspark.Model.from_bytes(packed[:at] + bytes([packed[at] ^ 4]) + packed[at + 1 :])
        except ModelError:
            continue
        assert np.array_equal(loaded.predict_proba(TEXTS), expected)


@pytest.mark.parametrize(
    ("change", "message"), [({"format": 99}, "Upgrade nbspark"), ({"label_type": "int"}, "damaged")]
)
def test_a_changed_manifest(folder, change, message):
    manifest = folder / "versions" / "000002.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | change))
    with pytest.raises(ModelError, match=message):
        nbspark.load(folder)


def test_missing_models_and_versions(folder, tmp_path):
    with pytest.raises(ModelError, match="no model at"):
        nbspark.load(tmp_path / "none")
    with pytest.raises(ModelError, match=r"no version 9\. It has: 1, 2"):
        nbspark.load(folder, version=9)
    with pytest.raises(ModelError, match="not an nbspark model"):
        nbspark.load(__file__)


def test_export(folder, tmp_path, model):
    nbspark.export(folder, tmp_path / "small")
    assert np.array_equal(nbspark.load(tmp_path / "small").predict_proba(TEXTS), model.predict_proba(TEXTS))
    with pytest.raises(InputError, match="--overwrite"):
        nbspark.export(folder, tmp_path / "small")
    with pytest.raises(InputError, match="overlaps"):
        nbspark.export(folder, folder / "versions" / "000002.json", overwrite=True)


def test_the_loser_of_a_race_fails_even_after_a_prune(folder):
    with pytest.raises(ConflictError), pending_version(Folder(locate(folder))) as slow:
        manifest = slow.folder.open()
        for _ in range(2):
            nbspark.load(FIXTURE).save(folder)
        nbspark.prune(folder, keep=1)
        slow.commit(manifest)
    assert [version["version"] for version in nbspark.inspect(folder)["versions"]] == [4]
    assert len(list(folder.glob("data/*"))) == 1


def test_a_run_whose_files_were_pruned_reports_the_lost_race(folder, model):
    with pytest.raises(ConflictError), pending_version(Folder(locate(folder))) as slow:
        manifest = slow.folder.open()
        model.save(folder)
        nbspark.prune(folder, keep=1)
        slow.folder.verify(manifest)


def test_prune_spares_a_write_in_progress_and_what_it_builds_on(folder):
    with pending_version(Folder(locate(folder)), base=1) as pending:
        old = nbspark.load(folder, version=1)
        assert nbspark.prune(folder, keep=1)["kept"] == [1, 2]
        pending.commit(pending.folder.open(1))
    assert nbspark.prune(folder, keep=1)["deleted"] == [1, 2]
    assert nbspark.load(folder).terms == old.terms


def test_a_rollback_that_begins_during_a_prune_keeps_its_files(folder, monkeypatch):
    first, delete, rollback = nbspark.load(folder, version=1), LocalPath.delete, []

    def begin_rollback_first(file):
        if file.name == "000001.json":
            pending = stack.enter_context(pending_version(Folder(locate(folder)), base=1))
            rollback.append(partial(pending.commit, pending.folder.open(1)))
        delete(file)

    with ExitStack() as stack:
        monkeypatch.setattr(LocalPath, "delete", begin_rollback_first)
        assert nbspark.prune(folder, keep=1)["deleted"] == [1]
        rollback[0]()
    nbspark.prune(folder, keep=1)
    assert nbspark.load(folder).terms == first.terms


def test_prune_waits_for_a_run_on_another_machine(folder):
    lease = folder / "data" / "000003-0123456789ab" / "lease.json"
    lease.parent.mkdir()
    lease.write_text('{"machine": "elsewhere", "pid": 1}')
    assert nbspark.prune(folder, keep=5)["leftovers"] == 0
    os.utime(lease, (0, 0))
    assert nbspark.prune(folder, keep=5)["leftovers"] == 1 and not lease.parent.exists()


def test_a_reader_sees_a_whole_model_during_writes_and_prunes(folder):
    models, done, failures = [nbspark.load(FIXTURE, version=version) for version in (1, 2)], threading.Event(), []

    def write():
        try:
            for at in range(40):
                nbspark.load(FIXTURE, version=1 + at % 2).save(folder)
                nbspark.prune(folder, keep=1)
        except Exception as error:
            failures.append(error)
        done.set()

    threading.Thread(target=write).start()
    while not done.is_set():
        assert nbspark.load(folder).terms in (models[0].terms, models[1].terms)
    assert not failures
