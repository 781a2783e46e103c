"""From counts by the spelling of a label, as they are stored, to counts by class."""

import numpy as np

from nbspark.counts.table import CLASS_BITS, Counts
from nbspark.labels.classes import Classes
from nbspark.labels.resolving import NO_LABEL, RESERVED, SURPLUS


def by_class(counts: Counts, classes: Classes) -> Counts:
    """The counts under `classes.columns`. An ordinary model leaves out the documents that have none of the labels."""
    if not classes.is_multilabel and NO_LABEL not in counts.labels:
        return counts.relabelled(classes.names, classes.spellings)
    names = [classes.spellings.get(spelling, spelling) for spelling in counts.labels]
    columns = np.array([-1 if name in RESERVED else classes.index[name] for name in names], np.int64)[counts.classes]
    term_keys = counts.rows << CLASS_BITS
    keys = (term_keys | columns)[columns >= 0]
    values = counts.values[columns >= 0]
    if classes.is_multilabel:
        signs = np.array([-1 if name == SURPLUS else 1 for name in names], np.int64)[counts.classes]
        keys = np.concatenate([keys, term_keys | len(classes.names)])
        values = np.concatenate([values, counts.values * signs[:, None]])
    return Counts.from_pairs(counts.terms, classes.columns, keys, values)
