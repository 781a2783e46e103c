"""fastText scripts, on every core that it can use: python -m benchmarks.peers.fast_text FUNCTION ARGUMENT..."""

import json
import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import fasttext

CORES = len(os.sched_getaffinity(0))
SETTINGS: dict[str, dict[str, Any]] = {
    "defaults": {},
    "accurate": {"epoch": 25, "lr": 0.5, "wordNgrams": 2},
    "several-labels": {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "loss": "ova"},
}
BATCH = 4096
_model: Any = None  # loaded once, and shared with the forked workers


def train(lines: str, model: str, settings: str) -> None:
    began = time.perf_counter()
    trained = fasttext.train_supervised(lines, thread=CORES, verbose=0, **SETTINGS[settings])
    print(json.dumps({"learning_seconds": time.perf_counter() - began}))
    trained.save_model(model)


def test(lines: str, model: str) -> None:
    print(json.dumps({"accuracy": fasttext.load_model(model).test(lines)[1]}))


def test_several_labels(lines: str, model: str) -> None:
    from benchmarks.peers.scoring import label_figures

    loaded = fasttext.load_model(model)
    texts = Path(lines).read_bytes().decode().split("\n")[:-1]  # fastText passes over the labels in them
    truth = [[word for word in text.split() if word.startswith("__label__")] for text in texts]
    best = [labels[0] for labels in loaded.predict(texts)[0]]
    print(json.dumps(label_figures(truth, best, loaded.predict(texts, k=-1, threshold=0.5)[0])))


def predict(source: str, model: str, output: str) -> None:
    """Each Parquet file's rows, with a prediction and its probability."""
    _on_each_file(_predict_file, source, model, output)


def keep_good(source: str, model: str, output: str) -> None:
    """The records of each .jsonl.zst file whose page.text is good with a probability of 0.7 or more."""
    _on_each_file(_filter_file, source, model, output)


def _on_each_file(work: Callable[[Path, Path], None], source: str, model: str, output: str) -> None:
    global _model
    _model = fasttext.load_model(model)
    Path(output).mkdir()
    with multiprocessing.get_context("fork").Pool(CORES) as pool:
        pool.starmap(work, [(file, Path(output, file.name)) for file in sorted(Path(source).glob("part-*"))], 1)


def _predict_file(source: Path, target: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from benchmarks.peers.preparing import one_line

    table = pq.ParquetFile(source).read()
    labels, probabilities = _model.predict([one_line(text) for text in table["text"].to_pylist()])
    table = table.append_column("prediction", pa.array([own[0].removeprefix("__label__") for own in labels]))
    pq.write_table(table.append_column("probability", pa.array([own[0] for own in probabilities])), target)


def _filter_file(source: Path, target: Path) -> None:
    import io

    import orjson
    import zstandard

    from benchmarks.peers.preparing import one_line

    with io.BufferedReader(zstandard.open(source), 2**20) as reader, zstandard.open(target, "wb") as writer:
        while lines := list(islice(reader, BATCH)):
            labels, _ = _model.predict([one_line(orjson.loads(line)["page"]["text"]) for line in lines], threshold=0.7)
            writer.write(b"".join(line for line, own in zip(lines, labels, strict=True) if "__label__good" in own))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
