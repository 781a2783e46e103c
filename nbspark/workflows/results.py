"""What a run that makes a model gives back."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from nbspark.model.classifier import Classifier
from nbspark.store.folder import Folder
from nbspark.store.manifest import Manifest


class StoredVersion(NamedTuple):
    folder: Folder
    manifest: Manifest


@dataclass(frozen=True)
class GateScores:
    accuracy: float  # micro F1 where documents have several labels
    macro_f1: float


@dataclass(frozen=True)
class GateResult:
    documents: int
    max_drop: float
    live_version: int
    live: GateScores
    new: GateScores


@dataclass(frozen=True)
class BatchReport:
    """What counting a batch met, beside its documents."""

    unlabelled: int
    merged_labels: dict[str, str]  # spellings that were counted under another name
    reading: dict[str, Any]  # the reader's own notes


@dataclass(frozen=True)
class ModelResult:
    classifier: Classifier
    stored: StoredVersion | None = None
    notes: list[str] = field(default_factory=list)
    batch: BatchReport | None = None
    new_classes: list[str] | None = None  # only after an update or a merge
    gate: GateResult | None = None

    def run_summary(self) -> dict[str, Any]:
        """The keys of a model's summary that tell of the run which made it."""
        summary: dict[str, Any] = {"notes": self.notes}
        if self.batch:
            summary |= {"unlabelled": self.batch.unlabelled, "merged_labels": self.batch.merged_labels}
            summary |= self.batch.reading
        if self.new_classes is not None:
            summary["new_classes"] = self.new_classes
        if self.gate:
            summary["gate"] = asdict(self.gate)
        return summary
