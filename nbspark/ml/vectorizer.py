"""Text to sparse vectors of selected terms, for any MLlib model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.ml import Estimator, Model
from pyspark.ml.linalg import VectorUDT
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable, MLReadable, MLWritable
from pyspark.sql import DataFrame
from pyspark.sql.types import StructField, StructType
from scipy import sparse

from nbspark.api.call import Call
from nbspark.counts.selection import in_use
from nbspark.counts.table import Counts
from nbspark.errors import InputError, TooLargeError
from nbspark.ml.params import VectorizerParams
from nbspark.ml.persistence import VectorizerReader, VectorizerWriter
from nbspark.options.inputs import ColumnSettings
from nbspark.options.model import ModelSettings
from nbspark.options.tokens import TokenSettings
from nbspark.options.versions import LimitSettings
from nbspark.spark.corpus import FrameCorpus
from nbspark.spark.engine import SparkEngine
from nbspark.spark.frames import plain_names
from nbspark.spark.sharing import share
from nbspark.text.strings import chunks, offsets_from
from nbspark.text.tokenizer import Tokenizer
from nbspark.text.vocabulary import Vocabulary
from nbspark.workflows.counting import counting


class TermVectorizer(Estimator, VectorizerParams, DefaultParamsReadable, DefaultParamsWritable):
    """Replaces Tokenizer, CountVectorizer and ChiSqSelector. It keeps the `top` terms by the statistic `select`."""

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self.setParams(**params)

    def _fit(self, dataset: DataFrame) -> TermVectorizerModel:
        options = self.options()
        select = self.getOrDefault("select")
        top = options.get("top") if select == "none" else self.getOrDefault("top")
        settings = ModelSettings(select=select, top=top, min_docs=options.get("min_docs", 1))
        call = Call({"docs": dataset, **options})
        corpus = call.corpus()
        tokens = call.token_settings(corpus)
        limit = call.settings(LimitSettings).model_bytes(call.engine.model_memory)
        with counting(corpus, tokens) as counted:
            classes = counted.classes
            classes.check()

            def keep(counts: Counts) -> Counts:
                return in_use(counts, classes.sizes, settings, classes.weight_unit)

            gather = counted.counts.collect if select == "none" else counted.counts.best
            try:
                terms = gather(classes, limit, keep).terms.to_pylist()
            except TooLargeError as error:
                raise TooLargeError(f"{error} Select fewer terms, or raise minDocs.") from None
        if not terms:
            raise InputError("No term is left to make vectors of. Check textCol, or lower minDocs.")
        model = TermVectorizerModel(sorted(terms) if select == "none" else terms, tokens)
        return self._copyValues(model._resetUid(self.uid))


class TermVectorizerModel(Model, VectorizerParams, MLReadable, MLWritable):
    """Entry i of each vector counts the term `vocabulary[i]`. Selected terms are in order of merit, best first."""

    def __init__(self, vocabulary: Sequence[str], tokens: TokenSettings) -> None:
        super().__init__()
        self.vocabulary = list(vocabulary)
        self.tokens = tokens

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name = self.getOrDefault("outputCol")
        if name.lower() in map(str.lower, dataset.columns):
            raise InputError(f"The input already has a column {name!r}. Set outputCol to another name.")
        corpus = FrameCorpus(SparkEngine(dataset.sparkSession), dataset, ColumnSettings.among(self.options()))
        corpus.check_tokenizer(self.tokens)
        layout = corpus.layout
        names = plain_names([*dataset.columns, name])
        encoder = _Encoder(self.vocabulary, self.tokens, self.getOrDefault("binary"))
        get_encoder: Callable[[], _Encoder] = share(dataset.sparkSession, encoder)

        def add_vectors(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                texts = layout.text_of(batch.rename_columns(layout.schema.names))
                yield batch.append_column(names[-1], get_encoder().encode(texts))

        # With this metadata, VectorAssembler and the models know the size of the vectors without reading one.
        added = StructField(name, VectorUDT(), metadata={"ml_attr": {"num_attrs": len(self.vocabulary)}})
        fields = [*dataset.schema.fields, added]
        # Whole rows pass through Python, under names that are safe there. An Arrow UDF that returns vectors is refused
        # by Spark 4.0, and fails on Parquet in 4.3.
        renamed = [StructField(new, f.dataType, f.nullable, f.metadata) for new, f in zip(names, fields, strict=True)]
        return dataset.toDF(*names[:-1]).mapInArrow(add_vectors, StructType(renamed)).toDF(*dataset.columns, name)

    def write(self) -> VectorizerWriter:
        return VectorizerWriter(self)

    @classmethod
    def read(cls) -> VectorizerReader:
        return VectorizerReader(cls)


class _Encoder:
    """What a worker needs to turn texts into vectors."""

    def __init__(self, terms: list[str], tokens: TokenSettings, is_binary: bool) -> None:
        self._terms = terms
        self._tokens = tokens
        self._is_binary = is_binary

    def encode(self, texts: pa.Array) -> pa.Array:
        """The struct that Spark stores a SparseVector as."""
        tokenizer, vocabulary = self._tables
        bags = [vocabulary.bags(tokenizer(chunk)) for _, chunk in chunks(tokenizer.prepared(texts))]
        nothing = np.zeros(0, np.int32)
        widths = np.concatenate([nothing, *(np.diff(bag.indptr) for bag in bags)])
        indices = np.concatenate([nothing, *(bag.terms for bag in bags)]).astype(np.int32)
        counts = np.concatenate([nothing, *(bag.counts for bag in bags)]).astype(np.float64)
        offsets = offsets_from(widths).astype(np.int32)
        matrix = sparse.csr_matrix((counts, indices, offsets), shape=(len(texts), len(self._terms)))
        matrix.sort_indices()
        fields = {
            "type": pa.array(np.zeros(len(texts), np.int8)),  # sparse
            "size": pa.array(np.full(len(texts), len(self._terms), np.int32)),
            "indices": pa.ListArray.from_arrays(offsets, matrix.indices),
            "values": pa.ListArray.from_arrays(offsets, np.sign(matrix.data) if self._is_binary else matrix.data),
        }
        return pa.StructArray.from_arrays(list(fields.values()), list(fields))

    @cached_property
    def _tables(self) -> tuple[Tokenizer, Vocabulary]:
        return Tokenizer(self._tokens), Vocabulary.of(pa.array(self._terms, pa.large_string()))
