"""Which columns hold the text, the label and the weight, and how a batch of rows becomes documents."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nbspark.errors import InputError, printable, shown
from nbspark.inputs.columns import field_at, find_path, values_of
from nbspark.inputs.widening import is_bytes, is_list, is_text, plain_type, widen, with_items
from nbspark.labels.spelling import LabelType, label_type_of, spell
from nbspark.options.inputs import ColumnSettings

_SPACES = " \t\r\n\v\f\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
_HIVE_NULL = "\\N"  # how Hive, MySQL and PostgreSQL write a missing value
_STRINGS = pa.list_(pa.string())


@dataclass(frozen=True)
class Layout:
    """What the workers need to know of a corpus. It holds no engine, so a step can carry it."""

    columns: ColumnSettings
    schema: pa.Schema  # has at least the text, label and weight columns that the input has
    matching: str = "plain"  # which spellings of a label are one class; see LabelType
    is_hand_typed: bool = False  # as in CSV, where labels are trimmed and a blank one is no label
    no_label: int | None = None  # a number that stands for no label

    @cached_property
    def is_tokenized(self) -> bool:
        """Whether the text comes as lists of tokens. A column that cannot be the text is an error."""
        fields = [self._field(name, "--text-col") for name in self.columns.text_col]
        for field in fields:
            if not (_holds_text(field.type.value_type) if is_list(field.type) else _is_plain(field.type)):
                raise InputError(f"Column {field.name!r} holds {_describe(field)}, not text. Set --text-col.")
        if len({is_list(field.type) for field in fields}) > 1:
            raise InputError("--text-col names both text and arrays of tokens. Give columns of one kind.")
        return is_list(fields[0].type)

    @cached_property
    def label_type(self) -> LabelType:
        """A column that cannot be the label is an error."""
        name = self.columns.label_col
        field = self._field(name, "--label-col")
        kind = field.type.value_type if is_list(field.type) else field.type
        if not _is_plain(kind):
            raise InputError(f"Column {field.name!r} holds {_describe(field)}, not labels. Set --label-col.")
        texts = [find_path(self.schema, text, "--text-col") for text in self.columns.text_col]
        if find_path(self.schema, name, "--label-col") in texts:
            raise InputError(f"Column {field.name!r} is both the text and the label. Set --text-col or --label-col.")
        if self.columns.label_sep is not None:
            return label_type_of(_STRINGS, self.matching)
        return label_type_of(field.type, self.matching)

    @cached_property
    def text_type(self) -> pa.DataType:
        return _STRINGS if self.is_tokenized else pa.string()

    def document_schema(self, origin: bool = False) -> pa.Schema:
        fields = {"text": self.text_type, "label": _STRINGS if self.label_type.is_list else pa.string()}
        if self.columns.weight_col is not None:
            self._check_weights(self._field(self.columns.weight_col, "--weight-col"))
            fields["weight"] = pa.float64()
        return pa.schema(fields | ({"origin": pa.string()} if origin else {}))

    def documents_of(self, batch: pa.RecordBatch, origins: pa.Array | None = None) -> pa.RecordBatch:
        documents = {"text": self.text_of(batch), "label": self.spelled_labels(batch)}
        if self.columns.weight_col is not None:
            documents["weight"] = self._weights(batch, self.columns.weight_col)
        if origins is not None:
            documents["origin"] = origins
        return pa.RecordBatch.from_pydict(documents)

    def text_of(self, batch: pa.RecordBatch) -> pa.Array:
        """Each row's document. Several columns are joined by line breaks, leaving out those that are null."""
        parts = [self._text_column(batch, name) for name in self.columns.text_col]
        if len(parts) == 1:
            return parts[0]
        if self.is_tokenized:
            return _concatenate_lists(parts)
        joined = parts[0]
        for part in parts[1:]:
            joined = pc.coalesce(pc.binary_join_element_wise(joined, part, "\n"), joined, part)
        return joined.fill_null("")

    def clean_labels(self, labels: pa.Array) -> pa.Array:
        """The labels in their own type, with null for whatever stands for no label."""
        if self.is_hand_typed and is_text(labels.type):
            trimmed = pc.utf8_trim(labels, _SPACES)
            return _null_where(pc.is_in(trimmed, pa.array(["", _HIVE_NULL], trimmed.type)), trimmed)
        if self.no_label is not None and pa.types.is_signed_integer(labels.type):
            return _null_where(pc.equal(labels, self.no_label), labels)
        return labels

    def _text_column(self, batch: pa.RecordBatch, name: str) -> pa.Array:
        values = values_of(batch, name)
        if is_bytes(values.type):
            values = _decode(values, name)
        texts = widen(values, self.text_type, name)
        if self.is_hand_typed and not self.is_tokenized:
            return _null_where(pc.equal(texts, _HIVE_NULL), texts)
        return texts

    def spelled_labels(self, batch: pa.RecordBatch) -> pa.Array:
        name = self.columns.label_col
        labels = values_of(batch, name)
        labels = widen(labels, plain_type(labels.type), name)
        if is_bytes(labels.type):
            labels = _decode(labels, name)
        spelled = spell(self.clean_labels(labels))
        if is_list(spelled.type) and not self.label_type.is_list:
            raise InputError(
                f"Column {name!r} starts with single labels and goes on with lists of them. Write every label as a "
                "list, or set --label-sep to a character that no label holds."
            )
        if not self.label_type.is_list:
            return spelled
        if is_list(spelled.type):
            return widen(spelled, _STRINGS, name)
        if self.columns.label_sep is not None:
            return _split_labels(spelled, self.columns.label_sep)
        starts = pa.array(np.arange(len(spelled) + 1, dtype=np.int32))
        return pa.ListArray.from_arrays(starts, spelled, mask=spelled.is_null())

    def _weights(self, batch: pa.RecordBatch, name: str) -> pa.Array:
        weights = values_of(batch, name)
        weights = widen(weights, plain_type(weights.type), name)
        if not is_text(weights.type):
            return weights.cast(pa.float64(), safe=False)
        trimmed = pc.utf8_trim(weights, _SPACES)
        try:
            return _null_where(pc.equal(trimmed, ""), trimmed).cast(pa.float64())
        except pa.ArrowInvalid as error:
            value = str(error).partition("'")[2].rpartition("'")[0]
            raise InputError(
                f"Column {name!r} holds {shown(value)}, which is not a number such as 2 or 0.5. "
                "Mend it, or set --weight-col."
            ) from None

    def _check_weights(self, field: pa.Field) -> None:
        checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null, is_text)
        if not any(check(field.type) for check in checks):
            raise InputError(f"Column {field.name!r} holds {_describe(field)}, not numbers. Set --weight-col.")

    def _field(self, name: str, flag: str) -> pa.Field:
        field = field_at(self.schema, find_path(self.schema, name, flag))
        return field.with_type(plain_type(field.type))


