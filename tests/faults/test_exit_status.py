"""A scheduler retries on 1 and alerts on 2, so each failure must get the right one, in one line."""

import os
import signal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference
from processes import NBSPARK, run, running, wait_for
from webhdfs import Handler, serving

ROWS = reference.corpus(300)


def write_rows(file, copies=1):
    pq.write_table(pa.table(list(zip(*ROWS * copies, strict=True)), ["label", "text"]), file)


@pytest.mark.slow
@pytest.mark.parametrize("good_reads", [0, 4])
def test_a_passing_read_error_is_not_called_damage(call_on_spark, tmp_path, monkeypatch, good_reads):
    """The store fails at once, or only after the driver has looked at the file."""
    serve_file, reads = Handler.open, []

    def time_out(handler, path, body):
        reads.append(path)
        if len(reads) <= good_reads:
            return serve_file(handler, path, body)
        return 403, handler.failure("java.io.IOException", "the store timed out")

    write_rows(tmp_path / "rows.parquet")
    monkeypatch.setattr(Handler, "open", time_out)
    with serving(tmp_path) as url:
        message = call_on_spark("rank", f"{url}/rows.parquet", status=1)
    assert "the store timed out" in message
    assert "damaged" not in message


def test_json_nested_without_end_is_bad_input(tmp_path):
    (tmp_path / "deep.json").write_text("[" * 5000 + "]" * 5000)
    done = run("train", tmp_path / "deep.json", "--model", tmp_path / "model")
    assert done.returncode == 2, done.stderr
    assert done.stderr.count("\n") == 1


@pytest.mark.parametrize("engine_flags", [[], pytest.param(["--master", "local[2]"], marks=pytest.mark.slow)])
def test_ctrl_c_prints_one_line_and_leaves_nothing(java, tmp_path, engine_flags):
    write_rows(tmp_path / "rows.parquet", copies=500)
    command = [*NBSPARK, "train", tmp_path / "rows.parquet", "--model", tmp_path / "model", *engine_flags]
    heed_ctrl_c = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 (a background shell ignores it)
    with running(command, tmp_path / "log", preexec_fn=heed_ctrl_c) as process:
        wait_for(lambda: any(tmp_path.glob("model/data/*/lease.json")), step=0.002)
        os.killpg(process.pid, signal.SIGINT)  # a terminal signals the whole group
        assert process.wait(120) == 130
    assert (tmp_path / "log").read_text() == "Error: Interrupted.\n"
    assert not (tmp_path / "model").exists()
