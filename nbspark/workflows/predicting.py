"""Predictions written out, with the summary that a scheduler watches."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from nbspark.engine.seam import Batches, Dataset
from nbspark.inputs.corpus import Corpus
from nbspark.model.classifier import Classifier
from nbspark.options.outputs import PredictSettings
from nbspark.outputs.columns import PredictionColumns, Predictions
from nbspark.outputs.destinations import Destination
from nbspark.outputs.rows import WRITTEN, Rows, attach_totals

MAX_CELLS = 2**20  # new values in one batch


def check_prediction(classifier: Classifier, settings: PredictSettings) -> None:
    """Refuse settings that do not suit the model, before any input is read."""
    PredictionColumns(classifier, settings)


def predict(
    classifier: Classifier, corpus: Corpus, settings: PredictSettings, destination: Destination
) -> dict[str, Any]:
    """Write the corpus's rows with their predictions, and return the summary."""
    corpus.check_tokenizer(classifier.metadata.tokens)
    totals = destination.write(_scored_rows(classifier, corpus, settings, destination.takes_records))
    by_class = {name: totals[str(number)] for number, name in enumerate(classifier.metadata.classes.names)}
    summary = {
        "documents": totals["documents"],
        **({"kept": totals[WRITTEN]} if settings.keep else {}),
        "predictions": {name: documents for name, documents in by_class.items() if documents},
        "below_threshold": totals["below_threshold"],
        "unknown_token_share": 1 - totals["known_tokens"] / totals["tokens"] if totals["tokens"] else 0.0,
    }
    return summary | corpus.notes()


def add_predictions(
    classifier: Classifier,
    columns: PredictionColumns,
    source: Dataset,
    text_of: Callable[[pa.RecordBatch], pa.Array],
    own_columns: int | None = None,
) -> Dataset:
    """The rows that pass --keep, each with the new columns after its own, or after the first `own_columns` of them."""
    schema = pa.schema([*list(source.schema)[:own_columns], *columns.schema])
    model = source.engine.share(classifier)

    def score(batch: pa.RecordBatch) -> pa.RecordBatch:
        found = columns.predict(model(), text_of(batch))
        scored = pa.record_batch([*batch.columns[:own_columns], *found.columns], schema=schema)
        return attach_totals(scored if found.is_kept.all() else scored.filter(found.is_kept), _totals(found))

    return source.map(partial(_sliced, MAX_CELLS // columns.cells_per_row), source.schema).map_batches(score, schema)


def _scored_rows(classifier: Classifier, corpus: Corpus, settings: PredictSettings, takes_records: bool) -> Rows:
    columns = PredictionColumns(classifier, settings)
    if takes_records and (records := corpus.json_lines(reserved=columns.schema.names)):
        scored = add_predictions(classifier, columns, records, itemgetter("text"), own_columns=1)
        return Rows(scored, corpus.shards, has_records=True)
    rows = corpus.rows()
    columns.check_free(rows.schema.names)
    return Rows(add_predictions(classifier, columns, rows, corpus.layout.text_of), corpus.shards)


def _sliced(max_rows: int, batches: Batches) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield from (batch.slice(start, max_rows) for start in range(0, batch.num_rows, max_rows))


def _totals(found: Predictions) -> dict[str, int]:
    """The documents of each class are under its number."""
    by_class = np.bincount(found.predicted)
    return {
        "documents": found.is_kept.size,
        "below_threshold": found.below_threshold,
        "known_tokens": found.known_tokens,
        "tokens": found.tokens,
        **{str(number): int(by_class[number]) for number in np.flatnonzero(by_class)},
    }
