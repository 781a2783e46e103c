"""Predictions written out, with the summary that a scheduler watches."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from nbspark.engine.seam import Batches
from nbspark.files.locations import Location
from nbspark.inputs.corpus import Corpus
from nbspark.model.classifier import Classifier
from nbspark.options.outputs import OutputSettings, PredictSettings
from nbspark.outputs.columns import PredictionColumns, Predictions
from nbspark.outputs.destinations import Destination, check_output
from nbspark.outputs.records import keys_in_use
from nbspark.outputs.rows import WRITTEN, Rows, attach_totals

MAX_CELLS = 2**20  # new values in one batch


def check_prediction(classifier: Classifier, settings: PredictSettings) -> None:
    """Refuse settings that do not suit the model, before any input is read."""
    PredictionColumns(classifier, settings)


def predict(
    classifier: Classifier,
    corpus: Corpus,
    settings: PredictSettings,
    output: OutputSettings,
    protected: Sequence[Location] = (),
) -> dict[str, Any]:
    """Write the corpus's rows, with their predictions, to files that the workers can open."""
    destination = check_output(corpus.engine, output, [*protected, *corpus.files])
    return predict_to(destination, classifier, corpus, settings) | {"output": output.output}


def predict_to(
    destination: Destination, classifier: Classifier, corpus: Corpus, settings: PredictSettings
) -> dict[str, Any]:
    corpus.check_tokenizer(classifier.metadata.tokens)
    totals = destination.write(scored_rows(classifier, corpus, settings, destination.takes_records))
    by_class = {name: totals[str(number)] for number, name in enumerate(classifier.metadata.classes.names)}
    summary = {
        "documents": totals["documents"],
        **({"kept": totals[WRITTEN]} if settings.keep else {}),
        "predictions": {name: documents for name, documents in by_class.items() if documents},
        "below_threshold": totals["below_threshold"],
        "unknown_token_share": 1 - totals["known_tokens"] / totals["tokens"] if totals["tokens"] else 0.0,
        "engine": corpus.engine.name,
    }
    return summary | corpus.notes()


def scored_rows(classifier: Classifier, corpus: Corpus, settings: PredictSettings, takes_records: bool) -> Rows:
    """The rows that pass --keep, each with the new columns after its own."""
    columns = PredictionColumns(classifier, settings)
    records = corpus.json_lines() if takes_records else None
    if records is None:
        source = corpus.rows()
        columns.check_free(source.schema.names)
        schema = pa.schema([*source.schema, *columns.schema])
        score = partial(_score_rows, corpus.layout.text_of)
    else:
        source = records
        schema = pa.schema([source.schema.field("record"), *columns.schema])
        score = _score_records
    score_batch = partial(score, corpus.engine.share(classifier), columns, schema)
    small_batches = source.map(partial(_sliced, MAX_CELLS // columns.cells_per_row), source.schema)
    return Rows(small_batches.map_batches(score_batch, schema), corpus.shards, has_records=records is not None)


def _sliced(max_rows: int, batches: Batches) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield from (batch.slice(start, max_rows) for start in range(0, batch.num_rows, max_rows))


def _score_rows(
    text_of: Callable[[pa.RecordBatch], pa.Array],
    model: Callable[[], Classifier],
    columns: PredictionColumns,
    schema: pa.Schema,
    batch: pa.RecordBatch,
) -> pa.RecordBatch:
    return _with_predictions(batch.columns, columns.predict(model(), text_of(batch)), schema)


def _score_records(
    model: Callable[[], Classifier], columns: PredictionColumns, schema: pa.Schema, batch: pa.RecordBatch
) -> pa.RecordBatch:
    scored = _with_predictions([batch["record"]], columns.predict(model(), batch["text"]), schema)
    columns.check_free(keys_in_use(scored["record"], columns.schema.names))
    return scored


def _with_predictions(own_columns: list[pa.Array], found: Predictions, schema: pa.Schema) -> pa.RecordBatch:
    batch = pa.record_batch([*own_columns, *found.columns], schema=schema)
    totals = {
        "documents": batch.num_rows,
        "below_threshold": found.below_threshold,
        "known_tokens": found.known_tokens,
        "tokens": found.tokens,
    }
    by_class = np.bincount(found.predicted)
    totals |= {str(number): int(by_class[number]) for number in np.flatnonzero(by_class)}
    return attach_totals(batch if found.is_kept.all() else batch.filter(pa.array(found.is_kept)), totals)
