"""Combine what successive batches showed, so that a small batch moves a model's tuning only a little."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from nbspark.model.calibration import Calibration, LabelCalibration
from nbspark.model.metadata import ModelMetadata
from nbspark.model.tuned import Fallback, Tuning, pack_histogram, unpack_histogram
from nbspark.tuning.thresholds import positive_class

# Earlier documents were scored by an earlier model, so they count for less, and for no more than these.
EARLIER_WEIGHT = 0.5
MAX_EARLIER_DOCUMENTS = 1_000
MAX_HISTOGRAM_DOCUMENTS = 50_000
MAX_FALLBACKS = 30
MAX_MULTILABEL_FALLBACKS = 4  # each holds an offset for every label


def pool(new: Tuning, old: Tuning, is_same_scoring: bool) -> Tuning:
    """A calibration fits only the variant and α that it was made for. Histograms of probabilities fit any."""
    histograms = {name: _pool_histogram(packed, old.histograms.get(name)) for name, packed in new.histograms.items()}
    if not (is_same_scoring and new.calibration and type(new.calibration) is type(old.calibration)):
        return replace(new, histograms=histograms)
    earlier = round(min(EARLIER_WEIGHT * old.documents, MAX_EARLIER_DOCUMENTS))
    share = new.documents / (new.documents + earlier)
    rule = new.label_rule if share >= 0.5 else old.label_rule
    return replace(
        new,
        calibration=_mix_calibrations(new.calibration, old.calibration, share),
        label_rule=rule._replace(threshold=_mix(new.label_rule.threshold, old.label_rule.threshold, share)),
        documents=new.documents + earlier,
        histograms=histograms,
    )


def pool_fallbacks(fallbacks: tuple[Fallback, ...]) -> Tuning:
    """The tuning of plain naive Bayes with the newest fallback's settings."""
    candidate = fallbacks[-1].candidate
    pooled = fallbacks[0].tuning
    for earlier, later in pairwise(fallbacks):
        pooled = pool(later.tuning, pooled, earlier.candidate == later.candidate == candidate)
    return pooled


def without_batches(fallbacks: tuple[Fallback, ...], forgotten: Collection[str]) -> tuple[Fallback, ...]:
    return tuple(fallback for fallback in fallbacks if fallback.batch not in forgotten)


def with_fallback(metadata: ModelMetadata, new: Fallback) -> tuple[Fallback, ...]:
    """The model's fallbacks and a new one. To stay small, older ones keep only the --positive class's histogram."""
    positive = positive_class(metadata.settings, metadata.classes)
    limit = MAX_MULTILABEL_FALLBACKS if metadata.classes.is_multilabel else MAX_FALLBACKS
    kept = []
    for fallback in metadata.fallbacks[1 - limit :]:
        histograms = {name: packed for name, packed in fallback.tuning.histograms.items() if name == positive}
        kept.append(replace(fallback, tuning=replace(fallback.tuning, histograms=histograms)))
    return (*kept, replace(new, tuning=replace(new.tuning, validation=None, operating_point=None)))


def _pool_histogram(new: str, old: str | None) -> str:
    """The larger the new batch, the more the old documents fade. Their total still grows, as a margin needs."""
    if old is None:
        return new
    recent = unpack_histogram(new)
    earlier = unpack_histogram(old)
    fading = 1 - EARLIER_WEIGHT * recent.sum() / (recent.sum() + earlier.sum())
    return pack_histogram(recent + earlier * min(fading, MAX_HISTOGRAM_DOCUMENTS / earlier.sum()))


def _mix_calibrations(new: Any, old: Any, share: float) -> Calibration | LabelCalibration:
    if isinstance(new, Calibration):
        return Calibration(_mix(new.offset, old.offset, share), _mix(new.power, old.power, share))
    offsets = {
        name: round(_mix(offset, old.offsets.get(name, offset), share), 3) for name, offset in new.offsets.items()
    }
    return LabelCalibration(new.power, _mix(new.slopes, old.slopes, share), offsets)


def _mix(new: Any, old: Any, share: float) -> Any:
    """Numbers, or lists of them."""
    return (np.asarray(old) + share * np.subtract(new, old)).tolist()
