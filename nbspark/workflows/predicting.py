"""Predictions written out, with the summary that a scheduler watches."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter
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


def _scored_rows(classifier: Classifier, corpus: Corpus, settings: PredictSettings, takes_records: bool) -> Rows:
    """The rows that pass --keep, each with the new columns after its own."""
    columns = PredictionColumns(classifier, settings)
    source = corpus.json_lines(reserved=columns.schema.names) if takes_records else None
    has_records = source is not None
    if source is None:
        source = corpus.rows()
        columns.check_free(source.schema.names)
    own_fields = [source.schema.field("record")] if has_records else list(source.schema)
    schema = pa.schema([*own_fields, *columns.schema])
    text_of = itemgetter("text") if has_records else corpus.layout.text_of
    model = corpus.engine.share(classifier)

    def score(batch: pa.RecordBatch) -> pa.RecordBatch:
        found = columns.predict(model(), text_of(batch))
        own_columns = [batch["record"]] if has_records else batch.columns
        scored = pa.record_batch([*own_columns, *found.columns], schema=schema)
        return attach_totals(scored if found.is_kept.all() else scored.filter(found.is_kept), _totals(found))

    small_batches = source.map(partial(_sliced, MAX_CELLS // columns.cells_per_row), source.schema)
    return Rows(small_batches.map_batches(score, schema), corpus.shards, has_records)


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
