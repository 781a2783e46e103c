"""Which spellings are one label. Training, updating, merging, evaluating and the options all ask here."""

import re
import unicodedata
from collections.abc import Hashable
from decimal import Decimal, InvalidOperation

import numpy as np
import pyarrow as pa

from nbspark.labels.spelling import LabelType

# pandas writes 1 as 1.0 once a column has a blank. 01 and 1.10 are not touched, since they may be codes.
_WHOLE_WITH_POINT = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")
_TRUTH_VALUES = {"false": Decimal(0), "true": Decimal(1)}
_MAX_DIGITS = 400  # more than any type of label holds


def fold(spelling: str) -> str:
    """The spelling without what wanders when people type: case, width, Unicode form, outer spaces and a final .0."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", spelling).casefold()).strip()
    whole = _WHOLE_WITH_POINT.fullmatch(folded)
    return whole[1] if whole else folded


def value_of(spelling: str) -> Decimal | None:
    """The number that a spelling stands for, with false as 0 and true as 1, or None for a word."""
    folded = fold(spelling)
    if folded in _TRUTH_VALUES:
        return _TRUTH_VALUES[folded]
    try:
        number = Decimal(folded)
    except InvalidOperation:
        return None
    return None if number.is_nan() or abs(number.adjusted()) > _MAX_DIGITS else number


class LabelMatcher:
    """Finds the class that a spelling belongs to. Where several would do, it is the one that was added first."""

    def __init__(self, model_type: LabelType) -> None:
        self._model_type = model_type
        self._names: set[str] = set()
        self._by_folding: dict[str, str] = {}
        self._by_value: dict[Hashable, str] = {}

    def find(self, spelling: str, source: LabelType) -> str | None:
        """The name of the class of a label from an input of this type, or None where there is no such class."""
        if spelling in self._names:
            return spelling
        are_both_text = self._model_type.is_text and source.is_text
        if are_both_text:
            may_fold = source.matching != "exact" and "folded" in (source.matching, self._model_type.matching)
            return self._by_folding.get(fold(spelling)) if may_fold else None
        return self._by_folding.get(fold(spelling)) or self._by_value.get(self._value(spelling))

    def add(self, name: str) -> str:
        """Start a class, and return its name."""
        self._names.add(name)
        self._by_folding.setdefault(fold(name), name)
        if (value := self._value(name)) is not None:
            self._by_value.setdefault(value, name)
        return name

    def _value(self, spelling: str) -> Hashable:
        """Numbers that the model's type cannot tell apart have the same value."""
        number = value_of(spelling)
        if number is not None and pa.types.is_floating(self._model_type.arrow):
            return np.float32(float(number)) if self._model_type.kind == "float" else float(number)
        return number

    def name_for(self, spelling: str) -> str:
        """The name of a new class. A model of whole numbers calls 2.0 "2", and one of booleans calls 1 "true"."""
        number = None if self._model_type.is_text else value_of(spelling)
        if number is None or not number.is_finite():
            return spelling
        if self._model_type.kind == "boolean":
            return {0: "false", 1: "true"}.get(number, spelling)  # type: ignore[call-overload]
        is_whole = number == number.to_integral_value()
        if is_whole and (pa.types.is_integer(self._model_type.arrow) or fold(spelling) in _TRUTH_VALUES):
            return str(int(number))
        return spelling
