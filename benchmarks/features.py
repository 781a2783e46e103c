"""Each feature through each interface that users call, and how its time grows."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import corpus
from benchmarks.bench import Bench, Table, nbspark
from benchmarks.processes import ROOT

SMALL_SHARE = 1 / 1000
CALL = """import json, sys, nbspark
name, inputs, options = json.loads(sys.argv[1])
getattr(nbspark, name)(*inputs, **options)"""
SUBMIT = "from nbspark.cli.submit import main; main()"


class Work(NamedTuple):
    name: str  # of the command
    inputs: list[Path]
    options: dict[str, Any]  # by their names in Python

    @property
    def arguments(self) -> list[object]:
        flags = [(f"--{name.replace('_', '-')}", value) for name, value in self.options.items()]
        return [*self.inputs, *(part for flag in flags for part in flag)]


def as_command(work: Work) -> list[object]:
    return nbspark(work.name, *work.arguments)


def as_function(work: Work) -> list[object]:
    """The inputs stand once more at the end, so that they are read ahead as the command's are."""
    takes_model_first = work.name in ("evaluate", "predict")
    inputs = [] if takes_model_first else work.inputs
    options = {"docs": work.inputs, **work.options} if takes_model_first else work.options
    return ["-c", CALL, json.dumps([work.name, inputs, options], default=str), *work.inputs]


def as_job(work: Work) -> list[object]:
    job = ROOT / "jobs" / f"{work.name}.py"
    return ["-c", SUBMIT, "--properties-file", ROOT / "conf" / "spark.conf", job, *work.arguments, "--json"]


INTERFACES = {"command": as_command, "Python": as_function, "spark-submit": as_job}


def features(bench: Bench) -> None:
    """Each feature as a command, a Python call and a Spark job, on a thousandth of the usual size and on all of it."""
    times = {
        f"{name}, {bench.megabytes * share:g} MB": _time_features(bench, share, interface)
        for share in (SMALL_SHARE, 1)
        for name, interface in INTERFACES.items()
    }
    _show(bench, "Seconds through each interface", times)


def growth(bench: Bench) -> None:
    """Each feature as a command, at ten times the usual size. Compare it with the suite features."""
    _show(bench, "Seconds as a command", {f"{bench.megabytes * 10:g} MB": _time_features(bench, 10, as_command)})


def _show(bench: Bench, title: str, times: dict[str, dict[str, float]]) -> None:
    table = Table(bench, title, "Feature", *times)
    for feature in next(iter(times.values())):
        table.add(feature, *(column[feature] for column in times.values()))


def _time_features(bench: Bench, share: float, interface: Callable[[Work], list[object]]) -> dict[str, float]:
    source = bench.corpus(share=share)
    batch = bench.corpus(share=max(share / 100, SMALL_SHARE / 5), seed=1)
    tagged = corpus.converted(source, "tagged", corpus.write_tagged)
    model, other, changed, output, report = map(bench.path, ("model", "other", "changed", "output", "report.html"))

    def time(name: str, *inputs: Path, makes: Path | None = None, before: Any = None, **options: Any) -> float:
        return bench.time(interface(Work(name, list(inputs), options)), makes, before=before).seconds

    train = partial(time, "train", model=model, makes=model)
    on_a_copy = partial(time, model=changed, makes=changed, before=partial(shutil.copytree, model, changed))
    bench.train(batch, "other")
    return {
        "train, several labels and weights": train(tagged, weight_col="weight"),
        "train `--select chi2`": train(source, select="chi2"),
        "train": train(source, batch="first"),
        "evaluate `--report`": time("evaluate", source, model=model, report=report, makes=report),
        "predict": time("predict", source, model=model, output=f"{output}/", makes=output),
        "rank": time("rank", source),
        "audit": time("audit", source),
        "update with 1% more, and `--gate`": on_a_copy("update", batch, gate=batch, max_drop=1),
        "update `--forget`": on_a_copy("update", batch, forget="first"),
        "refit": on_a_copy("refit", alpha=0.5),
        "merge": time("merge", model, other, model=changed, makes=changed),
    }
