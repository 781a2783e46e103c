"""Column names: checked, matched between files, and made ready for the rest of nbspark."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import reduce
from itertools import chain, count

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import AtomicType, DataType, NullType, NumericType, StringType

from nbspark.errors import InputError
from nbspark.inputs.parts import ReadOptions
from nbspark.options.inputs import InputSettings
from nbspark.spark.corpus import TYPED_LABELS, Corpus, column, find_column, header_key, printable

_SPACES = " \t\r\n\v\f\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"


def missing_columns(names: Sequence[str], request: ReadOptions) -> list[tuple[str, str]]:
    keys = set(map(header_key, names))
    return [(name, flag) for name, flag in request.required if header_key(name) not in keys]


def check_columns(names: Sequence[str], request: ReadOptions, holder: str) -> None:
    for name, flag in request.required:
        find_column(names, name, flag, holder)


def unique_names(names: Sequence[str], first: Collection[str] = ()) -> list[str]:
    """Number the repeats, which Spark could not tell apart. Names in `first` have the first claim."""
    unique = list(names)
    taken: set[str] = set()
    reserved = set(map(header_key, names))
    for at in sorted(range(len(names)), key=lambda at: names[at] not in first):
        if header_key(names[at]) in taken:
            numbered = (f"{names[at]}_{number}" for number in count(2))
            unique[at] = next(name for name in numbered if header_key(name) not in taken | reserved)
        taken.add(header_key(unique[at]))
    return unique


def stacked(frames: Sequence[DataFrame]) -> DataFrame:
    """The rows of all frames, in order. Columns are matched by name, and one of mixed types becomes text."""
    if len(frames) == 1:
        return frames[0]
    names: dict[str, str] = {}
    types: dict[str, set[DataType]] = defaultdict(set)
    for field in chain.from_iterable(frame.schema for frame in frames):
        types[names.setdefault(header_key(field.name), field.name)].add(field.dataType)
    as_text = {name for name, kinds in types.items() if _needs_text(name, kinds - {NullType()})}
    aligned = [frame.select([_aligned(frame, name, name in as_text) for name in types]) for frame in frames]
    return reduce(lambda above, below: above.union(below), aligned)


def with_typed_labels(frame: DataFrame, settings: InputSettings) -> DataFrame:
    """Labels that people typed are trimmed, and marked so that their spellings can be merged."""
    name = _named(frame, settings.label_col)
    if name is None or frame.schema[name].dataType != StringType():
        return frame
    trimmed = F.btrim(column(name), F.lit(_SPACES))
    metadata = {} if settings.exact_labels else {TYPED_LABELS: True}
    label = F.when(trimmed != "", trimmed).alias(name, metadata=metadata)
    return frame.select([label if other == name else column(other) for other in frame.columns])


def spilled_rows(frame: DataFrame, unnamed: Collection[str]) -> int:
    """Costs a pass over the input, but only over one whose header ends in unnamed columns."""
    if not unnamed:
        return 0
    return frame.where(F.trim(F.concat_ws("", *map(column, unnamed))) != "").count()


def standardized(corpus: Corpus) -> DataFrame:
    """The frame with its text as `text` and its label as `label`. Other columns of those names get a number."""
    frame, columns = corpus.frame, corpus.columns
    texts = [frame.columns[find_column(frame.columns, name, "--text-col")] for name in columns.text_col]
    roles = {texts[0]: "text"} if len(texts) == 1 else {}
    if (label := _named(frame, columns.label_col)) and label not in texts:
        roles[label] = "label"
    joined = [corpus.text().alias("text")] if len(texts) > 1 else []
    others = [name for name in frame.columns if name not in roles]
    standard = ["text", "label"] if "label" in roles.values() else ["text"]
    names = roles | dict(zip(others, unique_names([*standard, *others])[len(standard) :], strict=True))
    return frame.select(*(column(name).alias(names[name]) for name in frame.columns), *joined)


def _named(frame: DataFrame, wanted: str) -> str | None:
    alike = [name for name in frame.columns if header_key(name) == header_key(wanted)]
    return wanted if wanted in alike else next(iter(alike), None)


def _needs_text(name: str, kinds: set[DataType]) -> bool:
    if len({kind.simpleString() for kind in kinds}) < 2 or all(isinstance(kind, NumericType) for kind in kinds):
        return False
    if not all(isinstance(kind, AtomicType) for kind in kinds):
        found = " and ".join(sorted(kind.simpleString() for kind in kinds))
        raise InputError(f"Column {name!r} holds {printable(found)} in different files. Read them separately.")
    return True


def _aligned(frame: DataFrame, name: str, as_text: bool) -> Column:
    own = _named(frame, name)
    values = F.lit(None) if own is None else column(own)
    return (values.cast("string") if as_text else values).alias(name)
