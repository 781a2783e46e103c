"""Everything about a model except its counts, and how that is written as JSON."""

from dataclasses import asdict, dataclass
from typing import Any

from nbspark.errors import ModelError
from nbspark.labels.classes import Classes
from nbspark.model.calibration import Calibration
from nbspark.options.model import ModelSettings
from nbspark.options.tokens import TokenSettings

FORMAT = 1


@dataclass(frozen=True)
class ModelMetadata:
    tokens: TokenSettings
    settings: ModelSettings
    classes: Classes
    chosen: tuple[str, ...] = ()  # the settings that the user left open
    calibration: Calibration | None = None
    validation: dict[str, Any] | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "tokens": asdict(self.tokens),
            "settings": asdict(self.settings),
            "label_type": self.classes.kind,
            "classes": self.classes.by_name(),
            "chosen": list(self.chosen),
            "calibration": self.calibration and self.calibration._asdict(),
            "validation": self.validation,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ModelMetadata":
        return cls(
            TokenSettings(**stored["tokens"]),
            ModelSettings(**stored["settings"]),
            Classes.of(stored["label_type"], stored["classes"]),
            tuple(stored["chosen"]),
            stored["calibration"] and Calibration(**stored["calibration"]),
            stored["validation"],
        )

    def summary(self) -> dict[str, Any]:
        stored = self.to_json()
        word_lists = {name: len(stored["tokens"][name]) for name in ("stop_words", "user_dict")}
        return {
            "documents": sum(self.classes.documents),
            **{name: stored[name] for name in ("classes", "label_type", "chosen", "calibration", "validation")},
            "settings": stored["settings"] | stored["tokens"] | word_lists,
        }


def refuse_newer(stored: dict[str, Any], where: object) -> None:
    if stored["format"] > FORMAT:
        raise ModelError(
            f"{where} has model format {stored['format']}, newer than this nbspark's {FORMAT}. Upgrade nbspark."
        )
