"""The functions that make a model, or a new version of one.

Their keywords are the flags of the commands, with underscores. `**reading` takes the keywords of `nbspark.read`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from nbspark.api.call import Call, Docs, PathName, Session
from nbspark.api.model import Model
from nbspark.errors import EmptyInputError, InputError, listed
from nbspark.options.base import flag
from nbspark.options.evaluation import ReportSettings
from nbspark.options.model import ModelSettings
from nbspark.options.tokens import TokenSettings
from nbspark.options.versions import BatchSettings, LimitSettings, NewLabelSettings, UpdateSettings
from nbspark.spark.failures import explained
from nbspark.workflows import merging, refitting, updating
from nbspark.workflows.counting import CountedCorpus
from nbspark.workflows.evaluating import report_target
from nbspark.workflows.results import ModelResult
from nbspark.workflows.training import Training

Words = PathName | Iterable[str]
Priors = str | Mapping[Any, float]


@explained()
def train(
    docs: Docs | None = None,
    model: PathName | None = None,
    *,
    variant: str | None = None,
    alpha: float | None = None,
    priors: Priors | None = None,
    min_docs: int = 1,
    select: str = "none",
    top: int | None = None,
    metric: str | None = None,
    calibrate: bool = True,
    refine: bool | None = None,
    refine_mb: int | None = None,
    positive: Any = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    tokenizer: str | None = None,
    ngrams: int | None = None,
    keep_case: bool = False,
    stop_words: Words = (),
    user_dict: Words = (),
    text_col: str | Sequence[str] = "text",
    label_col: str = "label",
    weight_col: str | None = None,
    label_sep: str | None = None,
    batch: str | None = None,
    gate: Docs | None = None,
    max_drop: float | None = None,
    report: PathName | None = None,
    max_model_mb: int | None = None,
    spark: Session = None,
    **reading: Any,
) -> Model:
    """Train on paths, a pandas or Arrow table, or a Spark DataFrame. Settings left as None are chosen.

    With `model`, the result is also added to that folder as its next version.
    """
    call = Call(locals())
    settings = call.settings(ModelSettings)
    report_path = call.settings(ReportSettings).report
    if gate is not None and model is None:
        raise InputError("gate= compares with the live model in a folder, so it needs model=.")
    folder = None if model is None else call.folder(model)
    corpus = call.corpus()
    training = Training(
        corpus,
        call.token_settings(corpus),
        settings,
        call.settings(LimitSettings),
        call.settings(BatchSettings).batch,
        report_target(corpus, report_path, call.protected()) if report_path else None,
    )
    return _model(call, *training.unsaved()) if folder is None else _model(call, training.into(folder, call.gate()))


@explained()
def update(
    docs: Docs | None = None,
    model: PathName | None = None,
    spark: Session = None,
    *,
    batch: str | None = None,
    forget: str | Sequence[str] = (),
    keep_last: int | None = None,
    allow_empty: bool = False,
    allow_new_labels: bool = False,
    gate: Docs | None = None,
    max_drop: float | None = None,
    max_model_mb: int | None = None,
    **reading: Any,
) -> Model:
    """Add `docs` to the model's folder as one batch, and drop the batches in `forget`. Safe to run twice."""
    call = Call(locals(), prefers_spark=docs is None)
    settings = call.settings(UpdateSettings)
    only_forgets = (settings.forget or settings.keep_last) and not settings.batch
    if model is None or not (call.has_docs or only_forgets):
        raise InputError("update needs --model, and an INPUT to add or a batch to --forget.")
    folder = call.folder(model)
    folder.open()  # a missing model shows before the input is read
    corpus, notes = None, []
    try:
        corpus = call.corpus() if call.has_docs else None
    except EmptyInputError:
        if not settings.allow_empty:
            raise
        notes = [updating.NOTHING_TO_ADD]
    result = updating.update(call.engine, folder, corpus, settings, call.settings(LimitSettings), call.gate())
    return _model(call, replace(result, notes=[*notes, *result.notes]))


@explained()
def merge(
    *models: PathName | Sequence[PathName],
    model: PathName,
    allow_new_labels: bool = False,
    gate: Docs | None = None,
    max_drop: float | None = None,
    max_model_mb: int | None = None,
    spark: Session = None,
    **reading: Any,
) -> Model:
    """Add up the models' counts, under the first one's settings, as the next version of the folder `model`."""
    arguments = dict(locals())
    paths: list[Any] = [path for given in models for path in (given if isinstance(given, list | tuple) else [given])]
    call = Call(arguments | {"models": paths}, prefers_spark=True)
    if len(paths) < 2:
        raise InputError("merge needs two models or more.")
    folders = [call.folder(path) for path in paths]
    settings = call.settings(NewLabelSettings)
    limits = call.settings(LimitSettings)
    return _model(call, merging.merge(call.engine, folders, call.folder(model), settings, limits, call.gate()))


@explained()
def refit(
    model: PathName,
    version: int | None = None,
    validation: Docs | None = None,
    spark: Session = None,
    *,
    variant: str | None = None,
    alpha: float | None = None,
    priors: Priors | None = None,
    min_docs: int | None = None,
    select: str | None = None,
    top: int | None = None,
    metric: str | None = None,
    calibrate: bool | None = None,
    refine: bool | None = None,
    refine_mb: int | None = None,
    positive: Any = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    gate: Docs | None = None,
    max_drop: float | None = None,
    max_model_mb: int | None = None,
    **reading: Any,
) -> Model:
    """A new version with other settings, from the stored counts. With `version` alone, it rolls back to that one.

    On `validation` documents it calibrates, and chooses anew the settings that you have never given.
    """
    if reading.keys() & TokenSettings.declared().keys():
        flags = listed(flag(name) for name in TokenSettings.declared() if name in reading)
        raise InputError(f"refit cannot change {flags}, because the stored counts depend on it. Train again.")
    call = Call(locals(), prefers_spark=validation is None)
    changes = {name: call.given[name] for name in ModelSettings.declared() if name in call.given}
    corpus = None if validation is None else call.corpus("validation")
    limits = call.settings(LimitSettings)
    return _model(call, refitting.refit(call.engine, call.folder(model), version, changes, corpus, limits, call.gate()))


def _model(call: Call, result: ModelResult, counted: CountedCorpus | None = None) -> Model:
    run_summary = result.run_summary() | call.summary
    return Model.of(result.classifier, result.stored, counted, run_summary)
