"""The gate: a new model goes live only if it does about as well as the live one on the same documents."""

import math
import shlex
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from nbspark.errors import QualityError, listed
from nbspark.inputs.corpus import Corpus
from nbspark.model.classifier import Classifier
from nbspark.model.metadata import ModelMetadata
from nbspark.options.evaluation import EvaluateSettings
from nbspark.store.folder import Folder
from nbspark.workflows.evaluating import evaluate
from nbspark.workflows.results import GateResult, GateScores
from nbspark.workflows.stored import load_version

_ROUNDING = 1e-9  # a drop of exactly --max-drop passes


@dataclass(frozen=True)
class Gate:
    corpus: Corpus
    max_drop: float
    # What an update forgets, and whether --keep-last will go on forgetting. These change only a refusal's advice.
    forgotten: tuple[str, ...] = ()
    is_window: bool = False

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
            advice = self._advice(folder, drop) if self._loses_refinement(live.metadata, new.metadata) else ""
            raise QualityError(
                f"The new model is {drop:.4f} worse than version {live.version} on --gate, and --max-drop is "
                f"{self.max_drop:g}. Nothing went live.{advice}",
                {"gate": asdict(result)},
            )
        return result

    def _loses_refinement(self, live: ModelMetadata, new: ModelMetadata) -> bool:
        is_out_of_use = bool(self.forgotten) and not new.is_refined  # even if it started anew from a large batch
        return live.is_refined and (is_out_of_use or _refined_on(new) < _refined_on(live))

    def _advice(self, folder: Folder, drop: float) -> str:
        cause = "The new model lacks the live one's refinement."
        if self.forgotten:
            cause = f"Forgetting {listed(map(repr, self.forgotten), 5)} dropped the refinement that the live model has."
        if self.forgotten and self.is_window:  # a larger --max-drop would also let a bad batch in
            return (
                f" {cause} --keep-last will do so on every later update. To compare like with like, make the live "
                f"model plain naive Bayes, and then repeat this update. Run once: {plain_refit_command(folder)}"
            )
        return f" {cause} If that is the only cause, run once with --max-drop {math.ceil(drop * 100) / 100:g}."


def plain_refit_command(folder: Folder) -> str:
    """The command that ends a model's refinement for good, so that forgetting a batch has none to drop."""
    return f"nbspark refit --model {shlex.quote(str(folder.root))} --no-refine"


def _refined_on(metadata: ModelMetadata) -> float:
    """How many documents the model's refinement has learnt from."""
    return metadata.refinement["documents"] if metadata.refinement else 0


def _scores(figures: dict[str, Any]) -> GateScores:
    """Macro F1 covers just the classes that the documents have, so that a model is not marked down for knowing more."""
    f1_scores = [row["f1"] for row in figures["per_class"].values() if row["documents"]]
    accuracy = figures.get("micro_f1", figures["accuracy"])  # only a multi-label model has the first
    return GateScores(accuracy, fmean(f1_scores or [0.0]))
