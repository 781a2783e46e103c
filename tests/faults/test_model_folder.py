"""A model's folder on storage that lacks a feature, or fails at a bad moment."""

import errno
import os
import shutil
from collections import Counter

import pytest
from processes import ROOT, run_json
from webhdfs import Handler, serving

import nbspark

FIXTURE = ROOT / "tests/fixtures/format-1/model"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "model")


def versions(folder):
    return [version["version"] for version in nbspark.inspect(folder)["versions"]]


def test_a_disk_with_no_hard_links_takes_a_model(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    nbspark.load(FIXTURE).save(tmp_path / "copy")
    assert nbspark.load(tmp_path / "copy").terms == nbspark.load(FIXTURE).terms


def test_a_commit_that_lands_but_reports_failure_is_kept(folder, monkeypatch):
    failed = []

    def losing_the_reply(move):
        def moved(source, target):
            move(source, target)
            if str(target).endswith("000003.json"):
                failed.append(target)
                raise FileExistsError(errno.EEXIST, "File exists")  # what a repeated NFS request gets

        return moved

    for name in ("link", "replace"):
        monkeypatch.setattr(os, name, losing_the_reply(getattr(os, name)))
    first = nbspark.load(folder, version=1)
    first.save(folder)
    assert failed
    assert versions(folder) == [1, 2, 3]
    assert nbspark.load(folder).terms == first.terms


def test_prune_fails_when_it_cannot_delete(folder, monkeypatch):
    unlink = os.unlink

    def refuse_tables(path, **options):
        if os.path.basename(path).startswith("part-"):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        unlink(path, **options)

    nbspark.load(folder, version=1).save(folder)
    monkeypatch.setattr(os, "unlink", refuse_tables)
    with pytest.raises(PermissionError):
        nbspark.prune(folder, keep=1)


def test_prune_lists_the_versions_no_more_often_when_there_are_many(folder, monkeypatch):
    model, listdir, listings = nbspark.load(folder), os.listdir, Counter()
    for _ in range(40):
        model.save(folder)
    monkeypatch.setattr(os, "listdir", lambda path: listings.update([os.path.basename(path)]) or listdir(path))
    assert len(nbspark.prune(folder, keep=1)["deleted"]) == 41
    assert 0 < listings["versions"] < 10


@pytest.mark.slow
def test_a_reader_on_hadoop_moves_on_when_its_version_is_pruned(spark, folder, monkeypatch):
    first, serve_file = nbspark.load(folder, version=1), Handler.open

    def prune_first(handler, path, body):
        if path.name == "weights.parquet" and versions(folder) == [1, 2]:
            first.save(folder)
            nbspark.prune(folder, keep=1)
        return serve_file(handler, path, body)

    monkeypatch.setattr(Handler, "open", prune_first)
    with serving(folder.parent) as url:
        assert nbspark.load(f"{url}/model", spark=spark).summary["version"] == 3


@pytest.mark.slow
def test_a_path_with_no_scheme_is_on_the_default_file_system(java, folder, tmp_path):
    with serving(folder.parent) as url:
        setting = f"<property><name>fs.defaultFS</name><value>{url}</value></property>"
        (tmp_path / "core-site.xml").write_text(f"<configuration>{setting}</configuration>")
        environment = os.environ | {"HADOOP_CONF_DIR": str(tmp_path)}
        assert run_json("prune", "--model", "/model", "--keep", 1, env=environment)["deleted"] == [1]
    assert versions(folder) == [2]
