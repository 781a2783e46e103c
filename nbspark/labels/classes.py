"""Labels travel as text. Here their spellings become classes, with the values and type that the input had."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.errors import InputError, listed

MAX_CLASSES = 100_000
_NUMBERS = {
    "tinyint": "int8",
    "smallint": "int16",
    "int": "int32",
    "bigint": "int64",
    "float": "float",
    "double": "double",
}
_OTHERS = {"boolean": "bool", "date": "date32"}


class LabelType(NamedTuple):
    """`kind` is Spark's name for the type. `typed` marks labels that people typed, whose spelling may wander."""

    kind: str
    typed: bool = False

    @property
    def is_number(self) -> bool:
        return self.kind in _NUMBERS or self.kind.startswith("decimal")

    @property
    def arrow(self) -> pa.DataType:
        if self.kind.startswith("decimal"):
            return pa.decimal128(*map(int, re.findall(r"\d+", self.kind)))
        return pa.type_for_alias((_NUMBERS | _OTHERS).get(self.kind, "string"))


@dataclass(frozen=True)
class Classes:
    """The classes in sorted order of their values, each named by its label as text."""

    kind: str
    names: tuple[str, ...]
    documents: tuple[int, ...]

    @classmethod
    def of(cls, kind: str, documents: Mapping[str, int]) -> "Classes":
        kind = "string" if LabelType(kind).arrow == pa.string() else kind
        names = [name for name, count in documents.items() if count]
        names = [name for _, name in sorted(zip(_values(names, kind).to_pylist(), names, strict=True))]
        return cls(kind, tuple(names), tuple(documents[name] for name in names))

    @cached_property
    def array(self) -> pa.Array:
        return _values(list(self.names), self.kind)

    @cached_property
    def labels(self) -> list[Any]:
        return self.array.to_pylist()

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array(self.documents, np.int64)

    def by_name(self) -> dict[str, int]:
        return dict(zip(self.names, self.documents, strict=True))

    def renames(self, spellings: Mapping[str, int], source: LabelType) -> dict[str, str]:
        """The class of each spelling that is not itself its name: one we have, or else the commonest of its kind."""
        numeric = source.is_number or LabelType(self.kind).is_number
        folding = source.typed or "boolean" in (source.kind, self.kind)
        known: dict[Hashable, str] = {}
        for name in _commonest_first(self.by_name()):
            known.setdefault(_identity(name, numeric, folding), name)
        unknown = (spelling for spelling in _commonest_first(spellings) if spelling not in self.index)
        named = {s: known.setdefault(_identity(s, numeric, folding), self._new_name(s)) for s in unknown}
        return {spelling: name for spelling, name in named.items() if spelling != name}

    def lookalikes(self) -> dict[str, str]:
        """Classes that differ from a larger one only in case, width, Unicode form or outer spaces."""
        return Classes.of("string", {}).renames(self.by_name(), LabelType("string", typed=True))

    def priors(self, given: str | Mapping[str, float] | None, sizes: np.ndarray | None = None) -> np.ndarray:
        weights = np.ones(len(self.names)) if given == "uniform" else self.sizes if sizes is None else sizes
        if isinstance(given, Mapping):
            by_class = self.named(given)
            if missing := [name for name in self.names if name not in by_class]:
                raise InputError(
                    f"--priors gives no weight for: {listed(missing)}. Weigh every class; "
                    "before an update that brings new ones, refit with --priors empirical or uniform."
                )
            weights = np.array([by_class[name] for name in self.names])
        return weights / max(weights.sum(), np.finfo(float).tiny)

    def named(self, weights: Mapping[str, float]) -> dict[str, float]:
        renames = self.renames(dict.fromkeys(weights, 1), LabelType("string", typed=True))
        return {renames.get(label, label): weight for label, weight in weights.items()}

    def check(self) -> None:
        """Refuse classes that cannot make a classifier."""
        count, documents = len(self.names), sum(self.documents)
        if not count:
            raise InputError("The model would have no labelled documents. Check the input and --label-col.")
        if count == 1:
            raise InputError(f"Every document has the label {self.labels[0]!r}, and a model needs two classes or more.")
        refuse_too_many(count)
        if documents > 100 and count > 0.9 * documents:
            raise InputError(
                f"{documents:,} documents have {count:,} different labels, such as {self.names[0][:60]!r}. "
                "That is probably the wrong column: set --label-col."
            )

    def _new_name(self, spelling: str) -> str:
        return spelling.removesuffix(".0") if pa.types.is_integer(LabelType(self.kind).arrow) else spelling


def renamed(documents: Mapping[str, int], renames: Mapping[str, str]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for spelling, count in documents.items():
        totals[renames.get(spelling, spelling)] += count
    return totals


def refuse_too_many(count: int) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"There are over {MAX_CLASSES:,} different labels, the limit. Is --label-col the right column?"
        )


def _commonest_first(documents: Mapping[str, int]) -> list[str]:
    return sorted(documents, key=lambda name: (-documents[name], name))


def _identity(spelling: str, numeric: bool, folding: bool) -> Hashable:
    if numeric:
        with suppress(InvalidOperation):
            if (number := Decimal(spelling)).is_finite():
                return number
    if folding:
        return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", spelling).casefold()).strip()
    return spelling


def _values(names: list[str], kind: str) -> pa.Array:
    try:
        return pa.array(names, pa.string()).cast(LabelType(kind).arrow)
    except pa.ArrowInvalid as error:
        raise InputError(f"The model's labels are of type {kind}, and a new label is not. {error}") from None
