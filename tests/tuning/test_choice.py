import numpy as np
import pyarrow.parquet as pq
import pytest
import reference
from scipy.special import softmax
from sklearn.metrics import roc_auc_score
from topics import accuracy, calibration_error, paired, table, texts_of, topical

import nbspark
from nbspark.model import calibration
from nbspark.options.model import VARIANTS, WITH_PRIOR, ModelSettings
from nbspark.options.tokens import TokenSettings
from nbspark.text.tokenizer import Tokenizer
from nbspark.tuning.calibrating import calibrate
from nbspark.tuning.choice import FIRST_ALPHAS
from nbspark.tuning.folds import FoldedSample
from nbspark.tuning.holdout import Totals, Trial, hold_out, selectable_terms
from nbspark.tuning.judging import Merit, prefer

pytestmark = pytest.mark.core
ROWS = reference.corpus(400) + reference.corpus(50)  # fifty texts twice


@pytest.mark.parametrize(
    "options", [{}, {"min_docs": 3}, {"select": "chi2", "top": 15}, {"select": "mi", "top": 40, "min_docs": 2}]
)
def test_subtraction_equals_real_retraining(options):
    counts, counted, classes = reference.survey(ROWS)
    sample = FoldedSample.of(counted.sample, classes, classes.label_type)
    parts = hold_out(sample, Tokenizer(TokenSettings()), len(ROWS))
    settings = ModelSettings(**options)
    if settings.top:
        counts = selectable_terms(counts, classes, [part.totals for part in parts], settings)
    assert len(parts) == 5
    for part in parts[::2]:
        texts = sample.texts.take(part.rows).to_pylist()
        rest = [row for row in ROWS if row[1] not in texts]
        (trial,) = Trial.for_each_top(part, Totals(counts, classes.sizes), classes, settings, [settings.top])
        for variant in VARIANTS:
            retrained = reference.local_model(rest, variant, 0.2, **options)
            expected = np.concatenate([block.scores for block in retrained.score(retrained.tokenizer.array(texts))])
            np.testing.assert_allclose(trial.scores(ModelSettings(variant, 0.2)), expected, rtol=1e-12)


def test_the_chosen_candidate_is_near_the_best_on_new_documents():
    shape = {"shares": (8, 4, 2, 1, 1, 1), "signal": 0.2}
    rows = topical(1500, **shape)
    tests = topical(3000, seed=1, **shape)
    model = nbspark.train(table(rows), refine=False)
    others = [accuracy(reference.local_model(rows, name, alpha), tests) for name in VARIANTS for alpha in FIRST_ALPHAS]
    assert accuracy(model, tests) > max(others) - 0.015 > np.median(others)
    figures = model.summary["validation"]
    assert figures["score"] >= max(other["score"] for other in figures["runners_up"]) - figures["standard_error"]
    assert figures["score"] == pytest.approx(accuracy(model, tests), abs=0.04)
    assert calibration_error(model, tests) < 0.04


@pytest.mark.parametrize(("options", "floor"), [({"refine": False}, 0.85), ({}, 0.88)])
def test_accuracy_on_a_real_corpus(shared, options, floor):
    train, test = (pq.read_table(shared / "corpora" / "banking77" / f"{split}.parquet") for split in ("train", "test"))
    rows = [(row["label"], row["text"]) for row in test.to_pylist()]
    model = nbspark.train(train, **options)
    assert accuracy(model, rows) > floor and calibration_error(model, rows) < 0.05


def test_what_the_user_gave_stays():
    docs = table(ROWS)
    assert nbspark.train(docs, alpha=0.77).summary["settings"]["alpha"] == 0.77
    assert nbspark.train(docs, variant="bernoulli").summary["settings"]["variant"] == "bernoulli"
    limited = nbspark.train(docs, priors="uniform", metric="macro_f1", calibrate=False).summary
    tried = {limited["settings"]["variant"], *(other["variant"] for other in limited["validation"]["runners_up"])}
    assert tried <= set(WITH_PRIOR)
    assert limited["calibration"] is None and limited["validation"]["metric"] == "macro_f1"


