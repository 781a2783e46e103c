"""The commands. Each checks its options before Spark starts, and imports the heavy parts only as it needs them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

import nbspark as api
from nbspark.cli import show
from nbspark.cli.flags import command
from nbspark.cli.run import Run
from nbspark.errors import InputError, QualityError
from nbspark.options.base import Options, option
from nbspark.options.evaluation import EvaluateSettings, RankSettings
from nbspark.options.inputs import InputSettings
from nbspark.options.model import ModelSettings
from nbspark.options.outputs import OutputSettings, PredictSettings
from nbspark.options.tokens import TokenSettings
from nbspark.options.versions import BatchSettings, ForgetSettings, LimitSettings

if TYPE_CHECKING:
    from nbspark.model.classifier import Model


@dataclass(frozen=True)
class Target(Options):
    model: str | None = option(None, str, "The model's folder.", metavar="DIR")


@dataclass(frozen=True)
class Source(Options):
    model: str | None = option(None, str, "The model's folder, or an exported file.", metavar="DIR")
    version: int | None = option(None, int, "Use this version.  [default: the current one]", minimum=1, metavar="N")


@dataclass(frozen=True)
class Validation(Options):
    validation: tuple[str, ...] = option(
        (), str, "Documents to choose and calibrate on.", repeats=True, metavar="INPUT"
    )


@dataclass(frozen=True)
class Export(Options):
    output: str | None = option(None, str, "The file to write.", metavar="FILE")
    overwrite: bool = option(False, bool, "Replace the file if it exists.")


@dataclass(frozen=True)
class Keep(Options):
    keep: int | None = option(None, int, "How many of the newest versions to keep.", minimum=1, metavar="N")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(api.__version__)
def nbspark() -> None:
    """Naive Bayes text classification and feature selection on Apache Spark.

    Exit status: 0 done, 2 a mistake or bad input, 3 a quality gate missed, 1 anything else.
    """


@command(
    nbspark, Target, ModelSettings, TokenSettings, BatchSettings, LimitSettings, InputSettings, argument="INPUT..."
)
def train(run: Run) -> None:
    """Train a model, as the next version in its folder."""
    path, options = run.required("model"), run.checked(ModelSettings, TokenSettings, BatchSettings, LimitSettings)
    corpus = run.corpus()
    run.finish(api.train(corpus, path, **options).summary, show.model)


@command(nbspark, Source, OutputSettings, PredictSettings, InputSettings, argument="INPUT...")
def predict(run: Run) -> None:
    """Write the input's rows with a prediction for each."""
    settings, output = PredictSettings.among(run.given), OutputSettings.among(run.given)
    if not (output.output or output.output_table):
        raise InputError("--output or --output-table is required.")
    model = _load(run)
    run.check_output(output)
    corpus = run.corpus(labelled=False)
    from nbspark.workflows.predicting import predict_to

    run.finish(predict_to(model, corpus, settings, output), show.prediction)


@command(nbspark, Source, EvaluateSettings, InputSettings, argument="INPUT...")
def evaluate(run: Run) -> None:
    """Measure a model on labelled documents."""
    options, model, corpus = run.checked(EvaluateSettings), _load(run), run.corpus()
    try:
        run.finish(api.evaluate(model, corpus, **options), show.evaluation)
    except QualityError as error:
        run.finish(error.figures, show.evaluation)
        raise


@command(
    nbspark, RankSettings, Source, OutputSettings, TokenSettings, LimitSettings, InputSettings, argument="[INPUT...]"
)
def rank(run: Run) -> None:
    """List the terms that say most about the class, from an input or from --model."""
    options, output = run.checked(RankSettings, Source, TokenSettings, LimitSettings), OutputSettings.among(run.given)
    if run.has_input == ("model" in options):
        raise InputError("rank needs either an INPUT or --model, and not both.")
    if is_written := output.output or output.output_table:
        run.check_output(output)
    corpus = run.corpus() if run.has_input else None
    from nbspark.spark.writing import write
    from nbspark.workflows.ranking import as_frame, ranking

    terms = ranking(run.spark, corpus, **options)
    if is_written:
        write(as_frame(run.spark, terms), output)
    run.finish(terms.to_pylist(), lambda rows: show.ranking(rows, is_written))


@command(nbspark, Source, argument="TEXT")
def explain(run: Run) -> None:
    """Show why the model gives a text its label. Needs no Java."""
    if not run.inputs:
        raise InputError("Give the TEXT to explain.")
    run.finish(_load(run).explain(" ".join(run.inputs)), show.explanation)


@command(nbspark, Source)
def inspect(run: Run) -> None:
    """Show a model's settings, classes, versions and batches. Needs no Java."""
    spark = run.spark_for(run.required("model"))
    run.finish(api.inspect(spark=spark, **run.checked(Source)), show.inspection)


@command(nbspark, Target, BatchSettings, ForgetSettings, LimitSettings, InputSettings, argument="[INPUT...]")
def update(run: Run) -> None:
    """Add a batch of documents to a model, or forget one. Safe to run twice."""
    from nbspark.workflows.stored import open_folder

    path, options = run.required("model"), run.checked(BatchSettings, ForgetSettings, LimitSettings)
    if not run.spark_for(path):
        open_folder(path, None).open()  # a missing model shows before Spark starts
    corpus = run.corpus() if run.has_input or "forget" not in options else None
    run.finish(api.update(corpus, path, run.spark, **options).summary, show.model)


@command(nbspark, Source, ModelSettings, Validation, LimitSettings, InputSettings, refused=TokenSettings)
def refit(run: Run) -> None:
    """Change a model's settings from its stored counts, or roll back to --version."""
    run.required("model")
    options = run.checked(Source, LimitSettings) | run.options(ModelSettings, TokenSettings)
    paths = Validation.among(run.given).validation
    corpus = run.corpus(paths=paths) if paths else None
    run.finish(api.refit(validation=corpus, spark=run.spark, **options).summary, show.model)


@command(nbspark, Target, LimitSettings, argument="MODEL...")
def merge(run: Run) -> None:
    """Add up models, under the first one's settings."""
    path, options = run.required("model"), run.checked(LimitSettings)
    run.finish(api.merge(*run.inputs, model=path, spark=run.spark, **options).summary, show.model)


@command(nbspark, Source, Export)
def export(run: Run) -> None:
    """Write the model as one small file that can score. Needs no Java."""
    spark = run.spark_for(run.required("model"), run.required("output"))
    run.finish(api.export(spark=spark, **run.checked(Source, Export)), show.export)


@command(nbspark, Target, Keep)
def prune(run: Run) -> None:
    """Delete old versions and the leftovers of dead runs. Needs no Java."""
    path, keep = run.required("model"), run.required("keep")
    run.finish(api.prune(path, keep, run.spark_for(path)), show.pruning)


def _load(run: Run) -> "Model":
    return api.load(spark=run.spark_for(run.required("model")), **run.checked(Source))
