"""How a new version of a model is made."""

from dataclasses import dataclass

from nbspark.options.base import Options, option


@dataclass(frozen=True)
class LimitSettings(Options):
    max_model_mb: int | None = option(
        None,
        int,
        "Refuse a model that needs more memory in a worker.  [default: by the memory there is]",
        minimum=1,
        metavar="MB",
    )

    def model_bytes(self, default: int) -> int:
        return self.max_model_mb << 20 if self.max_model_mb else default


@dataclass(frozen=True)
class BatchSettings(Options):
    batch: str | None = option(None, str, "Name of this batch.  [default: a fingerprint of its content]", metavar="ID")


@dataclass(frozen=True)
class NewLabelSettings(Options):
    allow_new_labels: bool = option(False, bool, "Accept labels of another kind or type than the model's.")


@dataclass(frozen=True)
class UpdateSettings(NewLabelSettings, BatchSettings):
    forget: tuple[str, ...] = option((), str, "Drop this batch; may repeat.", repeats=True, metavar="ID")
    keep_last: int | None = option(None, int, "Forget all but the newest N batches.", minimum=1, metavar="N")
    allow_empty: bool = option(False, bool, "Succeed, and add nothing, if the input is missing or empty.")


@dataclass(frozen=True)
class GateSettings(Options):
    max_drop: float = option(
        0.02, float, "How far accuracy or macro F1 may fall on --gate.", minimum=0, maximum=1, metavar="D"
    )
