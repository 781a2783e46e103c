"""A new version with other settings, from the same counts."""

from dataclasses import asdict, replace
from typing import Any

from nbspark.counts.sample import Sample
from nbspark.errors import InputError
from nbspark.labels.spelling import LabelType
from nbspark.model.classifier import Classifier
from nbspark.model.metadata import ModelMetadata
from nbspark.model.refinement import Refinement
from nbspark.model.tuned import Tuning
from nbspark.options.model import WITH_PRIOR, ModelSettings
from nbspark.tuning.fitting import Fitted, check_settings
from nbspark.tuning.folds import MIN_TEXTS, FoldedSample
from nbspark.tuning.gathering import CountSource, gather_classifier
from nbspark.tuning.learning import Tuner
from nbspark.tuning.thresholds import with_operating_point
from nbspark.tuning.updating import as_plain

TERM_SETTINGS = ("min_docs", "select", "top")
SCALE_SETTINGS = ("variant", "alpha")  # these set the size of the scores, so a calibration fits only its own
TARGETS = ("positive", "min_precision", "min_recall")


def fit_refitted(
    source: CountSource,
    old: ModelMetadata,
    changes: dict[str, Any],
    previous: Classifier | None,
    sample: Sample | None,
    label_type: LabelType,
    version: int | None = None,
) -> Fitted:
    """`changes` are the options that the user gave, and `sample` is of --validation, which the counts do not hold."""
    settings = _changed_settings(old.settings, changes, is_validating=sample is not None)
    check_settings(settings, old.classes)
    if isinstance(settings.priors, dict) and "priors" in changes:
        old.classes.refuse_unknown(settings.priors, "--priors")
    still_chosen = [name for name in old.chosen if name not in changes and (name != "top" or settings.select != "none")]
    metadata = replace(old, settings=settings, chosen=tuple(dict.fromkeys([*still_chosen, *settings.unset])))

    if settings != old.settings:
        metadata = replace(metadata, candidate_scores=None)

    # A refinement holds terms of its own, which must not outlive a narrower selection.
    is_usable = metadata.given.wants_refinement and not _differ(old.settings, settings, TERM_SETTINGS)
    refinement = previous.refinement if previous and is_usable else None
    if _differ(old.settings, settings, SCALE_SETTINGS):
        metadata = replace(metadata, fallbacks=())
    if sample is None:
        return _refit_from_counts(source, old, metadata, refinement, version, had_weights=previous is not None)

    folded = FoldedSample.of(sample, old.classes, label_type)
    if folded.judged_texts < MIN_TEXTS:
        raise InputError(f"--validation needs at least {MIN_TEXTS} different documents of the model's classes.")
    if refinement is None or old.refined_on == folded.fingerprint:  # it cannot be judged on what it has learnt from
        refinement = None
        metadata = replace(metadata, is_refined=False, refined_on=folded.fingerprint)
    tuner = Tuner(source, metadata, folded, is_counted=False, previous=refinement)
    classifier, held_out = tuner.learn()
    return Fitted(classifier, tuner.describe_refinement(classifier, "the validation documents"), held_out)


def _refit_from_counts(
    source: CountSource,
    old: ModelMetadata,
    metadata: ModelMetadata,
    refinement: Refinement | None,
    version: int | None,
    had_weights: bool,
) -> Fitted:
    """With no documents, keep as much of the old tuning as still fits. `refinement` is the old one, if it may stay."""
    settings = metadata.settings
    if settings.unset:
        raise InputError("refit chooses nothing by itself: give --top K, or --validation INPUT to choose it on.")
    if settings.refine and not old.settings.refine and not old.is_refined:
        raise InputError("--refine needs documents to learn from and to calibrate on. Add --validation INPUT.")
    notes = []
    is_rescored = _differ(old.settings, settings, (*TERM_SETTINGS, *SCALE_SETTINGS, "priors"))
    if old.is_refined and (is_rescored or refinement is None):
        metadata = replace(as_plain(metadata), settings=settings)
        notes.append("The refinement was dropped, so this is plain naive Bayes.")

    tuning = metadata.tuning
    if _differ(old.settings, settings, SCALE_SETTINGS) or settings.calibrate != old.settings.calibrate:
        tuning = Tuning() if is_rescored else Tuning(validation=tuning.validation, documents=tuning.documents)
        tuning = tuning.dated(version)
        metadata = replace(metadata, fallbacks=())
    elif is_rescored or _differ(old.settings, settings, TARGETS):
        tuning = tuning.dated(version)
    # With other terms a calibration stays near enough, but an operating point is a promise. The exception is a
    # version that was too large to score, which was tuned for just such a refit.
    if is_rescored and had_weights:
        tuning = replace(tuning, histograms={})
    if tuning != old.tuning or _differ(old.settings, settings, TARGETS):
        tuning = with_operating_point(tuning, settings, metadata.classes)
    if settings.calibrate and not tuning.calibration and (old.calibration or not old.settings.calibrate):
        notes.append(
            "Calibration was dropped, because it does not fit these settings: probabilities are now the textbook's. "
            "Add --validation INPUT to calibrate again."
        )
    return Fitted(gather_classifier(source, replace(metadata, tuning=tuning), refinement), notes)


def _changed_settings(old: ModelSettings, changes: dict[str, Any], is_validating: bool) -> ModelSettings:
    """The old settings with the changes, less any old value that a change contradicts."""
    values = asdict(old)
    if is_validating:
        values["calibrate"] = True
    if changes.get("select") == "none":
        values["top"] = None
    if changes.keys() & {"min_precision", "min_recall"}:
        values |= {"min_precision": None, "min_recall": None}
    if changes.get("variant") not in (None, *WITH_PRIOR) and values["priors"] == "empirical":
        values["priors"] = None
    return ModelSettings(**values | changes)


def _differ(old: ModelSettings, new: ModelSettings, names: tuple[str, ...]) -> bool:
    return any(getattr(old, name) != getattr(new, name) for name in names)
