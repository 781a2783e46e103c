"""Made-up documents that stand in for earlier batches, so that an update does not unlearn them.

No document is stored. These are dealt from the refinement's counts: each term goes to the same share of a class's
made-up documents as it had of the real ones.
"""

from typing import NamedTuple

import numpy as np

from nbspark.model.refinement_vectors import Matrix
from nbspark.text.strings import offsets_from
from nbspark.tuning.refine.columns import Column


class Rehearsal(NamedTuple):
    matrix: Matrix
    classes: np.ndarray
    weights: np.ndarray  # how many real documents each stands for

    def targets(self, labels: np.ndarray, is_new: np.ndarray, scores: np.ndarray, is_multilabel: bool) -> np.ndarray:
        """Signed margins, documents × lanes, given each lane's class and the previous weights' scores.

        A made-up document is no new evidence, so a known class need only keep any margin that it had. For a new
        class they are the only sign of what it is not.
        """
        is_member = self.classes[:, None] == labels
        if is_multilabel:  # a real document of this class may well have had other labels too
            is_member |= (scores > 0) & ~is_new
        signs = np.where(is_member, 1, -1)
        return signs * np.where(is_new, 1, np.clip(signs * scores, 0, 1))


def make_rehearsal(columns: list[Column], idf: np.ndarray, usual_weight: float, max_terms: int) -> Rehearsal:
    """As many documents as there were, or fewer so that they hold about `max_terms` terms in all."""
    terms = sum(column.documents.sum(dtype=np.float64) for column in columns) / usual_weight
    share = min(1.0, max_terms / max(terms, 1.0))
    real = np.array([column.class_documents for column in columns])
    sizes = np.ceil(real / usual_weight * share).astype(np.int64)
    random = np.random.default_rng(round(terms))
    cells = [np.empty(0, np.int64)]
    for column, size, first_row in zip(columns, sizes, offsets_from(sizes), strict=False):
        if size:
            expected = column.documents * (size / column.class_documents)
            dealt = np.repeat(column.terms, (expected + random.random(expected.size)).astype(np.int64))
            rows = first_row + (random.random(dealt.size) * size).astype(np.int64)
            cells.append(rows << 32 | dealt)
    distinct, counts = np.unique(np.concatenate(cells), return_counts=True)
    offsets = offsets_from(np.bincount(distinct >> 32, minlength=sizes.sum()))
    matrix = Matrix.of_bags(offsets, distinct.astype(np.int32), counts.astype(np.uint32), idf)
    classes = np.repeat(np.arange(sizes.size), sizes)
    return Rehearsal(matrix, classes, real[classes] / sizes[classes])
