"""How a model is measured, and how terms and doubtful rows are listed."""

from dataclasses import dataclass

from nbspark.errors import InputError
from nbspark.options.base import Options, option
from nbspark.options.model import STATISTICS


@dataclass(frozen=True)
class ReportSettings(Options):
    report: str | None = option(None, str, "Also write a self-contained HTML report.", metavar="FILE.html")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.report is not None and not self.report.lower().endswith((".html", ".htm")):
            raise InputError(f"--report must end in .html, so that it cannot replace data. It is {self.report!r}.")


@dataclass(frozen=True)
class EvaluateSettings(ReportSettings):
    min_accuracy: float = option(
        0.0, float, "Exit with status 3 below this accuracy.", minimum=0, maximum=1, metavar="X"
    )


@dataclass(frozen=True)
class RankSettings(Options):
    by: str = option("chi2", str, "Chi-square, or mutual information in bits.", choices=STATISTICS)
    top: int = option(20, int, "How many terms to list.", minimum=1, metavar="K")
    per_class: bool = option(False, bool, "List each class's own terms, against the rest.")
    min_docs: int = option(1, int, "List only terms found in this many documents.", minimum=1, metavar="N")
    enough_docs: int = option(
        5,
        int,
        "With --per-class and chi2, list first the terms in this many of the class's documents.",
        minimum=0,
        metavar="N",
    )


@dataclass(frozen=True)
class AuditSettings(Options):
    top: int = option(20, int, "How many rows to list.", minimum=1, metavar="N")
