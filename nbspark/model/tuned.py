"""What a model keeps of its held-out documents: figures, calibration and thresholds, but never a document."""

import base64
import zlib
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from nbspark.model.calibration import Calibration, LabelCalibration, sigmoid
from nbspark.model.decisions import LabelRule, OperatingPoint

# The lower edges of the bins of a score histogram. They are evenly spaced in log odds, from −16 to 16.
BIN_EDGES = np.append(0.0, sigmoid(np.arange(-128, 129) / 8))


class Candidate(NamedTuple):
    """The settings that training can choose."""

    variant: str
    alpha: float
    top: int | None


@dataclass(frozen=True)
class Validation:
    """How the model did on held-out documents."""

    metric: str
    score: float
    standard_error: float
    documents: int
    folds: int
    runners_up: list[dict[str, Any]]  # each is a Candidate's fields and its `score`, as plain naive Bayes
    recall: dict[str, float] = field(default_factory=dict)  # by class name
    plain_score: float | None = None  # this and the next are set where refinement was tried
    refined_score: float | None = None
    version: int | None = None  # the earlier version that these figures describe, or None for the model's own

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class Tuning:
    """Everything here holds for one way of scoring: plain naive Bayes or refined."""

    calibration: Calibration | LabelCalibration | None = None
    validation: Validation | None = None
    label_rule: LabelRule = field(default_factory=LabelRule)
    operating_point: OperatingPoint | None = None
    documents: int = 0  # how many held-out documents the calibration and the label rule rest on
    # By class name, packed by `pack_histogram`. An operating point can be found from these with no documents.
    histograms: dict[str, str] = field(default_factory=dict)

    def dated(self, version: int | None) -> Tuning:
        """For a later version to carry: the figures then say which version they describe, or else are left out."""
        if self.validation is None or self.validation.version is not None:
            return self
        return replace(self, validation=None if version is None else replace(self.validation, version=version))

    def to_json(self) -> dict[str, Any]:
        stored = {
            "calibration": self.calibration and self.calibration._asdict(),
            "validation": self.validation and self.validation.to_json(),
            "label_rule": self.label_rule != LabelRule() and self.label_rule._asdict(),
            "operating_point": self.operating_point and self.operating_point._asdict(),
            "tuning_documents": self.documents,
            "score_histograms": self.histograms,
        }
        return {name: value for name, value in stored.items() if value}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Tuning:
        calibration = stored.get("calibration")
        validation = stored.get("validation")
        point = stored.get("operating_point")
        kind: Any = LabelCalibration if calibration and "slopes" in calibration else Calibration
        return cls(
            kind(**calibration) if calibration else None,
            Validation(**validation) if validation else None,
            LabelRule(**stored.get("label_rule", {})),
            OperatingPoint(**point) if point else None,
            stored.get("tuning_documents", validation["documents"] if validation else 0),
            stored.get("score_histograms", {}),
        )


@dataclass(frozen=True)
class Fallback:
    """Plain naive Bayes as it was chosen and calibrated on one batch.

    A model returns to this when it loses its refinement, or when a later batch is forgotten.
    """

    batch: str | None  # None for documents that are no batch of the model's, such as those of refit --validation
    candidate: Candidate
    tuning: Tuning

    def to_json(self) -> dict[str, Any]:
        return {"batch": self.batch, "settings": self.candidate._asdict(), **self.tuning.to_json()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Fallback:
        return cls(stored["batch"], Candidate(**stored["settings"]), Tuning.from_json(stored))


class RunningMeans(NamedTuple):
    """Held-out scores, averaged over recent batches. One small batch cannot tell close candidates apart."""

    documents: float
    means: dict[str, float]  # by a name for what was scored


def pack_histogram(histogram: np.ndarray) -> str:
    """From 2 × bins: the weight of a class's own documents and of all others, by the probability of that class."""
    return base64.b64encode(zlib.compress(histogram.astype("<f4").tobytes())).decode()


def unpack_histogram(packed: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<f4").reshape(2, -1).astype(np.float64)