@pytest.mark.parametrize(
    ("options", "is_refined"),
    [
        ({}, True),
        ({"refine": False}, False),
        ({"variant": "binary"}, False),
        ({"alpha": 1}, False),
        ({"priors": "uniform"}, False),
        ({"calibrate": False}, False),
        ({"variant": "binary", "alpha": 1, "priors": "uniform", "calibrate": False, "refine": True}, True),
    ],
)
def test_when_refinement_is_tried(options, is_refined):
    model = nbspark.train(table(paired(300)), **options)
    assert model.summary["refined"] == is_refined == (accuracy(model, paired(300, seed=1)) > 0.9)


def test_a_refined_explanation_adds_up_to_the_score():
    found = nbspark.train(table(paired(300))).explain("good not bad")
    assert found["prediction"] == "up" and found["terms"][0]["term"] in ("good not", "not bad")
    for side in ("winner", "runner_up"):
        parts = found["prior"][side] + found["absent"][side] + sum(term[side] for term in found["terms"])
        assert parts == pytest.approx(found["score"][side], abs=1e-5)


def test_auc_is_measured_as_scikit_learn_would_on_new_documents():
    model = nbspark.train(table(topical(1500, shares=(9, 1))), metric="auc")
    tests = topical(3000, seed=1, shares=(9, 1))
    area = roc_auc_score([label == "c1" for label, _ in tests], model.predict_proba(texts_of(tests))[:, 1])
    assert area > 0.75 and model.summary["validation"]["score"] == pytest.approx(area, abs=0.05)


def test_only_a_difference_within_the_noise_lets_another_win():
    merits = {"best": Merit(0.900, 0.5), "close": Merit(0.895, 0.5), "poor": Merit(0.8, 0.9)}
    assert prefer(merits, 0.01, 0.5) == prefer(merits, 0.01, 0.5, favourite="poor") == "best"
    assert prefer(merits, 0.01, 0.5, favourite="close") == "close"
    assert prefer(merits | {"finder": Merit(0.893, 0.7)}, 0.01, 0.5) == "finder"


def test_an_accuracy_that_guessing_would_get_gives_way_to_finding_the_rare_class():
    merits = {"best": Merit(0.918, 0.6), "finder": Merit(0.9, 0.7), "poor": Merit(0.8, 0.9)}
    assert prefer(merits, 0.01, guessing_score=0.917) == "finder"
    assert prefer(merits, 0.01, guessing_score=0.8) == "best"


def test_the_held_out_score_is_honest_about_duplicates():
    """Labels are noise and every text has five copies, so only a leak could beat chance."""
    draw = np.random.default_rng(0)
    rows = [(str(draw.choice(["a", "b"])), f"only{n} also{n} shared") for n in range(400)] * 5
    found = nbspark.train(table(rows)).summary["validation"]
    assert found["documents"] == 400 and found["score"] < 0.6
    assert found["standard_error"] == pytest.approx(0.025, rel=0.3)


def test_calibration_recovers_a_known_temperature():
    draw = np.random.default_rng(0)
    true_scores = draw.normal(size=(20_000, 4)) * 2
    lengths = draw.integers(1, 400, 20_000)
    truth = (true_scores + draw.gumbel(size=true_scores.shape)).argmax(axis=1)
    scores = true_scores * 3 * np.sqrt(lengths)[:, None]
    found = calibrate(scores, lengths, truth, np.ones(truth.size))
    assert found.power == pytest.approx(-0.5, abs=0.05)
    assert np.abs(calibration.softmax(scores, lengths, found) - softmax(true_scores, axis=1)).mean() < 0.01


def test_a_sample_without_mistakes_gives_finite_confidence():
    scores = np.tile([0.0, -0.01], (200, 1))
    lengths = np.full(200, 5)
    found = calibrate(scores, lengths, np.zeros(200, int), np.ones(200))
    assert calibration.softmax(scores, lengths, found)[0, 0] == pytest.approx(201 / 202, abs=2e-3)
