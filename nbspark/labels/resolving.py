"""From the spellings that each batch held to the classes of a model.

Stored counts keep the input's own spellings. So the classes are worked out afresh from all of a model's batches, and
come out as one training on those batches would give them.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from nbspark.errors import InputError, listed
from nbspark.labels.classes import ALL, MAX_TOTAL_WEIGHT, WEIGHT_UNIT, Classes, refuse_too_many, sorted_names
from nbspark.labels.matching import LabelMatcher, fold, value_of
from nbspark.labels.spelling import LabelType

# Two reserved spellings turn the sum over the classes into the sum over the documents. A document with none of the
# labels is counted under NO_LABEL, and one with n labels is counted n - 1 times under SURPLUS. A document with one
# label needs neither, so ordinary batches and multi-label batches add up.
NO_LABEL = "\0no label"
SURPLUS = "\0surplus"
RESERVED = (NO_LABEL, SURPLUS)

_SPELLED_AS = {
    "double": re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+(E-?\d+)?)?|-?Infinity", re.ASCII),
    "boolean": re.compile("true|false"),
}


@dataclass(frozen=True)
class LabelCounts:
    """How many of a batch's documents have each spelling, the two reserved ones included."""

    label_type: LabelType
    documents: Mapping[str, int]
    weights: Mapping[str, int] | None = None  # in millionths, where the batch had weights

    @classmethod
    def of(cls, declared: LabelType, documents: Mapping[str, int], weights: Mapping[str, int] | None) -> LabelCounts:
        """JSON declares its labels' type by its first records, so the type is widened to fit the later ones."""
        spellings = [spelling for spelling in documents if spelling not in RESERVED]
        kind = declared.kind
        if kind == "bigint" and not all(map(_is_long, spellings)):
            kind = "double"
        if kind in _SPELLED_AS and not all(map(_SPELLED_AS[kind].fullmatch, spellings)):
            kind = "string"
        return cls(LabelType(kind, declared.matching), dict(sorted(documents.items())), weights and dict(weights))

    @property
    def spellings(self) -> list[str]:
        return [spelling for spelling in self.documents if spelling not in RESERVED]

    @property
    def total_documents(self) -> int:
        return _documents_once(self.documents)

    @property
    def millionths(self) -> Mapping[str, int]:
        return self.weights or {spelling: count * WEIGHT_UNIT for spelling, count in self.documents.items()}


def resolve_classes(batches: Sequence[LabelCounts], known: Classes | None = None, may_retype: bool = False) -> Classes:
    """The classes of these batches. Those that a model already has, in `known`, keep their names and their type.

    With `may_retype`, labels that do not fit that type turn all the labels into text.
    """
    model_type = _model_type(batches, known)
    class_of = _name_spellings(batches, model_type, known)
    refuse_too_many(len(set(class_of.values())))
    try:
        names = sorted_names(list(set(class_of.values())), model_type.kind)
    except pa.ArrowInvalid as error:
        if known and may_retype:
            return resolve_classes(batches, replace(known, kind="string"))
        raise InputError(
            f"The model's labels are of type {model_type.kind}, and a new label is not. {error}. "
            "Check --label-col, or set --allow-new-labels to turn all the labels into text."
        ) from None
    documents = _by_class([batch.documents for batch in batches], class_of)
    is_multilabel = model_type.is_list or documents[SURPLUS] > 0
    classes = Classes(
        model_type.kind,
        names,
        tuple(documents[name] for name in names),
        model_type.matching,
        spellings={spelling: name for spelling, name in sorted(class_of.items()) if spelling != name},
        all_documents=documents[ALL] if is_multilabel else None,
    )
    if all(batch.weights is None for batch in batches):
        return classes
    weights = _by_class([batch.millionths for batch in batches], class_of)
    refuse_too_heavy(weights[ALL] + weights[SURPLUS])
    return replace(classes, weights=tuple(weights[column] for column in classes.columns))


def refuse_unrelated(batch: LabelCounts, known: Classes) -> None:
    """Refuse numbers where the model has words, or words where it has numbers, unless some of the labels match."""
    spellings = batch.spellings
    if not spellings or max(known.match(spellings, batch.label_type)) >= 0:
        return
    if _are_numbers(spellings) != _are_numbers(known.names):
        raise InputError(
            f"The new labels ({listed(sorted(spellings), 8)}) are of another kind than the model's "
            f"({listed(known.names, 8)}), and none matches. Check --label-col, or set --allow-new-labels to add them."
        )


def refuse_too_heavy(millionths: float) -> None:
    if millionths > MAX_TOTAL_WEIGHT * WEIGHT_UNIT:
        raise InputError(f"The weights add up to more than {MAX_TOTAL_WEIGHT:,}, the limit. Scale them down.")


def _model_type(batches: Sequence[LabelCounts], known: Classes | None) -> LabelType:
    first = known.label_type if known else replace(batches[0].label_type, is_list=False)
    is_folded = first.matching == "folded" or any(batch.label_type.matching == "folded" for batch in batches)
    return LabelType("string" if first.is_text else first.kind, "folded" if is_folded else "plain", first.is_list)


def _name_spellings(batches: Sequence[LabelCounts], model_type: LabelType, known: Classes | None) -> dict[str, str]:
    """The name of each spelling's class: the model's own, or else the class's commonest spelling."""
    sources: dict[str, LabelType] = {}
    for batch in sorted(batches, key=lambda batch: (batch.label_type.is_text, batch.label_type.matching == "exact")):
        sources |= dict.fromkeys(batch.spellings, batch.label_type)  # text, and exact text above all, has the last word
    documents = _by_class([batch.documents for batch in batches], {})

    def precedence(spelling: str) -> tuple[bool, bool, int, str]:
        has_needless_point = "." in spelling and "." not in fold(spelling)
        return not sources[spelling].is_text, has_needless_point, -documents[spelling], spelling

    matcher = LabelMatcher(model_type)
    for name in known.largest_first() if known else ():
        if matcher.find(name, sources.get(name, model_type)) is None:
            matcher.add(name)
    return {
        spelling: matcher.find(spelling, sources[spelling]) or matcher.add(matcher.name_for(spelling))
        for spelling in sorted(sources, key=precedence)
    }


def _by_class(parts: Iterable[Mapping[str, int]], class_of: Mapping[str, str]) -> Counter[str]:
    """The amounts of each class and reserved spelling, and under ALL the amount of all the documents."""
    totals: Counter[str] = Counter()
    for amounts in parts:
        for spelling, amount in amounts.items():
            totals[class_of.get(spelling, spelling)] += amount
    totals[ALL] = _documents_once(totals)
    return totals


def _documents_once(amounts: Mapping[str, int]) -> int:
    return sum(-amount if spelling == SURPLUS else amount for spelling, amount in amounts.items())


def _is_long(spelling: str) -> bool:
    return re.fullmatch(r"-?(0|[1-9][0-9]{0,18})", spelling) is not None and -(2**63) <= int(spelling) < 2**63


def _are_numbers(spellings: Iterable[str]) -> bool:
    return all(value_of(spelling) is not None for spelling in spellings)
