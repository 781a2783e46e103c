"""What may be replaced."""

import os

import pytest

from nbspark.errors import InputError
from nbspark.files.locations import locate
from nbspark.outputs.guards import check_target

JOB = "adc000e2-c005-43ee-9ab7-24ce197fd8ea"
PART = f"part-00000-{JOB}-c000.snappy.parquet"


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


@pytest.mark.parametrize(
    ("output", "overwrite", "message"),
    [
        ("old.csv", False, "--overwrite"),
        ("in/a.csv", True, "overlaps"),
        ("link/a.csv", True, "overlaps"),
        ("second-name.csv", True, "overlaps"),
        ("in", True, "overlaps"),
        (".", True, "overlaps"),
        ("model/scores", True, "overlaps"),
        ("papers", True, "folder of other files"),
        ("old.csv/out", True, "not a writable folder"),
        ("pipe", True, "a pipe or a device"),
        ("other/data/000001-c4a18ccde96a/counts", True, "part of a model"),
        ("other/versions/000001.json", True, "part of a model"),
        ("delta/day=1", True, "lies in the table"),
        (f"delta/day=1/{PART}", True, "lies in the table"),
    ],
)
def test_refused(tmp_path, output, overwrite, message):
    make(tmp_path, "in/a.csv", "papers/thesis.doc", "old.csv", f"other/data/000001-c4a18ccde96a/counts/{PART}")
    make(tmp_path, "delta/_delta_log/0.json", f"delta/day=1/{PART}")
    (tmp_path / "link").symlink_to(tmp_path / "in")
    os.link(tmp_path / "in/a.csv", tmp_path / "second-name.csv")
    os.mkfifo(tmp_path / "pipe")
    reads = [locate(tmp_path / "in/a.csv"), locate(tmp_path / "model")]
    with pytest.raises(InputError, match=message):
        check_target(locate(tmp_path / output), reads, overwrite, "--output")
    assert check_target(locate(tmp_path / "model-scores"), reads, False, "--output") == locate(
        tmp_path / "model-scores"
    )


@pytest.mark.parametrize(
    ("names", "is_output"),
    [
        ([], True),
        ([PART, f".{PART}.crc", "_SUCCESS", "._SUCCESS.crc", ".DS_Store"], True),
        ([f"part-00001-{JOB}.jsonl.zst"], True),
        ([f"part-00000-tid-123-{JOB}-45-1-c000.csv", "_started_123", "_committed_123"], True),
        (["part-00000", "part-r-00001.gz", "_SUCCESS"], True),
        (["part-00000.csv"], False),
        (["part-00000-notes.docx", "_SUCCESS"], False),
        ([f"{PART}/mine.txt"], False),
        ([f"day=1/{PART}", "_SUCCESS"], False),
        ([PART, "_spark_metadata/0"], False),
    ],
)
def test_a_folder_is_replaced_only_if_it_is_known_to_be_an_output(tmp_path, names, is_output):
    make(tmp_path, *names)
    if is_output:
        assert check_target(locate(tmp_path), [], True, "--output") == locate(tmp_path)
    with pytest.raises(InputError, match="is a folder"):
        check_target(locate(tmp_path), [], True, "--output", is_file=is_output)


def test_a_link_leads_to_the_file_that_is_replaced(tmp_path):
    make(tmp_path, "real.csv")
    (tmp_path / "latest.csv").symlink_to("real.csv")
    assert check_target(locate(tmp_path / "latest.csv"), [], True, "--output") == locate(tmp_path / "real.csv")
