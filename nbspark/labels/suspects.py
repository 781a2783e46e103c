"""Classes that are probably accidents of the input. They may also be real, so they are pointed out and kept."""

from statistics import median

from nbspark.errors import listed
from nbspark.labels.classes import Classes
from nbspark.labels.matching import fold

# What R, pandas, databases and spreadsheets write for a missing value.
_MISSING_MARKS = {"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nil", "?", "-"}
_TINY_SHARE = 0.01  # of the median class


def suspect_class_notes(classes: Classes) -> list[str]:
    documents = classes.by_name()
    notes = []
    if alike := classes.lookalikes():
        pairs = listed(f"{name!r} and {other!r}" for name, other in alike.items())
        notes.append(f"These labels look alike but are separate classes: {pairs}.")
    marks = [name for name in documents if fold(name) in _MISSING_MARKS]
    if marks:
        notes.append(
            f"These classes are spelled like a missing label: {_with_sizes(marks, documents)}. "
            "If they are missing labels, leave them blank."
        )
    usual = median(documents.values())
    tiny = [name for name, size in documents.items() if size <= max(1, _TINY_SHARE * usual) < usual]
    tiny = [name for name in tiny if name not in marks]
    if tiny and not classes.is_multilabel:  # where rare labels are the rule
        notes.append(
            f"These classes are tiny: {_with_sizes(tiny, documents)}. Check for a stray header or a mistyped label."
        )
    return notes


def _with_sizes(names: list[str], documents: dict[str, int]) -> str:
    return listed((f"{name!r} ({documents[name]:,})" for name in names), 10)
