"""The gate: a new model goes live only if it does about as well as the live one on the same documents."""

from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from nbspark.errors import QualityError
from nbspark.inputs.corpus import Corpus
from nbspark.model.classifier import Classifier
from nbspark.model.metadata import ModelMetadata
from nbspark.options.evaluation import EvaluateSettings
from nbspark.store.folder import Folder
from nbspark.workflows.evaluating import evaluate
from nbspark.workflows.results import GateResult, GateScores
from nbspark.workflows.stored import load_version

_REFINEMENT_LOST = (
    " The live model's refinement had to be dropped. If that is the only cause, run once with a larger --max-drop."
)
_ROUNDING = 1e-9  # a drop of exactly --max-drop passes


@dataclass(frozen=True)
class Gate:
    corpus: Corpus
    max_drop: float

    def check(self, new: Classifier, folder: Folder) -> GateResult | None:
        """Raise QualityError if the new model is too much worse. Returns None where no model is live yet."""
        live = folder.open() if folder.versions() else None
        if live is None or live.weights is None:
            return None
        before = evaluate(load_version(folder, live), self.corpus, EvaluateSettings())
        after = evaluate(new, self.corpus, EvaluateSettings())
        result = GateResult(after["documents"], self.max_drop, live.version, _scores(before), _scores(after))
        drop = max(result.live.accuracy - result.new.accuracy, result.live.macro_f1 - result.new.macro_f1)
        if drop > self.max_drop + _ROUNDING:
            lost_refinement = live.metadata.is_refined and _refined_on(new.metadata) < _refined_on(live.metadata)
            raise QualityError(
                f"The new model is {drop:.4f} worse than version {live.version} on --gate, and --max-drop is "
                f"{self.max_drop:g}. Nothing went live.{_REFINEMENT_LOST * lost_refinement}",
                {"gate": asdict(result)},
            )
        return result


def _refined_on(metadata: ModelMetadata) -> float:
    """How many documents the model's refinement has learnt from."""
    return metadata.refinement["documents"] if metadata.refinement else 0


def _scores(figures: dict[str, Any]) -> GateScores:
    """Macro F1 covers just the classes that the documents have, so that a model is not marked down for knowing more."""
    f1_scores = [row["f1"] for row in figures["per_class"].values() if row["documents"]]
    accuracy = figures.get("micro_f1", figures["accuracy"])  # only a multi-label model has the first
    return GateScores(accuracy, fmean(f1_scores or [0.0]))
