"""The classes of a model: their names, their values and their sizes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from nbspark.errors import InputError, listed
from nbspark.labels.matching import LabelMatcher
from nbspark.labels.spelling import TYPED_BY_USER, LabelType

MAX_CLASSES = 100_000
ALL = ""  # the last column of a multi-label model's counts, which counts every document once
WEIGHT_UNIT = 10**6  # weights are whole millionths, so that they add and subtract exactly
MAX_TOTAL_WEIGHT = 2 * 10**9  # beyond this, counts in millionths would overflow


@dataclass(frozen=True)
class Classes:
    """The classes in sorted order of their values. Each is named by the spelling of its label."""

    kind: str
    names: tuple[str, ...]
    documents: tuple[int, ...]  # the rows in each class
    matching: str = "plain"  # "folded" once the model has seen labels that people typed
    spellings: Mapping[str, str] = field(default_factory=dict)  # other spellings that were counted, with their classes
    all_documents: int | None = None  # only for a multi-label model, whose classes overlap
    weights: tuple[int, ...] | None = None  # only where documents had weights: the sum for each of `columns`

    @classmethod
    def of(cls, kind: str, documents: Mapping[str, int]) -> Classes:
        """The classes of an ordinary model, from the number of documents in each."""
        kind = "string" if LabelType(kind).is_text else kind
        names = sorted_names([name for name, count in documents.items() if count], kind)
        return cls(kind, names, tuple(documents[name] for name in names))

    @property
    def label_type(self) -> LabelType:
        return LabelType(self.kind, self.matching, self.is_multilabel)

    @property
    def is_multilabel(self) -> bool:
        return self.all_documents is not None

    @property
    def total_documents(self) -> int:
        return sum(self.documents) if self.all_documents is None else self.all_documents

    @property
    def weight_unit(self) -> int:
        """What one unweighted document adds to `sizes` and to the counts."""
        return 1 if self.weights is None else WEIGHT_UNIT

    @property
    def columns(self) -> tuple[str, ...]:
        """The labels of the model's counts."""
        return (*self.names, ALL) if self.is_multilabel else self.names

    @cached_property
    def sizes(self) -> np.ndarray:
        """The documents in each of `columns`, in the units of the counts."""
        rows = (*self.documents, self.all_documents) if self.is_multilabel else self.documents
        return np.array(rows if self.weights is None else self.weights, np.int64)

    @property
    def total_size(self) -> int:
        """All the documents, each once, in the units of the counts."""
        return int(self.sizes[-1] if self.is_multilabel else self.sizes.sum())

    @cached_property
    def array(self) -> pa.Array:
        """The labels, in their own type."""
        return _cast(self.names, self.kind)

    @cached_property
    def labels(self) -> list[Any]:
        return self.array.to_pylist()

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    def by_name(self) -> dict[str, int]:
        return dict(zip(self.names, self.documents, strict=True))

    def largest_first(self) -> list[str]:
        documents = self.by_name()
        return sorted(documents, key=lambda name: (-documents[name], name))

    def match(self, spellings: Iterable[str], source: LabelType = TYPED_BY_USER) -> list[int]:
        """The class of each spelling from an input of this type, or -1 where the model has no such class."""
        names = (self._matcher.find(self.spellings.get(spelling, spelling), source) for spelling in spellings)
        return [-1 if name is None else self.index[name] for name in names]

    def priors(self, given: str | Mapping[str, float] | None, sizes: np.ndarray | None = None) -> np.ndarray:
        """P(class), from the option --priors. `sizes` stands in for the classes' own, as in a validation fold."""
        weights = (self.sizes if sizes is None else sizes)[: len(self.names)].astype(np.float64)
        if given == "uniform":
            weights = np.ones(len(self.names))
        if isinstance(given, Mapping):
            by_class = dict(zip(self.match(given), given.values(), strict=True))
            if missing := [name for at, name in enumerate(self.names) if at not in by_class]:
                raise InputError(
                    f"--priors gives no weight for: {listed(missing)}. Weigh every class; "
                    "before an update that brings new ones, refit with --priors empirical or uniform."
                )
            weights = np.array([by_class[at] for at in range(len(self.names))])
        return weights / max(weights.sum(), np.finfo(float).tiny)

    def refuse_unknown(self, spellings: Iterable[str], flag: str) -> None:
        """Refuse an option that names a label which the model lacks."""
        spellings = list(spellings)
        unknown = [spelling for spelling, at in zip(spellings, self.match(spellings), strict=True) if at < 0]
        if unknown:
            raise InputError(f"{flag} names {listed(sorted(unknown))}, but the classes are: {listed(self.names)}.")

    def check(self) -> None:
        """Refuse classes that cannot make a classifier."""
        count = len(self.names)
        if not count:
            raise InputError("The model would have no labelled documents. Check the input and --label-col.")
        if count == 1:
            raise InputError(
                f"Every document has the label {self.labels[0]!r}, and a model needs two classes or more. "
                "Check --label-col, or set --label-from file if each file holds one class."
            )
        refuse_too_many(count)
        documents = max(self.total_documents, int(self.sizes.sum()) // self.weight_unit)
        if documents > 100 and count > 0.9 * documents:
            raise InputError(
                f"{self.total_documents:,} documents have {count:,} different labels, such as {self.names[0][:60]!r}. "
                "That is probably the wrong column: set --label-col."
            )

    def to_json(self) -> dict[str, Any]:
        optional = {
            "label_matching": self.matching,
            "spellings": dict(self.spellings) or None,
            "all_documents": self.all_documents,
            "class_weights": self.weights and list(self.weights),
        }
        given = {key: value for key, value in optional.items() if value is not None}
        return {"label_type": self.kind, "classes": self.by_name(), **given}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Classes:
        ordinary = cls.of(stored["label_type"], stored["classes"])
        weights = stored.get("class_weights")
        return cls(
            ordinary.kind,
            ordinary.names,
            ordinary.documents,
            matching=stored.get("label_matching") or ("exact" if ordinary.lookalikes() else "folded"),
            spellings=stored.get("spellings", {}),
            all_documents=stored.get("all_documents"),
            weights=weights and tuple(weights),
        )

    def lookalikes(self) -> dict[str, str]:
        """Each class whose name differs from a larger one's only as typed labels do, with that larger class."""
        matcher = LabelMatcher(TYPED_BY_USER)
        firsts = {name: matcher.find(name, TYPED_BY_USER) or matcher.add(name) for name in self.largest_first()}
        return {name: first for name, first in firsts.items() if name != first}

    @cached_property
    def _matcher(self) -> LabelMatcher:
        matcher = LabelMatcher(self.label_type)
        for name in self.largest_first():
            matcher.add(name)
        return matcher


def sorted_names(names: list[str], kind: str) -> tuple[str, ...]:
    """The names in the order of their values, so that 2 comes before 10."""
    values = names if kind == "string" else _cast(names, kind).to_pylist()
    return tuple(name for _, name in sorted(zip(values, names, strict=True)))


def refuse_too_many(count: int) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"There are over {MAX_CLASSES:,} different labels, the limit. Is --label-col the right column?"
        )


def _cast(names: Iterable[str], kind: str) -> pa.Array:
    return pa.array(names, pa.string()).cast(LabelType(kind).arrow)
