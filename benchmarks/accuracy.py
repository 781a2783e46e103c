"""Test accuracy on real corpora, which are folders that hold train.parquet and test.parquet. No JVM is started."""

import math
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import nbspark as library
from benchmarks.bench import Bench, Table, nbspark
from benchmarks.peers.preparing import write_lines
from benchmarks.processes import Run, run

BATCHES = 20


def accuracy(bench: Bench) -> None:
    """Accuracy with no settings, and the time of the whole training process, beside a linear SVM and fastText."""
    columns = "nbspark, %", "SVM, %", "fastText, %", "`--no-refine`, %", "Calibration error"
    table = Table(bench, "Accuracy", "Corpus", *columns, "nbspark, s", "SVM, s", "fastText, s")
    rows = []
    for train, test in _splits(bench.data / "corpora"):
        ours = bench.train(train, "model")
        figures = _evaluate(bench, test)
        bench.train(train, "model", "--no-refine")
        plain = _evaluate(bench, test)
        svm = bench.peer("scikit_learn", "svm", train, bench.path("pickle"))
        svm_figures = _peers_figures(bench, "scikit_learn", "accuracy", test, bench.path("pickle"))
        fasttext, fasttext_figures = _fasttext(bench, train, test, "accurate", "test")
        percents = [100 * own.get("accuracy", math.nan) for own in (figures, svm_figures, fasttext_figures, plain)]
        rows.append([*percents, figures["calibration_error"], ours.seconds, svm.seconds, fasttext.seconds])
        table.add(train.parent.name, *rows[-1])
    table.add("mean", *np.mean(rows, axis=0).tolist())


def multilabel(bench: Bench) -> None:
    """Documents with several labels, beside one SVM for each label and fastText's one-against-all."""
    table = Table(bench, "Several labels", "Corpus", "Tool", "Precision at 1, %", "Micro F1, %", "Macro F1, %")
    for train, test in _splits(bench.data / "multilabel"):
        bench.train(train, "model")
        results = {
            "nbspark": _evaluate(bench, test),
            "SVM": _peers_figures(bench, "scikit_learn", "several_labels", train, test),
            "fastText": _fasttext(bench, train, test, "several-labels", "test_several_labels")[1],
        }
        for tool, figures in results.items():
            percents = (100 * figures.get(name, math.nan) for name in ("precision_at_1", "micro_f1", "macro_f1"))
            table.add(train.parent.name, tool, *percents)


def updates(bench: Bench) -> None:
    """Accuracy after training on one of twenty shuffled batches and updating with the others."""
    table = Table(bench, "Accuracy after updates", "Corpus", "One training, %", f"{BATCHES} batches, %")
    model = bench.path("model")
    for train, test in _splits(bench.data / "corpora"):
        documents = pq.read_table(train)
        first, *others = np.array_split(np.random.default_rng(0).permutation(len(documents)), BATCHES)
        bench.clear(model)
        library.train(documents.take(first), model)
        for rows in others:
            library.update(documents.take(rows), model, allow_new_labels=True)
        accuracies = (library.evaluate(own, test)["accuracy"] for own in (library.train(train), model))
        table.add(train.parent.name, *(100 * value for value in accuracies))


def _splits(folder: Path) -> list[tuple[Path, Path]]:
    return [(train, train.with_name("test.parquet")) for train in sorted(folder.glob("*/train.parquet"))]


def _evaluate(bench: Bench, test: Path) -> dict[str, float]:
    return run(nbspark("evaluate", test, "--model", bench.path("model"))).result


def _peers_figures(bench: Bench, script: str, *arguments: object) -> dict[str, float]:
    return run(["-m", f"benchmarks.peers.{script}", *arguments]).result if bench.peers else {}


def _fasttext(bench: Bench, train: Path, test: Path, settings: str, tester: str) -> tuple[Run, dict[str, float]]:
    """Its lines are made ahead, and shuffled, since fastText learns badly from a file that is sorted by label."""
    lines = write_lines([train], bench.path("train.txt"), careful=True)
    rows = lines.read_bytes().split(b"\n")[:-1]
    lines.write_bytes(b"".join(rows[at] + b"\n" for at in np.random.default_rng(0).permutation(len(rows))))
    trained = bench.peer("fast_text", "train", lines, bench.path("bin"), settings)
    test_lines = write_lines([test], bench.path("test.txt"), careful=True)
    return trained, _peers_figures(bench, "fast_text", tester, test_lines, bench.path("bin"))
