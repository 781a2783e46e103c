"""The fitted model. It scores with no JVM; the methods that need Spark import it when they are called."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.counts.table import Counts
from nbspark.errors import InputError
from nbspark.model import explanation
from nbspark.model import weights_file as weights
from nbspark.model.calibration import posterior
from nbspark.model.metadata import ModelMetadata
from nbspark.model.scorer import Scorer, winners
from nbspark.model.variants import VARIANTS, Margins
from nbspark.text.strings import Strings, chunks
from nbspark.text.tokenizer import Text, Tokenizer
from nbspark.text.vocabulary import UNKNOWN, Vocabulary

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

MAX_CELLS = 2**19  # documents × classes scored at once


class Scored(NamedTuple):
    """Some consecutive documents."""

    scores: np.ndarray
    winners: np.ndarray
    known: np.ndarray
    tokens: np.ndarray


class Model:
    """Made by `nbspark.train` or `nbspark.load`."""

    def __init__(self, metadata: ModelMetadata, counts: Counts, packed: bytes | None = None) -> None:
        self.metadata = metadata
        self.counts = counts  # the terms in use, with the one column that the variant reads
        self.origin: Any = None  # where the full counts are, for `save`
        self.details: dict[str, Any] = {}  # about the version, and the run that made it
        self._packed = packed

    @classmethod
    def from_bytes(cls, packed: bytes, where: object = "The model") -> "Model":
        return cls(*weights.unpack(packed, where), packed)

    def to_bytes(self) -> bytes:
        """The weights file: what is stored, exported and sent to workers."""
        self._packed = self._packed or weights.pack(self.metadata, self.counts)
        return self._packed

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        settings, size = self.metadata.settings, f"{len(self.labels)} classes, {len(self.counts.terms):,} terms"
        return f"<nbspark.Model {settings.variant}, alpha={settings.alpha:g}, {size}>"

    @property
    def labels(self) -> list[Any]:
        return list(self.metadata.classes.labels)

    @property
    def terms(self) -> list[str]:
        """The terms in use, sorted."""
        return sorted(self.counts.terms.to_pylist())

    @property
    def summary(self) -> dict[str, Any]:
        """What the commands print with --json."""
        return self.metadata.summary() | {"terms": len(self.counts.terms)} | self.details

    @property
    def priors(self) -> dict[Any, float]:
        """P(class), by label."""
        return dict(zip(self.labels, self.metadata.classes.priors(self.metadata.settings.priors).tolist(), strict=True))

    def likelihood(self, term: str) -> dict[Any, float]:
        """P(term | class), by label. The complement variants give P(term | any other class)."""
        for spelling in (term, " ".join(self.tokenize(term))):
            if (row := self.rows_of([spelling])[0]) != UNKNOWN:
                logs = self.scorer.variant.log_likelihood(self.scorer.row_weights(row))
                return dict(zip(self.labels, np.exp(logs).tolist(), strict=True))
        raise InputError(f"The model does not use the term {term!r}.")

    def tokenize(self, text: Text) -> list[str]:
        return self.tokenizer.tokenize(text)

    def predict(self, texts: Iterable[Text]) -> list[Any]:
        labels = self.metadata.classes.labels
        return [labels[at] for part in self.score(self.tokenizer.array(texts)) for at in part.winners.tolist()]

    def predict_proba(self, texts: Iterable[Text]) -> np.ndarray:
        """Documents × classes, with the columns in the order of `labels`."""
        parts = [self.probabilities(part) for part in self.score(self.tokenizer.array(texts))]
        return np.concatenate(parts) if parts else np.zeros((0, len(self.labels)))

    def explain(self, text: Text) -> dict[str, Any]:
        """Why the winner beat the runner-up, term by term."""
        return explanation.explain(self, text)

    def top_terms(self, count: int = 10) -> dict[Any, list[str]]:
        """Each class's most telling terms."""
        return explanation.top_terms(self, count)

    def transform(self, docs: "DataFrame", **options: Any) -> "DataFrame":
        """Add prediction, probability and known_terms. Lazy, and works on streams."""
        from nbspark.spark.scoring import transform

        return transform(self, docs, **options)

    def register(self, spark: "SparkSession", name: str = "classify") -> None:
        """Make `name(text)` give the predicted label in Spark SQL."""
        from nbspark.spark.scoring import register

        register(self, spark, name)

    def save(self, path: str | os.PathLike[str], spark: "SparkSession | None" = None) -> None:
        """Add this model, with its counts, to a model folder as the next version."""
        from nbspark.workflows.stored import save

        save(self, path, spark)

    def score(self, texts: pa.Array) -> Iterator[Scored]:
        """Prepared texts, in blocks of bounded size."""
        for _, chunk in chunks(texts, most_rows=max(MAX_CELLS // len(self.metadata.classes.names), 1)):
            tokens = self.tokenizer(chunk)
            bags = self._vocabulary.bags(tokens)
            scores = self.scorer.scores(bags)
            yield Scored(scores, winners(scores), bags.lengths, tokens.offsets[1:] - tokens.offsets[:-1])

    def probabilities(self, scored: Scored) -> np.ndarray:
        return posterior(scored.scores, self.scorer.variant.evidence(scored.known), self.metadata.calibration)

    def rows_of(self, terms: list[str]) -> np.ndarray:
        return self._vocabulary.find(Strings.of(pa.array(terms, pa.large_string())))

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.metadata.tokens)

    @cached_property
    def scorer(self) -> Scorer:
        settings, classes = self.metadata.settings, self.metadata.classes
        assert settings.variant is not None and settings.alpha is not None
        margins, priors = Margins(self.counts, classes.sizes), classes.priors(settings.priors)
        return Scorer(VARIANTS[settings.variant], settings.alpha, self.counts, margins, priors)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.counts.terms)
