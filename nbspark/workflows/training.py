"""Training: count once, choose and calibrate on held-out documents, and fit on everything."""

from dataclasses import dataclass, replace

from nbspark.files.locations import Location
from nbspark.inputs.corpus import Corpus
from nbspark.labels.suspects import suspect_class_notes
from nbspark.options.model import ModelSettings
from nbspark.options.tokens import TokenSettings
from nbspark.options.versions import LimitSettings
from nbspark.store.folder import Folder
from nbspark.store.pending import pending_version
from nbspark.tuning import fitting
from nbspark.workflows.counting import CountedCorpus, counting
from nbspark.workflows.evaluating import write_held_out_report
from nbspark.workflows.gate import Gate
from nbspark.workflows.publishing import Publisher
from nbspark.workflows.results import ModelResult


@dataclass(frozen=True)
class Training:
    corpus: Corpus
    tokens: TokenSettings
    settings: ModelSettings
    limits: LimitSettings
    batch_name: str | None = None
    report: Location | None = None

    def into(self, folder: Folder, gate: Gate | None) -> ModelResult:
        """Train, and add the model to the folder as its next version."""
        with (
            pending_version(folder) as pending,
            counting(self.corpus, self.tokens, self._sample_for, self.batch_name) as counted,
        ):
            publisher = Publisher(self.corpus.engine, pending, self.limits, gate)
            metadata = fitting.new_metadata(self.tokens, self.settings, counted.classes)
            manifest = counted.write_version(pending, metadata)
            evidence = metadata, counted.sample, counted.labels.label_type
            fitted = publisher.fit_or_keep_counts(
                manifest,
                lambda source: fitting.fit_trained(source, *evidence, batch=counted.batch_id),
                lambda source: fitting.fit_too_large(source, *evidence, source.affordable_top, batch=counted.batch_id),
            )
            self._write_report(fitted)
            batch = counted.report(self.corpus, counted.classes)
            return replace(publisher.publish(fitted, manifest), batch=batch)

    def unsaved(self) -> tuple[ModelResult, CountedCorpus]:
        """Train, and also give the counts, with which the model can be saved later."""
        with counting(self.corpus, self.tokens, self._sample_for, self.batch_name) as counted:
            fitted = counted.fit(self.settings, self.limits)
            self._write_report(fitted)
            notes = [*fitted.notes, *suspect_class_notes(counted.classes)]
            result = ModelResult(fitted.classifier, notes=notes, batch=counted.report(self.corpus, counted.classes))
            return result, replace(counted, sample=None).detached()

    @property
    def _sample_for(self) -> ModelSettings | None:
        return self.settings if self.report or fitting.needs_sample(self.settings) else None

    def _write_report(self, fitted: fitting.Fitted) -> None:
        if self.report:
            write_held_out_report(fitted.classifier, fitted.held_out, self.report, self.corpus)
