import numpy as np
import pytest
import reference
from scipy.special import softmax

from nbspark.model.calibration import calibrate, posterior
from nbspark.options.model import VARIANTS, WITH_PRIOR, ModelSettings
from nbspark.options.tokens import TokenSettings
from nbspark.text.tokenizer import Tokenizer
from nbspark.tuning.choice import choose
from nbspark.tuning.holdout import Trial, contenders, make_folds

pytestmark = pytest.mark.core
ROWS = reference.corpus(400) + reference.corpus(50)  # fifty texts twice


@pytest.fixture(scope="module")
def held():
    counts, census, classes = reference.survey(ROWS)
    return counts, census, classes, make_folds(census.sample, Tokenizer(TokenSettings()), classes, {}, trained_on=True)


@pytest.mark.parametrize(
    "options", [{}, {"min_docs": 3}, {"select": "chi2", "top": 15}, {"select": "mi", "top": 40, "min_docs": 2}]
)
def test_subtraction_equals_real_retraining(held, options):
    counts, census, classes, folds = held
    settings, sample = ModelSettings(**options), census.sample.rows.to_pylist()
    if settings.top:
        counts = contenders(counts, classes.sizes, [fold.removal for fold in folds], settings)
    assert len(folds) == 5
    for at, fold in enumerate(folds):
        texts = [row["text"] for row in sample if row["hash"] % 5 == at]
        rest = [row for row in ROWS if row[1] not in texts]
        (trial,) = Trial.each(fold, counts, classes, settings, [settings.top])
        for variant in VARIANTS:
            retrained = reference.local_model(rest, variant, 0.2, **options)
            expected = np.concatenate([part.scores for part in retrained.score(retrained.tokenizer.array(texts))])
            np.testing.assert_allclose(trial.scores(variant, 0.2), expected, rtol=1e-12)


def test_what_the_user_gave_stays(held):
    counts, _, classes, folds = held
    assert choose(counts, classes, folds, ModelSettings(alpha=0.77)).settings.alpha == 0.77
    assert choose(counts, classes, folds, ModelSettings(variant="bernoulli")).settings.variant == "bernoulli"
    limited = choose(counts, classes, folds, ModelSettings(priors="uniform", metric="macro_f1", calibrate=False))
    assert {limited.settings.variant, *(other["variant"] for other in limited.validation["runners_up"])} <= set(
        WITH_PRIOR
    )
    assert limited.calibration is None and limited.validation["metric"] == "macro_f1"


def test_the_held_out_score_is_honest_about_duplicates():
    """Labels are noise and every text has five copies, so only a leak could beat chance."""
    draw = np.random.default_rng(0)
    counts, census, classes = reference.survey(
        [(draw.choice(["a", "b"]), f"only{n} also{n} shared") for n in range(400)] * 5
    )
    folds = make_folds(census.sample, Tokenizer(TokenSettings()), classes, {}, trained_on=True)
    found = choose(counts, classes, folds, ModelSettings()).validation
    assert (
        found["documents"] == 400 and found["score"] < 0.6 and found["standard_error"] == pytest.approx(0.025, rel=0.3)
    )


def test_calibration_recovers_a_known_temperature():
    draw = np.random.default_rng(0)
    true_scores, lengths = draw.normal(size=(20_000, 4)) * 2, draw.integers(1, 400, 20_000)
    truth = (true_scores + draw.gumbel(size=true_scores.shape)).argmax(axis=1)
    scores = true_scores * 3 * np.sqrt(lengths)[:, None]
    found = calibrate(scores, lengths, truth, np.ones(truth.size))
    assert found.power == pytest.approx(-0.5, abs=0.05)
    assert np.abs(posterior(scores, lengths, found) - softmax(true_scores, axis=1)).mean() < 0.01


def test_a_sample_without_mistakes_gives_finite_confidence():
    scores, lengths = np.tile([0.0, -0.01], (200, 1)), np.full(200, 5)
    found = calibrate(scores, lengths, np.zeros(200, int), np.ones(200))
    assert posterior(scores, lengths, found)[0, 0] == pytest.approx(201 / 202, abs=2e-3)
