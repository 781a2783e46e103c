"""Hand a sample to the refinement's learner, or judge an existing refinement on it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from nbspark.counts.selection import in_use
from nbspark.counts.table import Counts
from nbspark.model.metadata import ModelMetadata
from nbspark.model.refinement import Refinement, bayes_factors, blended
from nbspark.text.strings import chunks
from nbspark.text.tokenizer import Tokenizer
from nbspark.tuning.assessing import HeldScores
from nbspark.tuning.folds import FOLDS, FoldedSample
from nbspark.tuning.refine import BayesScores, Examples, Refined, RefineSettings, refine
from nbspark.tuning.refine.blend import choose_blend


def learn_refinement(
    metadata: ModelMetadata,
    counts: Counts,
    sample: FoldedSample,
    previous: Refinement | None,
    plain: HeldScores | None,
    terms_by_part: list[pa.Array],
) -> Refined | None:
    """Learn from the sample, going on from `previous`. With no `plain` scores, nothing is held out."""
    classes = metadata.classes
    settings = metadata.settings
    examples = Examples(
        texts=sample.texts,
        label_offsets=sample.label_offsets,
        label_numbers=sample.label_numbers,
        weights=sample.weights,
        groups=sample.groups,
        folds=sample.folds,
        names=classes.names,
        is_multilabel=classes.is_multilabel,
    )
    has_default_tokens = metadata.tokens.tokenizer == "unicode" and metadata.tokens.ngrams == 1
    options = RefineSettings(
        richer=has_default_tokens and not settings.fixed_terms,
        min_docs=settings.min_docs,
        megabytes=settings.refine_mb,
        every_fold=settings.positive is not None,
    )
    if settings.priors not in (None, "empirical") and not classes.is_multilabel:
        options = options._replace(class_costs=classes.priors(settings.priors) / classes.priors(None))
    if settings.select != "none":
        selected = in_use(counts, classes.sizes, settings, classes.weight_unit).terms
        by_fold = [terms_by_part[fold % len(terms_by_part)] for fold in range(FOLDS) if terms_by_part]
        options = options._replace(richer=False, selected=selected, selected_by_fold=by_fold)
    held_out = BayesScores(np.zeros(0, np.int64), np.zeros((0, len(classes.names))))
    if plain:
        held_out = BayesScores(plain.judge.rows, plain.scores)
    return refine(examples, held_out, Tokenizer(metadata.tokens), options, previous)


def blend_again(refinement: Refinement, plain: HeldScores, tokenizer: Tokenizer) -> Refined:
    """Score documents that the refinement has never seen, and fit its blend to them, without learning from them.

    So they can serve for validation again, or be added as a batch later.
    """
    judge = plain.judge
    unblended = replace(refinement, blend=0.0)
    linear = np.empty(plain.scores.shape)
    lengths = np.empty(judge.rows.size, np.int64)
    for rows, chunk in chunks(judge.sample.texts.take(judge.rows)):
        tokens = tokenizer(chunk)
        linear[rows] = unblended.scores(tokens, plain.scores[rows])
        lengths[rows] = np.diff(tokens.offsets)
    is_true = judge.truth if judge.truth.ndim == 2 else judge.truth[:, None] == np.arange(len(refinement.names))
    blend = choose_blend(linear, plain.scores, lengths, is_true, refinement)
    scores = blended(linear, plain.scores, bayes_factors(blend.weight, lengths))
    return Refined(replace(refinement, blend=blend.weight), np.arange(judge.rows.size), scores)
