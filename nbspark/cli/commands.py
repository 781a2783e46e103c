"""The commands. Each is a public function of nbspark, with its options as flags and its result printed."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click
lazy import pyarrow as pa

import nbspark as api
from nbspark.cli.flags import command
from nbspark.cli.run import Run
from nbspark.cli.show import common, evaluation, explanation, model, prediction, storage
from nbspark.errors import InputError
from nbspark.options.base import Options, option
from nbspark.options.evaluation import AuditSettings, EvaluateSettings, RankSettings, ReportSettings
from nbspark.options.inputs import InputSettings
from nbspark.options.model import ModelSettings
from nbspark.options.outputs import OutputSettings, PredictSettings
from nbspark.options.tokens import TokenSettings
from nbspark.options.versions import BatchSettings, GateSettings, LimitSettings, NewLabelSettings, UpdateSettings
lazy from nbspark.api import tables
lazy from nbspark.api.call import Call
lazy from nbspark.outputs.values import as_json


@dataclass(frozen=True)
class Target(Options):
    model: str | None = option(None, str, "The model's folder.", metavar="DIR")


@dataclass(frozen=True)
class Source(Options):
    model: str | None = option(None, str, "The model's folder, or an exported file.", metavar="DIR")
    version: int | None = option(None, int, "Use this version.  [default: the current one]", minimum=1, metavar="N")


@dataclass(frozen=True)
class GateInput(Options):
    gate: tuple[str, ...] = option(
        (),
        str,
        "Go live only if at most --max-drop worse than the live model on these documents.",
        repeats=True,
        metavar="INPUT",
    )


@dataclass(frozen=True)
class Validation(Options):
    validation: tuple[str, ...] = option(
        (), str, "Unseen documents to choose and calibrate on.", repeats=True, metavar="INPUT"
    )


@dataclass(frozen=True)
class Export(Options):
    output: str | None = option(None, str, "The file to write.", metavar="FILE")
    overwrite: bool = option(False, bool, "Replace the file if it exists.")


@dataclass(frozen=True)
class Keep(Options):
    keep: int | None = option(None, int, "How many of the newest versions to keep.", minimum=1, metavar="N")


NEW_VERSION = GateInput, GateSettings, LimitSettings, InputSettings  # what every command that makes a version takes


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(api.__version__)
def nbspark() -> None:
    """Naive Bayes text classification and feature selection, on a laptop or on Apache Spark.

    Local files run in this process. --master, --conf, --table, --where and remote paths run on Spark.

    Exit status: 0 done, 2 a mistake or bad input, 3 a quality gate missed, 1 anything else.
    """


@command(
    nbspark, Target, ModelSettings, TokenSettings, BatchSettings, ReportSettings, *NEW_VERSION, argument="INPUT..."
)
def train(run: Run) -> None:
    """Train a model, as the next version in its folder."""
    run.require("model")
    _make_version(run, "train", run.inputs)


@command(nbspark, Source, OutputSettings, PredictSettings, InputSettings, argument="INPUT...")
def predict(run: Run) -> None:
    """Write the input's rows with a prediction for each."""
    run.require("model")
    keywords = run.keywords()
    run.finish(api.predict(docs=run.inputs, **keywords), prediction.prediction)


@command(nbspark, Source, EvaluateSettings, InputSettings, argument="INPUT...")
def evaluate(run: Run) -> None:
    """Measure a model on labelled documents."""
    run.require("model")
    keywords = run.keywords()
    with run.showing_failed_figures(evaluation.evaluation):
        run.finish(api.evaluate(docs=run.inputs, **keywords), evaluation.evaluation)


@command(
    nbspark, RankSettings, Source, OutputSettings, TokenSettings, LimitSettings, InputSettings, argument="[INPUT...]"
)
def rank(run: Run) -> None:
    """List the terms that say most about the class, from an input or from --model."""
    _list_rows(run, "rank_terms", evaluation.ranking)


@command(nbspark, AuditSettings, OutputSettings, TokenSettings, InputSettings, argument="INPUT...")
def audit(run: Run) -> None:
    """List the rows that are most probably mislabelled, worst first."""
    _list_rows(run, "audit_rows", evaluation.audit)


@command(nbspark, Source, argument="TEXT")
def explain(run: Run) -> None:
    """Show why the model gives a text its label."""
    run.require("model")
    if not run.inputs:
        raise InputError("Give the TEXT to explain.")
    keywords = run.keywords()
    run.finish(api.load(**keywords).explain(" ".join(run.inputs)), explanation.explanation)


@command(nbspark, Source)
def inspect(run: Run) -> None:
    """Show a model's settings, classes, versions and batches."""
    run.require("model")
    keywords = run.keywords()
    run.finish(api.inspect(**keywords), model.inspection)


@command(nbspark, Target, UpdateSettings, *NEW_VERSION, argument="[INPUT...]")
def update(run: Run) -> None:
    """Add a batch of documents to a model, or forget one. Safe to run twice."""
    run.require("model")
    _make_version(run, "update", run.inputs)


@command(nbspark, Source, ModelSettings, Validation, *NEW_VERSION, refused=TokenSettings)
def refit(run: Run) -> None:
    """Change a model's settings from its stored counts, or roll back to --version."""
    run.require("model")
    _make_version(run, "refit")


@command(nbspark, Target, NewLabelSettings, *NEW_VERSION, argument="MODEL...")
def merge(run: Run) -> None:
    """Add up models, under the first one's settings."""
    run.require("model")
    _make_version(run, "merge", run.inputs)


@command(nbspark, Source, Export)
def export(run: Run) -> None:
    """Write the model as one small file that can score."""
    run.require("model", "output")
    keywords = run.keywords()
    run.finish(api.export(**keywords), storage.export)


@command(nbspark, Target, Keep)
def prune(run: Run) -> None:
    """Delete old versions and the leftovers of dead runs."""
    run.require("model", "keep")
    keywords = run.keywords()
    run.finish(api.prune(**keywords), storage.pruning)


def _make_version(run: Run, function: str, *arguments: Any) -> None:
    keywords = run.keywords()
    with run.showing_failed_figures(common.gate):
        run.finish(getattr(api, function)(*arguments, **keywords).summary, model.model)


def _list_rows(run: Run, function: str, show: Callable[[list[dict[str, Any]], str | None], None]) -> None:
    keywords = run.keywords()
    call = Call(keywords | {"docs": run.inputs})
    output = keywords.get("output") or keywords.get("output_table")
    if output:
        call.backend.check_output(call.protected())
    rows, files_read = getattr(tables, function)(call)
    if output:
        call.backend.write_table(rows, [*call.protected(), *files_read])
    run.finish(_printable_rows(rows), lambda found: show(found, output))


def _printable_rows(table: pa.Table) -> list[dict[str, Any]]:
    columns = [_printable_values(column) for column in table.columns]
    return [dict(zip(table.column_names, row, strict=True)) for row in zip(*columns, strict=True)]


def _printable_values(column: pa.ChunkedArray) -> list[Any]:
    """Python's values, or those of a JSON Lines output where Python or JSON cannot hold them, as with NaN."""
    try:
        values = column.to_pylist()
        json.dumps(values, allow_nan=False, default=str)
    except ValueError, OverflowError:
        return [json.loads(text or "null") for chunk in column.chunks for text in as_json(chunk).to_pylist()]
    return values
