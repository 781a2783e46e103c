"""From a corpus's counts and sample to a new model. Later versions are made in tuning.updating and tuning.refitting."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nbspark.counts.sample import Sample
from nbspark.errors import InputError, TooLargeError, listed
from nbspark.labels.classes import Classes
from nbspark.labels.spelling import LabelType
from nbspark.model.classifier import Classifier
from nbspark.model.decisions import LabelRule
from nbspark.model.metadata import ModelMetadata
from nbspark.model.tuned import Tuning
from nbspark.options.model import ModelSettings
from nbspark.options.tokens import TokenSettings
from nbspark.tuning.assessing import HeldOut
from nbspark.tuning.choice import default_settings
from nbspark.tuning.folds import MIN_TEXTS, FoldedSample
from nbspark.tuning.gathering import CountSource, gather_classifier, gather_counts, make_classifier
from nbspark.tuning.learning import Tuner
from nbspark.tuning.thresholds import positive_class, with_operating_point

PLAIN_SAMPLE_MB = 32  # enough for choosing and calibrating, where nothing is refined
MIN_DOCUMENTS_TO_FIND = 5  # fewer held-out documents may all be missed by chance


class Fitted(NamedTuple):
    classifier: Classifier
    notes: list[str]
    held_out: HeldOut | None = None


def new_metadata(tokens: TokenSettings, settings: ModelSettings, classes: Classes) -> ModelMetadata:
    """The metadata that training starts from. Refuses settings that do not suit the classes."""
    if isinstance(settings.priors, dict):
        classes.refuse_unknown(settings.priors, "--priors")
    check_settings(settings, classes)
    return ModelMetadata(tokens, settings, classes, tuple(settings.unset))


def check_settings(settings: ModelSettings, classes: Classes) -> None:
    classes.check()
    if isinstance(settings.priors, dict) and classes.is_multilabel:
        raise InputError("--priors cannot weigh labels that overlap. Use --priors empirical or uniform.")
    classes.priors(settings.priors)  # refuses weights that miss a class
    positive_class(settings, classes)


def needs_sample(given: ModelSettings) -> bool:
    """Whether the settings, as the user gave them, leave anything to be learnt from the documents themselves."""
    return bool(given.unset or given.calibrate or given.refine or given.positive)


def sample_megabytes(given: ModelSettings) -> int:
    return given.refine_mb if given.wants_refinement else PLAIN_SAMPLE_MB


def fit_trained(
    source: CountSource, metadata: ModelMetadata, sample: Sample | None, label_type: LabelType, batch: str | None = None
) -> Fitted:
    """`sample` is of the documents that were counted. It may be None where `needs_sample` is false."""
    if sample is None or not (len(sample.rows) or needs_sample(metadata.given)):
        return Fitted(gather_classifier(source, replace(metadata, settings=default_settings(metadata.settings))), [])
    folded = FoldedSample.of(sample, metadata.classes, label_type)
    tuner = Tuner(source, metadata, folded, is_counted=True, batch=batch)
    if folded.judged_texts >= MIN_TEXTS:
        classifier, held_out = tuner.learn()
        notes = [*tuner.describe_refinement(classifier, None), *_unfound_class_notes(classifier.metadata, held_out)]
        return Fitted(classifier, notes, held_out)
    return _fit_unjudged(tuner)


def fit_too_large(
    source: CountSource,
    metadata: ModelMetadata,
    sample: Sample | None,
    label_type: LabelType,
    top: int,
    batch: str | None = None,
) -> ModelMetadata:
    """What to store with counts that are too large to score with.

    The sample is gone by the time of the refit that makes them fit. So settings are chosen and calibrated now, on
    the `top` terms that the refit is advised to keep.
    """
    given = metadata.settings
    select = "chi2" if given.select == "none" else given.select
    narrowed = replace(given, select=select, top=min(top, given.top or top), refine=False)
    chosen = tuple(name for name in metadata.chosen if name != "top")
    fitted = replace(metadata, settings=default_settings(given))
    if sample is not None and needs_sample(metadata.given):
        try:
            trial = replace(metadata, settings=narrowed, chosen=chosen)
            fitted = fit_trained(source, trial, sample, label_type, batch).classifier.metadata
        except TooLargeError:
            pass  # even those terms are too many, so the defaults stand
    settings = default_settings(replace(given, variant=fitted.settings.variant, alpha=fitted.settings.alpha))
    return replace(fitted, settings=settings, chosen=metadata.chosen)


def _fit_unjudged(tuner: Tuner) -> Fitted:
    """With too few documents to hold out. A refinement is still learnt, for updates to go on from."""
    settings = default_settings(tuner.metadata.settings)
    classes = tuner.metadata.classes
    all_have_labels = classes.is_multilabel and bool(np.diff(tuner.sample.label_offsets).all())
    tuning = with_operating_point(Tuning(label_rule=LabelRule(at_least_one=all_have_labels)), settings, classes)
    metadata = replace(tuner.metadata, settings=settings, tuning=tuning)
    counts = gather_counts(tuner.source, classes, settings)
    refined = tuner.refine(metadata, counts, None, [])
    metadata = replace(metadata, is_refined=bool(refined and settings.refine))
    kind = f"{settings.variant} with alpha {settings.alpha:g}" + ", refined" * metadata.is_refined
    note = (
        f"Fewer than {MIN_TEXTS} different documents are too few to choose settings or to calibrate: "
        f"this is {kind}, uncalibrated."
    )
    classifier = make_classifier(metadata, counts, refined.refinement if refined else None)
    return Fitted(classifier, [note] if needs_sample(metadata.given) else [])


def _unfound_class_notes(metadata: ModelMetadata, held_out: HeldOut) -> list[str]:
    """A high accuracy can hide a class that the model never predicts."""
    recall = metadata.validation.recall if metadata.validation else {}
    sizes = Counter(held_out.labels.flatten().to_pylist())
    unfound = [name for name, share in recall.items() if share == 0 and sizes[name] >= MIN_DOCUMENTS_TO_FIND]
    if not unfound or metadata.classes.is_multilabel:
        return []
    return [
        f"No held-out document was found of: {listed(unfound, 10)}. "
        "To favour rare classes, try --metric macro_f1, or --positive LABEL with --min-recall R."
    ]
