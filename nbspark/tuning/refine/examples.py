"""What a refinement learns from, and the bags of terms of those documents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.model.refinement_terms import KeyBags, KeyTable, TermRules, bag_terms
from nbspark.options.model import DEFAULT_SAMPLE_MB
from nbspark.text.strings import Strings, chunks, offsets_from
from nbspark.text.tokenizer import Tokenizer
from nbspark.tuning.threads import in_threads

BYTES_PER_TERM = 12  # a first guess at how much text brings a new term


class Examples(NamedTuple):
    """One row for each distinct text and set of labels, in an order that does not depend on the input's."""

    texts: pa.Array  # prepared
    label_offsets: np.ndarray  # row i has the classes label_numbers[label_offsets[i]:label_offsets[i + 1]]
    label_numbers: np.ndarray
    weights: np.ndarray  # in documents, above 0
    groups: np.ndarray  # equal for near-copies
    folds: np.ndarray  # whole groups; −1 is never held out
    names: tuple[str, ...]
    is_multilabel: bool

    @property
    def label_owners(self) -> np.ndarray:
        """The row of each of `label_numbers`."""
        return np.repeat(np.arange(self.weights.size), np.diff(self.label_offsets))


class RefineSettings(NamedTuple):
    richer: bool = True  # whether word pairs and trigrams may be added to the tokens
    min_docs: int = 1
    megabytes: int = DEFAULT_SAMPLE_MB  # the bound on the sample, which also sets the bound on work
    selected: pa.Array | None = None  # the only terms that may be used
    selected_by_fold: Sequence[pa.Array] = ()  # what would have been selected without each fold
    every_fold: bool = False  # hold out each fold even where that takes longer, as an operating point needs
    class_costs: np.ndarray | None = None  # how much each class's documents matter, where priors are given


class TermBags(NamedTuple):
    """Document i has the terms `numbers[offsets[i]:offsets[i + 1]]`, each `counts` times."""

    offsets: np.ndarray
    numbers: np.ndarray
    counts: np.ndarray
    keys: np.ndarray  # by term number
    lengths: np.ndarray  # tokens in each document


def bag_texts(texts: pa.Array, tokenizer: Tokenizer, rules: TermRules, old_keys: np.ndarray) -> TermBags:
    """The old keys keep the first numbers."""

    def bag(chunk: Strings) -> tuple[KeyBags, np.ndarray]:
        tokens = tokenizer(chunk)
        return bag_terms(tokens, rules), np.diff(tokens.offsets)

    table = KeyTable(old_keys, room=old_keys.size + texts.nbytes // BYTES_PER_TERM)
    parts = [
        (np.diff(bags.offsets), table.add(bags.keys), bags.counts, lengths)
        for bags, lengths in in_threads(bag, (chunk for _, chunk in chunks(texts)))
    ]
    sizes, numbers, counts, lengths = map(np.concatenate, zip(*parts, strict=True))
    return TermBags(offsets_from(sizes), numbers, counts, table.keys, lengths)
