"""The fitted model: it scores, decides and explains, with no Spark and no storage."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain, pairwise
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from nbspark.counts.table import Counts
from nbspark.errors import InputError
from nbspark.model import explanation, weights_file
from nbspark.model.calibration import to_probabilities
from nbspark.model.decisions import decide_class, decide_labels, likeliest_first
from nbspark.model.likelihoods import likelihoods, most_telling_terms
from nbspark.model.linear import find_winners
from nbspark.model.metadata import ModelMetadata
from nbspark.model.refinement import Refinement
from nbspark.model.scorer import Scorer
from nbspark.model.weights import Margins
from nbspark.text.strings import Strings, chunks
from nbspark.text.tokenizer import Text, Tokenizer
from nbspark.text.vocabulary import UNKNOWN, Vocabulary

MAX_CELLS = 2**19  # documents × classes scored at once
MIN_CELLS = 2**16  # smaller chunks are joined, because every step after scoring has a fixed cost for each block
BYTES_PER_TASK = 2**20  # `predict` shares a larger batch among threads


class Scored(NamedTuple):
    """The scores of one block of documents."""

    scores: np.ndarray  # documents × classes
    known: np.ndarray  # how many of each document's tokens the model knows
    tokens: np.ndarray  # how many tokens each has
    winners: np.ndarray  # the class with the highest score; `Classifier.decide` gives the prediction


class Classifier:
    """One instance may be used from many threads at once."""

    def __init__(
        self, metadata: ModelMetadata, counts: Counts, refinement: Refinement | None = None, packed: bytes | None = None
    ) -> None:
        self.metadata = metadata
        self.counts = counts  # the terms in use, with the one column that the variant reads
        self.refinement = refinement  # it is stored even while unused, so that updates can go on learning
        self._packed = packed
        self._lock = threading.Lock()
        self._tables: tuple[Vocabulary, Scorer] | None = None

    @property
    def parts(self) -> tuple[ModelMetadata, Counts, Refinement | None, bytes | None]:
        """The constructor's arguments, from which a subclass makes the same model."""
        return self.metadata, self.counts, self.refinement, self._packed

    @classmethod
    def from_bytes(cls, packed: bytes, where: object = "The model") -> Self:
        return cls(*weights_file.unpack(packed, where), packed)

    def to_bytes(self) -> bytes:
        """The weights file: what is stored, exported and sent to workers."""
        self._packed = self._packed or weights_file.pack(self.metadata, self.counts, self.refinement)
        return self._packed

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        settings = self.metadata.settings
        kind = f"{settings.variant}, alpha={settings.alpha:g}" + ", refined" * self.metadata.is_refined
        return f"<nbspark.{type(self).__name__} {kind}, {len(self.labels)} classes, {len(self.counts.terms):,} terms>"

    @property
    def labels(self) -> list[Any]:
        return list(self.metadata.classes.labels)

    @property
    def is_multilabel(self) -> bool:
        return self.metadata.classes.is_multilabel

    @property
    def terms(self) -> list[str]:
        """The terms in use, sorted."""
        return sorted(self.counts.terms.to_pylist())

    @property
    def summary(self) -> dict[str, Any]:
        """What the commands print with --json."""
        return self.metadata.summary() | {"terms": len(self.counts.terms)}

    @property
    def priors(self) -> dict[Any, float]:
        """P(class), by label."""
        log_priors = self.scorer.log_priors[None, : len(self.labels)]
        classes = self.metadata.classes
        if self.is_multilabel:
            priors = to_probabilities(log_priors, np.zeros(1), None, classes.names, is_multilabel=True)[0]
        else:
            priors = classes.priors(self.metadata.settings.priors)
        return dict(zip(self.labels, priors.tolist(), strict=True))

    def likelihood(self, term: str) -> dict[Any, float]:
        """P(term | class), by label. The complement variants give P(term | any other class)."""
        for spelling in (term, " ".join(self.tokenize(term))):
            if (row := self.rows_of([spelling])[0]) != UNKNOWN:
                return dict(zip(self.labels, likelihoods(self.metadata, self.counts, row).tolist(), strict=True))
        raise InputError(f"The model does not use the term {term!r}.")

    def tokenize(self, text: Text) -> list[str]:
        return self.tokenizer.tokenize(text)

    def predict(self, texts: Iterable[Text]) -> list[Any]:
        """Each document's label, or its list of labels, most probable first, if the model gives several."""
        return list(chain.from_iterable(self._map_blocks(self._predictions, texts)))

    def predict_proba(self, texts: Iterable[Text]) -> np.ndarray:
        """Documents × classes, with the columns in the order of `labels`."""
        return np.concatenate([np.zeros((0, len(self.labels))), *self._map_blocks(self.probabilities, texts)])

    def explain(self, text: Text) -> dict[str, Any]:
        """Why the prediction beat the runner-up, term by term."""
        return explanation.explain(self._analyse(text))

    def top_terms(self, count: int = 10) -> dict[Any, list[str]]:
        """Each class's most telling terms."""
        return dict(zip(self.labels, most_telling_terms(self.metadata, self.counts, count), strict=True))

    def score(self, texts: pa.Array) -> Iterator[Scored]:
        """Score prepared texts, in blocks of bounded size."""
        classes = len(self.metadata.classes.names)
        waiting = []
        first_row = 0
        for rows, chunk in chunks(texts, max(MAX_CELLS // classes, 1)):
            waiting.append(self._score_chunk(chunk))
            if (rows.stop - first_row) * classes >= MIN_CELLS or rows.stop == len(texts):
                is_alone = len(waiting) == 1
                scores, known, tokens = waiting[0] if is_alone else map(np.concatenate, zip(*waiting, strict=True))
                yield Scored(scores, known, tokens, find_winners(scores))
                waiting = []
                first_row = rows.stop

    def probabilities(self, scored: Scored) -> np.ndarray:
        """Documents × classes."""
        is_refined = self.metadata.is_refined
        lengths = np.maximum(scored.known, 1) if is_refined else self.scorer.variant.calibration_lengths(scored.known)
        names = self.metadata.classes.names
        return to_probabilities(scored.scores, lengths, self.metadata.calibration, names, self.is_multilabel)

    def decide(self, scored: Scored, probabilities: np.ndarray | None = None) -> np.ndarray:
        """Each document's class number; or, with several labels, a documents × classes matrix of booleans."""
        tuning = self.metadata.tuning
        if not self.is_multilabel and tuning.operating_point is None:
            return scored.winners
        probabilities = self.probabilities(scored) if probabilities is None else probabilities
        if self.is_multilabel:
            return decide_labels(probabilities, self.metadata.classes, tuning.label_rule, tuning.operating_point)
        return decide_class(scored.winners, probabilities, self.metadata.classes, tuning.operating_point)

    def rows_of(self, terms: list[str]) -> np.ndarray:
        """Where these terms are in `counts`, or UNKNOWN."""
        return self._load_tables()[0].find(Strings.of(pa.array(terms, pa.large_string())))

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.metadata.tokens)

    @property
    def scorer(self) -> Scorer:
        return self._load_tables()[1]

    @property
    def _refinement_in_use(self) -> Refinement | None:
        return self.refinement if self.metadata.is_refined else None

    def _score_chunk(self, texts: Strings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first three fields of Scored."""
        vocabulary, scorer = self._load_tables()
        tokens = self.tokenizer(texts)
        bags = vocabulary.bags(tokens, repeats=scorer.variant.is_additive)
        scores = scorer.scores(bags)
        if refinement := self._refinement_in_use:
            scores = refinement.scores(tokens, scores)
        return scores, bags.lengths, np.diff(tokens.offsets)

    def _load_tables(self) -> tuple[Vocabulary, Scorer]:
        """Built at first use, because training and inspecting do not need them."""
        with self._lock:
            if self._tables is None:
                classes = self.metadata.classes
                with ThreadPoolExecutor(2) as pool:
                    if refinement := self._refinement_in_use:
                        pool.submit(attrgetter("tables"), refinement)  # which are cached
                    vocabulary = pool.submit(Vocabulary.of, self.counts.terms)
                    scorer = Scorer(self.metadata.settings, classes, self.counts, Margins(self.counts, classes.sizes))
                self._tables = vocabulary.result(), scorer
            return self._tables

    def _map_blocks[Result](self, work: Callable[[Scored], Result], texts: Iterable[Text]) -> list[Result]:
        """`work` of each scored block of Python's documents, in order."""
        prepared = self.tokenizer.array(_text_column(texts))
        tasks = prepared.nbytes // BYTES_PER_TASK
        if tasks < 2:
            return [work(scored) for scored in self.score(prepared)]
        cuts = [len(prepared) * task // tasks for task in range(tasks + 1)]
        slices = [prepared[start:stop] for start, stop in pairwise(cuts)]
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return list(chain.from_iterable(pool.map(lambda part: list(map(work, self.score(part))), slices)))

    def _predictions(self, scored: Scored) -> list[Any]:
        labels = self.metadata.classes.labels
        if not self.is_multilabel:
            return [labels[number] for number in self.decide(scored).tolist()]
        probabilities = self.probabilities(scored)
        documents, numbers = likeliest_first(self.decide(scored, probabilities), probabilities)
        lists: list[list[Any]] = [[] for _ in probabilities]
        for document, number in zip(documents.tolist(), numbers.tolist(), strict=True):
            lists[document].append(labels[number])
        return lists

    def _analyse(self, text: Text) -> explanation.Analysis:
        prepared = self.tokenizer.array([text])
        (scored,) = self.score(prepared)
        probabilities = self.probabilities(scored)
        tokens = self.tokenizer(Strings.of(prepared))
        refinement = self._refinement_in_use
        return explanation.Analysis(
            classes=self.metadata.classes,
            scorer=self.scorer,
            vocabulary=self.counts.terms,
            bags=self._load_tables()[0].bags(tokens),
            tokens=tokens.strings.to_list(),
            refined=refinement.explain(tokens) if refinement else None,
            scores=scored.scores[0],
            probabilities=probabilities[0],
            decision=self.decide(scored, probabilities)[0],
        )


def _text_column(texts: Any) -> Any:
    """A pandas or Arrow table stands for its column `text`. Iterating over one would give its column names."""
    names = getattr(texts, "column_names", None) or getattr(texts, "columns", None)
    if names is None:
        return texts
    matches = [name for name in names if str(name).strip().lower() == "text"]
    if len(matches) != 1:
        raise InputError("This table does not have one column named text. Give the column itself: table['body'].")
    return texts[matches[0]]
