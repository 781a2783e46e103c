"""docs/how-to/filter-a-corpus.md runs as written."""

import json
import re
import shlex

import pyarrow as pa
from processes import ROOT


def read_lines(paths):
    return [line for path in sorted(paths) for line in pa.input_stream(path).read().splitlines()]


def test_the_page_runs_and_shows_its_true_output(call, tmp_path, capsys):
    page = (ROOT / "docs/how-to/filter-a-corpus.md").read_text("utf-8")
    names, printed = {}, ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.S):
        if language == "python":
            exec(block, names)
            printed = capsys.readouterr().out
        elif language == "console":
            program, *arguments = shlex.split(block.replace("\\\n", ""))
            assert program == "nbspark"
            printed = call(*arguments)
        else:  # the figures move a little with the model's defaults
            assert re.sub(r"\d[\d,.]*", "0", printed).split() == re.sub(r"\d[\d,.]*", "0", block).split()

    kept, dropped = read_lines(tmp_path.glob("kept/part-*")), read_lines([tmp_path / "dropped.jsonl.zst"])
    originals = [line[: line.index(b',"prediction"')] + b"}" for line in kept + dropped]
    assert sorted(originals) == sorted(read_lines(tmp_path.glob("crawl/*")))
    assert len(list(tmp_path.glob("kept/part-*"))) == 4 and len(kept) > 1000
    assert sum(json.loads(line)["id"].startswith("good") for line in kept) > 0.85 * len(kept)