def _is_plain(kind: pa.DataType) -> bool:
    return not pa.types.is_nested(kind)


def _holds_text(kind: pa.DataType) -> bool:
    return is_text(kind) or pa.types.is_null(kind)


def _describe(field: pa.Field) -> str:
    return printable(str(field.type))


def _null_where(condition: pa.Array, values: pa.Array) -> pa.Array:
    if not pc.any(condition).as_py():  # which saves a copy of the values
        return values
    return pc.if_else(condition, pa.scalar(None, values.type), values)


def _decode(values: pa.Array, name: str) -> pa.Array:
    """Impala and older Hive store text as bytes."""
    try:
        return values.cast(pa.string())
    except pa.ArrowInvalid:
        raise InputError(f"Column {name!r} holds bytes that are not valid UTF-8. Decode them first.") from None


def _split_labels(labels: pa.Array, separator: str) -> pa.Array:
    """Each label's trimmed parts, without the empty ones. No label stays no label."""
    lists = pc.split_pattern(labels, separator)
    parts = pc.utf8_trim(lists.flatten(), _SPACES)
    is_kept = pc.not_equal(parts, "")
    rows = pc.list_parent_indices(lists).filter(is_kept).to_numpy()
    starts = np.searchsorted(rows, np.arange(len(lists) + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(pa.array(starts), parts.filter(is_kept), mask=labels.is_null())


def _concatenate_lists(columns: list[pa.Array]) -> pa.Array:
    """Each row's lists, one after another."""
    columns = [with_items(column, column.flatten()) for column in columns]
    rows = np.concatenate([pc.list_parent_indices(column).to_numpy() for column in columns])
    order = np.argsort(rows, kind="stable")
    items = pa.concat_arrays([column.flatten() for column in columns]).take(order)
    starts = np.searchsorted(rows[order], np.arange(len(columns[0]) + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(pa.array(starts), items)
