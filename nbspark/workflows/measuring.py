"""Score labelled documents on an engine, and add up how the model did.

The curves need a second look at every probability, once the first pass has found their thresholds. With few classes
the engine keeps the probabilities for that. With many they would outweigh the texts, so those are scored again.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from nbspark.counts.documents import Documents
from nbspark.engine.seam import Batches, Dataset
from nbspark.errors import InputError
from nbspark.evaluation.curves import Curve, Probabilities
from nbspark.evaluation.figures import Evaluation
from nbspark.evaluation.outcomes import Outcomes, blocks
from nbspark.evaluation.totals import EvaluationTotals
from nbspark.inputs.corpus import Corpus
from nbspark.labels.classes import WEIGHT_UNIT
from nbspark.labels.spelling import LabelType
from nbspark.model.classifier import Classifier
from nbspark.text.strings import offsets_of

MAX_KEPT_CLASSES = 64
DOCUMENTS_PER_ROW = 16  # by default Spark sends up to 10,000 rows at once
# A partition's rows of probabilities, and then one row with its totals.
_KEPT = pa.schema({"is_totals": pa.int32(), "records": pa.binary(), "totals": pa.binary()})


def measure(classifier: Classifier, corpus: Corpus, keeps_mistakes: bool = False) -> Evaluation:
    corpus.check_tokenizer(classifier.metadata.tokens)
    classes = classifier.metadata.classes
    steps = _Steps(corpus.engine.share(classifier), len(classes.names), corpus.label_type, keeps_mistakes)
    documents = corpus.documents(origin=keeps_mistakes).pooled()
    if steps.classes > MAX_KEPT_CLASSES:
        totals = documents.reduce(steps.add_up, steps.combine)
        curves = _find_curves(totals, documents, steps.score_again)
    else:
        kept = documents.map(steps.add_up_and_keep, _KEPT).cached()
        try:
            totals = kept.between("is_totals", 1, 2).reduce(steps.read_totals, steps.combine)
            curves = _find_curves(totals, kept, steps.read_probabilities)
        finally:
            kept.release()
    return Evaluation(totals, curves, classes, corpus.label_type, WEIGHT_UNIT if corpus.is_weighted else 1)


def _find_curves(
    totals: EvaluationTotals, dataset: Dataset, read: Callable[[Batches], Iterator[Probabilities]]
) -> list[Curve]:
    if not totals.documents:
        raise InputError("There are no labelled documents to evaluate. Check the input and --label-col.")
    thresholds = totals.positives.thresholds()
    get = dataset.engine.share(thresholds)
    levels = dataset.reduce(lambda batches: get().weigh(read(batches)), lambda parts: get().total(parts))
    return thresholds.curves(levels)


@dataclass(frozen=True)
class _Steps:
    """What the workers run."""

    get_classifier: Callable[[], Classifier]
    classes: int
    label_type: LabelType
    keeps_mistakes: bool

    def add_up(self, batches: Batches) -> EvaluationTotals:
        totals = EvaluationTotals(self.classes, self.keeps_mistakes)
        for outcomes in self._score(batches, totals):
            totals.add(outcomes)
        return totals

    def score_again(self, batches: Batches) -> Iterator[Probabilities]:
        return (outcomes.for_curves for outcomes in self._score(batches, EvaluationTotals(self.classes)))

    def add_up_and_keep(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        totals = EvaluationTotals(self.classes, self.keeps_mistakes)
        for outcomes in self._score(batches, totals):
            totals.add(outcomes)
            yield _rows_of(outcomes.for_curves.to_records())
        yield pa.record_batch([[1], [b""], [pickle.dumps(totals)]], schema=_KEPT)

    def read_totals(self, batches: Batches) -> EvaluationTotals:
        return self.combine(pickle.loads(cell.as_buffer()) for batch in batches for cell in batch.column("totals"))

    def read_probabilities(self, batches: Batches) -> Iterator[Probabilities]:
        for batch in batches:
            records = batch.column("records").cast(pa.binary())
            offsets = offsets_of(records)
            if offsets[-1] > offsets[0]:
                yield Probabilities.from_records(records.buffers()[2][offsets[0] : offsets[-1]], self.classes)

    def combine(self, parts: Iterable[EvaluationTotals]) -> EvaluationTotals:
        totals = EvaluationTotals(self.classes)
        for part in parts:
            totals.merge(part)
        return totals

    def _score(self, batches: Batches, totals: EvaluationTotals) -> Iterator[Outcomes]:
        """The outcomes of the labelled rows. The others are counted in `totals`."""
        classifier = self.get_classifier()
        for batch in batches:
            for block in blocks(batch, self.classes):
                documents = Documents.of(block, classifier.tokenizer, self.label_type)
                totals.unlabelled += documents.unlabelled
                if documents.rows.size:
                    origins = block.column("origin") if self.keeps_mistakes else None
                    yield Outcomes.of(classifier, documents, self.label_type, origins)


def _rows_of(records: np.ndarray) -> pa.RecordBatch:
    offsets = np.append(np.arange(0, records.size, DOCUMENTS_PER_ROW), records.size) * records.itemsize
    rows = offsets.size - 1
    buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(records.view(np.uint8))]
    packed = pa.Array.from_buffers(pa.binary(), rows, buffers)
    return pa.record_batch([np.zeros(rows, np.int32), packed, pa.nulls(rows, pa.binary())], schema=_KEPT)
