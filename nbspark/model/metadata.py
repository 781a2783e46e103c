"""Everything about a model except its counts and weights, and how that is written as JSON."""

from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from nbspark.errors import ModelError
from nbspark.labels.classes import Classes
from nbspark.model.calibration import Calibration, LabelCalibration
from nbspark.model.tuned import Fallback, RunningMeans, Tuning, Validation
from nbspark.options.model import ModelSettings
from nbspark.options.tokens import TokenSettings

FORMAT = 2


@dataclass(frozen=True)
class ModelMetadata:
    tokens: TokenSettings
    settings: ModelSettings
    classes: Classes
    chosen: tuple[str, ...] = ()  # the settings that the user has never given
    tuning: Tuning = field(default_factory=Tuning)
    is_refined: bool = False  # whether the refinement takes part in the scores
    refinement: dict[str, Any] | None = None  # the size of the stored refinement, used or not
    refined_on: str | None = None  # the fingerprint of the validation documents that it was learnt from, if any
    fallbacks: tuple[Fallback, ...] = ()  # oldest first
    candidate_scores: RunningMeans | None = None  # of each variant and α, kept only while batches are small
    contest_scores: RunningMeans | None = None  # of the plain and the refined model

    @property
    def calibration(self) -> Calibration | LabelCalibration | None:
        return self.tuning.calibration

    @property
    def validation(self) -> Validation | None:
        return self.tuning.validation

    @property
    def given(self) -> ModelSettings:
        """The settings as the user gave them, with the chosen ones unset."""
        unset: dict[str, Any] = dict.fromkeys(self.chosen)
        return replace(self.settings, **unset)

    def to_json(self) -> dict[str, Any]:
        """Defaults are left out, so a later setting changes only the files of the models that use it."""
        optional = {
            "chosen": list(self.chosen),
            "refined": self.is_refined,
            "refinement": self.refinement,
            "refined_on": self.refined_on,
            "fallbacks": [fallback.to_json() for fallback in self.fallbacks],
            "candidate_scores": self.candidate_scores and self.candidate_scores._asdict(),
            "contest_scores": self.contest_scores and self.contest_scores._asdict(),
        }
        return {
            "format": FORMAT,
            "tokens": _without_defaults(self.tokens) | {"rules": self.tokens.rules},
            "settings": _without_defaults(self.settings),
            **self.classes.to_json(),
            **self.tuning.to_json(),
            **{name: value for name, value in optional.items() if value},
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> ModelMetadata:
        return cls(
            TokenSettings(**{"rules": 1, **stored["tokens"]}),  # format 1 had one edition of the rules, unnamed
            ModelSettings(**stored["settings"]),
            Classes.from_json(stored),
            tuple(stored.get("chosen", ())),
            Tuning.from_json(stored),
            stored.get("refined", False),
            stored.get("refinement"),
            stored.get("refined_on"),
            tuple(map(Fallback.from_json, stored.get("fallbacks", ()))),
            RunningMeans(**stored["candidate_scores"]) if "candidate_scores" in stored else None,
            RunningMeans(**stored["contest_scores"]) if "contest_scores" in stored else None,
        )

    def summary(self) -> dict[str, Any]:
        """What the commands print with --json."""
        classes = self.classes
        point = self.tuning.operating_point
        word_lists = {name: len(getattr(self.tokens, name)) for name in ("stop_words", "user_dict")}
        return {
            "documents": classes.total_documents,
            "classes": classes.by_name(),
            "commonest_share": float(classes.sizes[: len(classes.names)].max() / classes.total_size),
            "label_type": classes.kind,
            "multilabel": classes.is_multilabel,
            "chosen": list(self.chosen),
            "refined": self.is_refined,
            "refinement": self.refinement,
            "calibration": self.calibration and self.calibration._asdict(),
            "validation": self.validation and self.validation.to_json(),
            "label_rule": self.tuning.label_rule._asdict() if classes.is_multilabel else None,
            "operating_point": point and point._asdict(),
            "settings": asdict(self.settings) | asdict(self.tokens) | word_lists,
        }


def refuse_newer(stored: dict[str, Any], where: object) -> None:
    if stored["format"] > FORMAT:
        raise ModelError(
            f"{where} has model format {stored['format']}, newer than this nbspark's {FORMAT}. Upgrade nbspark."
        )


def _without_defaults(settings: TokenSettings | ModelSettings) -> dict[str, Any]:
    values = asdict(settings)
    return {field.name: values[field.name] for field in fields(settings) if values[field.name] != field.default}
