"""How a new version of a model is made."""

from dataclasses import dataclass

from nbspark.options.base import Options, option


@dataclass(frozen=True)
class LimitSettings(Options):
    max_model_mb: int | None = option(
        None, int, "Refuse a model that needs more memory in a worker.  [default: a quarter of the driver's heap]",
        minimum=1, metavar="MB",
    )  # fmt: skip


@dataclass(frozen=True)
class BatchSettings(Options):
    batch: str | None = option(None, str, "Name of this batch.  [default: a fingerprint of its content]", metavar="ID")


@dataclass(frozen=True)
class ForgetSettings(Options):
    forget: tuple[str, ...] = option((), str, "Drop this batch; may repeat.", repeats=True, metavar="ID")
