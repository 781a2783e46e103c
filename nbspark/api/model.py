"""The model as users hold it: a classifier that also knows Spark, and where its counts are."""

from collections.abc import Mapping, Sequence
from typing import Any

from nbspark.api.backend import is_frame
from nbspark.api.call import Call, PathName, Session
from nbspark.errors import InputError
from nbspark.model.classifier import Classifier
from nbspark.options.inputs import ColumnSettings
from nbspark.options.outputs import PredictSettings
from nbspark.spark.failures import explained
from nbspark.store.pending import pending_version
from nbspark.workflows.counting import CountedCorpus
from nbspark.workflows.results import StoredVersion
from nbspark.workflows.stored import commit_classifier, copy_version
lazy from nbspark.spark.compat import DataFrame, SparkSession
lazy from nbspark.spark.scoring import register, transform


class Model(Classifier):
    """Made by `nbspark.train` or `nbspark.load`. It scores with no Spark, from any number of threads."""

    stored: StoredVersion | None = None  # the version that it was loaded from or last saved as
    _counts_origin: StoredVersion | CountedCorpus | None = None  # where `save` finds the full counts
    _run_summary: Mapping[str, Any] = {}

    @classmethod
    def of(
        cls,
        classifier: Classifier,
        stored: StoredVersion | None = None,
        counted: CountedCorpus | None = None,
        run_summary: Mapping[str, Any] | None = None,
    ) -> Model:
        model = cls(*classifier.parts)
        model.stored = stored
        model._counts_origin = counted or stored
        model._run_summary = run_summary or {}
        return model

    @property
    def summary(self) -> dict[str, Any]:
        """What the commands print with --json."""
        return super().summary | (self.stored.manifest.summary() if self.stored else {}) | dict(self._run_summary)

    def transform(
        self,
        docs: DataFrame,
        *,
        text_col: str | Sequence[str] = "text",
        top_labels: int | None = None,
        threshold: float = 0.0,
        probabilities: bool = False,
        keep: str | Sequence[str] = (),
        prefix: str = "",
    ) -> DataFrame:
        """The Spark DataFrame with the columns that `nbspark predict` adds. It is lazy, and works on streams."""
        options = dict(locals())
        if not is_frame(docs):
            raise InputError(f"transform takes a Spark DataFrame, not {type(docs).__name__}. For others, use predict.")
        return transform(self, docs, ColumnSettings.among(options), PredictSettings.among(options))

    def register(self, spark: SparkSession, name: str = "classify") -> None:
        """Make `name(text)` give the prediction in Spark SQL."""
        register(self, spark, name)

    @explained()
    def save(self, path: PathName, spark: Session = None) -> None:
        """Add this model, with its counts, to a model folder as the next version."""
        origin = self._counts_origin
        if origin is None:
            raise InputError("This model has no counts, so it cannot make a model folder. Use nbspark.export.")
        if isinstance(origin, CountedCorpus):
            folder = Call({"model": path, "spark": spark or origin.counts.blocks.engine}).folder(path)
            with pending_version(folder) as pending:
                self.stored = commit_classifier(self, pending, origin.write_version(pending, self.metadata))
            return
        folder = Call({"model": path, "spark": spark}).folder(path)
        # Within one folder the new version shares the old one's files, which `prune` must leave alone meanwhile.
        with pending_version(folder, origin.manifest.version if origin.folder == folder else None) as pending:
            self.stored = commit_classifier(self, pending, copy_version(origin, pending))
