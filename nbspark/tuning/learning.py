"""Learning from one sample: choose naive Bayes's settings, refine, keep the better, and calibrate it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.counts.table import Counts
from nbspark.model.classifier import Classifier
from nbspark.model.metadata import ModelMetadata
from nbspark.model.refinement import Refinement
from nbspark.model.tuned import Candidate, Fallback, RunningMeans, Tuning
from nbspark.model.variants import variant_named
from nbspark.text.tokenizer import Tokenizer
from nbspark.tuning.assessing import HeldOut, HeldScores
from nbspark.tuning.choice import Search, candidate_of, with_most_terms
from nbspark.tuning.folds import FoldedSample
from nbspark.tuning.gathering import CountSource, gather_counts, make_classifier
from nbspark.tuning.holdout import Totals, count_rows, hold_out
from nbspark.tuning.judging import PAIRED_ERROR, Judge, Standings, prefer
from nbspark.tuning.operating_point import UnsupportedTargetError
from nbspark.tuning.pooling import pool, pool_fallbacks, with_fallback
from nbspark.tuning.refine import Refined
from nbspark.tuning.refining import blend_again, learn_refinement
from nbspark.tuning.thresholds import with_operating_point

# A refinement that has learnt from this share of the corpus usually beats naive Bayes, so it wins a close contest.
WELL_COVERED = 0.8


class Learnt(NamedTuple):
    classifier: Classifier
    held_out: HeldOut


class Contest(NamedTuple):
    """Plain naive Bayes against the refined model, on the same held-out documents."""

    refined: HeldScores
    plain_score: float
    refined_score: float
    refined_wins: bool
    running: RunningMeans


@dataclass(frozen=True)
class Tuner:
    """Tunes a model on one sample: of its corpus, of a new batch, or of validation documents."""

    source: CountSource
    metadata: ModelMetadata  # the model so far, with the new classes
    sample: FoldedSample
    is_counted: bool  # whether the counts hold the sample's documents
    batch: str | None = None
    previous: Refinement | None = None  # to go on from
    is_update: bool = False

    def learn(self) -> Learnt:
        """Raises UnsupportedTargetError if no model can meet the operating point."""
        counts, search = self._prepare()
        if self.is_update:
            candidate, running = search.find_best_so_far(self.metadata.candidate_scores)
        else:
            candidate, running = search.find_best(), None
        settings = replace(self.metadata.settings, **candidate._asdict())
        metadata = replace(self.metadata, settings=settings, candidate_scores=running)
        lengths = variant_named(candidate.variant).calibration_lengths(search.known_tokens(candidate))
        plain = HeldScores(search.judge, search.scores(candidate), lengths, is_refined=False)
        fresh = plain.fit_tuning(metadata.settings)
        metadata = replace(metadata, fallbacks=with_fallback(metadata, Fallback(self.batch, candidate, fresh)))

        refined = self.refine(metadata, counts, plain, search.terms_by_part(candidate))
        contest = self._hold_contest(plain, refined) if refined and refined.positions.size else None
        scorings = [plain]
        if contest and metadata.settings.refine:
            scorings = [contest.refined]
        elif contest:
            scorings = [contest.refined, plain] if contest.refined_wins else [plain, contest.refined]
        kept, tuning = self._first_that_meets_target(scorings, metadata, fresh)

        validation, held_out = kept.measure(tuning)
        validation = replace(validation, runners_up=search.runners_up(candidate))
        if contest:
            validation = replace(validation, plain_score=contest.plain_score, refined_score=contest.refined_score)
        metadata = replace(metadata, contest_scores=contest.running if contest else None)
        metadata = replace(metadata, tuning=replace(tuning, validation=validation), is_refined=kept.is_refined)
        return Learnt(make_classifier(metadata, counts, refined.refinement if refined else None), held_out)

    def refine(
        self, metadata: ModelMetadata, counts: Counts, plain: HeldScores | None, terms_by_part: list[pa.Array]
    ) -> Refined | None:
        """With no `plain` scores, the refinement learns and nothing is held out."""
        if not metadata.given.wants_refinement:
            return None
        if self.previous and plain and not self.is_counted:
            refined: Refined | None = blend_again(self.previous, plain, Tokenizer(metadata.tokens))
        else:
            refined = learn_refinement(metadata, counts, self.sample, self.previous, plain, terms_by_part)
        fits = refined is not None and counts.footprint + refined.refinement.nbytes <= self.source.limit
        return refined if fits else None

    def describe_refinement(self, classifier: Classifier, origin: str | None) -> list[str]:
        """Notes on what became of the refinement. `origin` names the documents, except in a first training."""
        if not classifier.metadata.given.wants_refinement or not len(self.sample.texts):
            return []
        if classifier.refinement is None:
            return ["There is no refinement: it found no terms to learn from, or would not fit in --max-model-mb."]
        if origin is None or (self.previous and not self.is_counted):
            return []
        return [f"Refinement {'went on learning' if self.previous else 'started anew'} from {origin}."]

    def _prepare(self) -> tuple[Counts, Search]:
        classes = self.metadata.classes
        settings = self.metadata.given
        tokenizer = Tokenizer(self.metadata.tokens)
        sample = self.sample
        if self.is_counted and not sample.is_mostly_whole:
            # A text that was cut cannot be subtracted from the corpus's counts, so the sample stands for the corpus.
            parts = hold_out(sample, tokenizer, int(sample.counted.sum()))
            counts = gather_counts(self.source, classes, with_most_terms(settings))
            whole = count_rows(sample, np.arange(len(sample.texts)), tokenizer)
        else:
            parts = hold_out(sample, tokenizer, classes.total_size if self.is_counted else None)
            held = [part.totals for part in parts if part.totals]
            counts = gather_counts(self.source, classes, with_most_terms(settings), held)
            whole = Totals(counts, classes.sizes)
        return counts, Search(whole, sample, parts, settings, self._incumbent())

    def _incumbent(self) -> Candidate | None:
        """Settings that were chosen on documents like these. Validation documents choose afresh."""
        was_chosen = self.metadata.tuning.documents > 0 and self.is_update
        return candidate_of(self.metadata.settings) if was_chosen else None

    def _hold_contest(self, plain: HeldScores, refined: Refined) -> Contest:
        judge = Judge(self.sample, plain.judge.rows[refined.positions], plain.judge.asked_metric)
        scores = HeldScores(judge, refined.scores, np.maximum(plain.lengths[refined.positions], 1), is_refined=True)
        merits = {"plain": judge.merit(plain.scores[refined.positions]), "refined": judge.merit(refined.scores)}
        earlier = self.metadata.contest_scores if self.is_update and self.previous else None
        standings = Standings.of(merits, judge.noise(refined.scores), judge.weights.sum(), earlier)
        documents = self.metadata.classes.total_size / self.metadata.classes.weight_unit
        is_favourite = self.metadata.is_refined or refined.refinement.documents >= WELL_COVERED * documents
        if is_favourite:
            winner = prefer(standings.merits, standings.noise, judge.guessing_score, favourite="refined")
        else:  # it must win by a wide margin, so that the model is very seldom worse than plain naive Bayes
            winner = prefer(standings.merits, standings.noise / PAIRED_ERROR, judge.guessing_score, favourite="plain")
        return Contest(scores, merits["plain"].score, merits["refined"].score, winner == "refined", standings.running)

    def _first_that_meets_target(
        self, scorings: list[HeldScores], metadata: ModelMetadata, plain_tuning: Tuning
    ) -> tuple[HeldScores, Tuning]:
        failures = []
        for scoring in scorings:
            fresh = scoring.fit_tuning(metadata.settings) if scoring.is_refined else plain_tuning
            pooled = self._pool(fresh, scoring.is_refined, metadata)
            try:
                return scoring, with_operating_point(pooled, metadata.settings, metadata.classes, fresh)
            except UnsupportedTargetError as failure:
                failures.append(failure)
        raise max(failures, key=lambda failure: failure.best)

    def _pool(self, fresh: Tuning, is_refined: bool, metadata: ModelMetadata) -> Tuning:
        old = self.metadata
        if not self.is_counted:
            return fresh
        if not is_refined and old.is_refined:
            return pool_fallbacks(metadata.fallbacks)
        is_same = old.is_refined if is_refined else self._incumbent() == candidate_of(metadata.settings)
        return pool(fresh, old.tuning, is_same)
