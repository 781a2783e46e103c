"""Keep a model tuned as batches are added, forgotten and merged."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from nbspark.counts.sample import Sample
from nbspark.errors import QualityError
from nbspark.labels.classes import Classes
from nbspark.labels.spelling import LabelType
from nbspark.model.classifier import Classifier
from nbspark.model.metadata import ModelMetadata
from nbspark.model.tuned import Tuning
from nbspark.tuning.fitting import Fitted, check_settings, needs_sample
from nbspark.tuning.folds import MIN_TEXTS, FoldedSample
from nbspark.tuning.gathering import CountSource, gather_classifier, gather_counts, make_classifier
from nbspark.tuning.learning import Tuner
from nbspark.tuning.operating_point import UnsupportedTargetError
from nbspark.tuning.pooling import pool_fallbacks, without_batches
from nbspark.tuning.thresholds import with_operating_point

# A batch of fewer than MIN_TEXTS still counts if it has this many, and is this share of a model of MIN_TEXTS or more.
MIN_BATCH_TEXTS = 30
MIN_BATCH_SHARE = 0.03
MAX_CLASS_SHIFT = 0.3  # the share of a batch that may be in other classes than the model's shares lead one to expect
MUCH_LARGER = 2  # a merge takes its tuning from a later model that has this many times the first one's documents
MIN_GUIDE_SHARE = 1 / 3  # of a merge's documents; thresholds for several labels that rest on less suit it badly


def fit_updated(
    source: CountSource,
    old: ModelMetadata,
    classes: Classes,
    previous: Classifier | None,
    sample: Sample | None,
    label_type: LabelType,
    forgot: Collection[str] = (),
    batch: str | None = None,
    version: int | None = None,
) -> Fitted:
    """`source` holds the new batch, and `sample` is of that batch. `previous` is the old `version`, if it scores."""
    check_settings(old.settings, classes)
    metadata = carried_over(old, classes, version)
    refinement = previous.refinement if previous else None
    folded = FoldedSample.of(sample if sample and needs_sample(old.given) else Sample.empty(), classes, label_type)
    # A refinement that was learnt from this batch, as validation documents, could not be judged on it.
    if forgot or (old.is_refined and refinement is None) or old.refined_on == folded.fingerprint:
        metadata = as_plain(metadata, forgot)
        refinement = None
    notes = []
    if forgot and old.refinement:
        notes.append("The refinement may hold traces of a forgotten batch, so it was dropped.")
    tuner = Tuner(source, metadata, folded, is_counted=True, batch=batch, previous=refinement, is_update=True)
    try:
        if problem := _why_not_to_tune(folded):
            if len(folded.texts):
                notes.append(f"The batch {problem}. It was counted, but the settings and calibration were not changed.")
            return _carry_on(tuner, notes)
        classifier, held_out = tuner.learn()
    except UnsupportedTargetError as error:
        raise QualityError(f"The operating point no longer holds, so nothing was saved. {error}") from None
    return Fitted(classifier, notes + tuner.describe_refinement(classifier, "this batch"), held_out)


def fit_merged(source: CountSource, models: Sequence[ModelMetadata], classes: Classes) -> Fitted:
    """No documents are at hand, so the result is naive Bayes as one of the models chose and calibrated it."""
    first = models[0]
    check_settings(first.settings, classes)
    guide = _best_tuned(models, classes)
    metadata = as_plain(carried_over(guide, classes, None))
    tuning = with_operating_point(metadata.tuning, metadata.settings, classes)
    notes = []
    if guide is not first:
        notes.append("The chosen settings and the calibration are the largest model's, as the first is much smaller.")
    if classes.is_multilabel and guide.classes.total_documents < MIN_GUIDE_SHARE * classes.total_documents:
        notes.append(
            "The labels' thresholds were chosen for a much smaller model, and may suit this one badly. "
            "refit --validation INPUT chooses them again."
        )
    if first.refinement or guide.refinement:
        whose = "first model's" if guide is first else "largest model's"
        notes.append(
            f"Refinements do not add up, so this is plain naive Bayes with the {whose} settings and calibration. "
            "refit --validation INPUT can refine it again."
        )
    return Fitted(gather_classifier(source, replace(metadata, tuning=tuning)), notes)


def carried_over(old: ModelMetadata, classes: Classes, version: int | None) -> ModelMetadata:
    """The metadata for new counts. Its figures say that they are those of the old `version`."""
    tuning = old.tuning.dated(version) if version else replace(old.tuning, validation=None)
    if classes.is_multilabel == old.classes.is_multilabel:
        return replace(old, classes=classes, tuning=tuning)
    return ModelMetadata(old.tokens, old.settings, classes, old.chosen)  # nothing that was learnt fits the other kind


def as_plain(metadata: ModelMetadata, forgot: Collection[str] = ()) -> ModelMetadata:
    """Plain naive Bayes, as it was chosen and calibrated on the batches that remain.

    If none of those was ever tuned on, it keeps the settings and calibration that it had, which hold no terms.
    """
    remaining = without_batches(metadata.fallbacks, forgot)
    plain = replace(
        metadata, is_refined=False, refinement=None, refined_on=None, contest_scores=None, fallbacks=remaining
    )
    if forgot:
        plain = replace(plain, candidate_scores=None, tuning=replace(plain.tuning, validation=None))
    fallbacks = remaining or metadata.fallbacks
    if fallbacks and (metadata.is_refined or forgot):
        chosen = {name: getattr(fallbacks[-1].candidate, name) for name in metadata.chosen}
        return replace(plain, settings=replace(metadata.settings, **chosen), tuning=pool_fallbacks(fallbacks))
    if metadata.is_refined:  # its calibration fits only refined scores
        return replace(plain, tuning=Tuning())
    return plain


def _best_tuned(models: Sequence[ModelMetadata], classes: Classes) -> ModelMetadata:
    """What suits a small model's counts does not suit a far larger sum, so a much larger model goes before the first.

    It must have been given the same settings, since those that the user gave never move.
    """
    first = models[0]
    larger = [
        model
        for model in models[1:]
        if model.classes.total_documents >= MUCH_LARGER * first.classes.total_documents
        and model.given == first.given
        and model.classes.is_multilabel == classes.is_multilabel
        and set(model.classes.names) <= set(classes.names)  # its tuning knows the classes by its own spellings
    ]
    return max(larger, key=lambda model: model.classes.total_documents, default=first)


def _carry_on(tuner: Tuner, notes: list[str]) -> Fitted:
    """New counts under the old tuning.

    A large, lopsided batch would tilt a refinement that is in use, and nothing could be held out to notice. So the
    refinement learns from such a batch only if it must, to know a new class.
    """
    metadata = tuner.metadata
    counts = gather_counts(tuner.source, metadata.classes, metadata.settings)
    refinement = tuner.previous
    is_large = len(tuner.sample.texts) >= MIN_BATCH_SHARE * metadata.classes.total_documents
    is_spared = metadata.is_refined and is_large and refinement and refinement.names == metadata.classes.names
    refined = None if is_spared else tuner.refine(metadata, counts, None, [])
    refinement = refined.refinement if refined else refinement
    if metadata.is_refined and (refinement is None or refinement.names != metadata.classes.names):
        metadata = as_plain(metadata)
        notes.append("The refinement does not know the new classes, so this version is plain naive Bayes.")
    if metadata.tuning.operating_point is None:
        metadata = replace(metadata, tuning=with_operating_point(metadata.tuning, metadata.settings, metadata.classes))
    classifier = make_classifier(metadata, counts, refinement)
    return Fitted(classifier, notes + (tuner.describe_refinement(classifier, "this batch") if refined else []))


def _why_not_to_tune(sample: FoldedSample) -> str | None:
    """Tuning on a batch that is tiny, or unlike the corpus in its classes, would harm the model."""
    classes = sample.classes
    texts = sample.judged_texts
    is_large_share = texts >= MIN_BATCH_SHARE * classes.total_documents and classes.total_documents >= MIN_TEXTS
    if texts < (MIN_BATCH_TEXTS if is_large_share else MIN_TEXTS):
        return "has too few different documents to tune on"
    owners, numbers = sample.labels_of(np.arange(len(sample.texts)))
    found = np.bincount(numbers, sample.weights[owners], len(classes.names))
    if np.count_nonzero(found) < 2:
        return "has only one class"
    expected = classes.priors(None)
    by_chance = np.sqrt(expected * (1 - expected) / len(sample.texts)).sum() / 2
    if np.abs(found / found.sum() - expected).sum() / 2 > MAX_CLASS_SHIFT + by_chance:
        return "has very different shares of the classes from the model's"
    return None
