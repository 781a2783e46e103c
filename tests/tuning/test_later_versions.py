"""What updates, merges and refits do to a model's tuning and refinement."""

import numpy as np
import pytest
from topics import accuracy, calibration_error, paired, table, tagged, texts_of, topical

import nbspark
from nbspark.errors import InputError, QualityError

TESTS = topical(2000, seed=99)
SPAM = {"shares": (4, 1), "signal": 0.3}


def precision_and_recall(model, rows):
    is_called = np.array(model.predict(texts_of(rows))) == "c1"
    is_true = np.array([label == "c1" for label, _ in rows])
    return is_true[is_called].mean(), is_called[is_true].mean()


@pytest.mark.parametrize("batch", [topical(5, seed=1), [row for row in topical(600, seed=1) if row[0] == "c1"]])
def test_a_tiny_or_one_class_batch_does_no_harm(tmp_path, batch):
    old = nbspark.train(table(topical(1500)), model=tmp_path)
    new = nbspark.update(table(batch), tmp_path)
    assert (new.metadata.settings, new.metadata.calibration) == (old.metadata.settings, old.metadata.calibration)
    assert accuracy(new, TESTS) > accuracy(old, TESTS) - 0.02
    assert new.summary["validation"]["version"] == 1 and "were not changed" in " ".join(new.summary["notes"])


@pytest.mark.parametrize("select", ["none", "chi2"])
def test_small_batches_do_not_outvote_a_larger_training(tmp_path, select):
    old = nbspark.train(table(topical(900)), model=tmp_path, refine=False, select=select)
    for seed in range(1, 6):
        new = nbspark.update(table(topical(60, seed)), tmp_path)
        assert new.metadata.settings == old.metadata.settings and new.summary["validation"]["documents"] == 60


def test_small_batches_add_up_to_change_the_number_of_terms(tmp_path):
    old = nbspark.train(table(topical(120, signal=0.3)), model=tmp_path, refine=False, select="chi2")
    for seed in range(1, 9):
        new = nbspark.update(table(topical(200, seed, signal=0.3)), tmp_path)
    once = nbspark.train(table(topical(1720, signal=0.3)), refine=False, select="chi2")
    tests = topical(2000, seed=99, signal=0.3)
    assert new.metadata.settings != old.metadata.settings and accuracy(new, tests) > accuracy(once, tests) - 0.02


def test_a_batch_of_a_new_class_alone_is_learnt(tmp_path):
    rows = topical(1500, signal=0.3)
    nbspark.train(table([row for row in rows if row[0] != "c2"]), model=tmp_path, refine=True)
    model = nbspark.update(table([row for row in rows if row[0] == "c2"]), tmp_path)
    tests = topical(1000, seed=1, signal=0.3)
    assert accuracy(model, tests) > accuracy(nbspark.train(table(rows)), tests) - 0.05


def test_given_settings_never_move(tmp_path):
    nbspark.train(table(topical(200)), model=tmp_path, alpha=30)
    summary = nbspark.update(table(topical(1000, seed=1)), tmp_path).summary
    assert summary["settings"]["alpha"] == 30 and summary["chosen"] == ["variant"] and not summary["refinement"]


def test_a_model_that_began_too_small_to_tune_is_tuned_by_an_update(tmp_path):
    assert not nbspark.train(table(paired(40)), model=tmp_path).summary["calibration"]
    model = nbspark.update(table(paired(200, seed=1)), tmp_path)
    assert model.summary["calibration"] and model.summary["refinement"]["documents"] == 240
    assert accuracy(model, paired(200, seed=2)) > 0.9


def test_forgetting_a_batch_gives_back_plain_naive_bayes_as_it_was_without_it(tmp_path):
    rows = topical(600)
    poison = [(f"c{at % 3}", f"{text} secretword") for at, (_, text) in enumerate(topical(900, seed=1))]
    nbspark.train(table(rows), model=tmp_path)
    nbspark.update(table(poison), tmp_path, batch="poison")
    model = nbspark.update(None, tmp_path, forget="poison")
    expected = nbspark.train(table(rows), refine=False)
    assert model.refinement is None and model.terms == expected.terms
    np.testing.assert_allclose(model.predict_proba(texts_of(TESTS)), expected.predict_proba(texts_of(TESTS)))
    assert "dropped" in " ".join(model.summary["notes"])


def test_forgetting_while_adding_starts_the_refinement_anew(tmp_path):
    nbspark.train(table(paired(300)), model=tmp_path, batch="old")
    model = nbspark.update(table(paired(200, seed=1)), tmp_path, forget="old")
    assert model.summary["refined"] and model.summary["refinement"]["documents"] == 200
    assert "started anew" in " ".join(model.summary["notes"])


def test_a_merge_is_plain_and_calibrated_until_it_is_refined_again(tmp_path):
    for at in range(2):
        nbspark.train(table(topical(800, seed=at)), model=tmp_path / str(at), refine=True)
    merged = nbspark.merge(tmp_path / "0", tmp_path / "1", model=tmp_path / "both")
    assert merged.refinement is None and merged.summary["validation"] is None
    assert calibration_error(merged, TESTS) < 0.06
    assert nbspark.refit(tmp_path / "both", validation=table(topical(400, seed=5))).summary["refined"]


def test_a_merge_is_tuned_as_a_much_larger_model_was_unless_other_settings_were_given(tmp_path):
    nbspark.train(table(tagged(110)), model=tmp_path / "small", refine=False)
    given = nbspark.train(table(tagged(110)), model=tmp_path / "given", alpha=7, refine=False)
    large = nbspark.train(table(tagged(600, seed=1)), model=tmp_path / "large", refine=False)
    merged = nbspark.merge(tmp_path / "small", tmp_path / "large", model=tmp_path / "a")
    assert (merged.metadata.settings, merged.metadata.calibration) == (
        large.metadata.settings,
        large.metadata.calibration,
    )
    assert "largest model's" in " ".join(merged.summary["notes"])
    assert "thresholds were chosen" not in " ".join(merged.summary["notes"])
    merged = nbspark.merge(tmp_path / "given", tmp_path / "large", model=tmp_path / "b")
    assert (merged.metadata.settings, merged.metadata.calibration) == (
        given.metadata.settings,
        given.metadata.calibration,
    )
    assert "thresholds were chosen" in " ".join(merged.summary["notes"])


@pytest.mark.parametrize("first", [{}, {"refine": False}])
def test_validation_documents_can_be_used_again_with_no_leak(tmp_path, first):
    nbspark.train(table(topical(600)), model=tmp_path, **first)
    recent = table(topical(600, seed=1))
    models = [nbspark.refit(tmp_path, validation=recent, refine=True) for _ in range(2)]
    for model in (*models, nbspark.update(recent, tmp_path)):
        assert model.summary["refined"]
        assert model.summary["validation"]["score"] == pytest.approx(accuracy(model, TESTS), abs=0.06)


def test_refit_drops_a_refinement_aloud_and_a_rollback_restores_it(tmp_path):
    old = nbspark.train(table(paired(300)), model=tmp_path)
    for changes in ({"refine": False}, {"min_docs": 5}, {"variant": "bernoulli"}):
        plain = nbspark.refit(tmp_path, version=1, **changes)
        assert plain.refinement is None and "refinement was dropped" in plain.summary["notes"][0]
    with pytest.raises(InputError, match="--validation"):
        nbspark.refit(tmp_path, refine=True)
    assert nbspark.refit(tmp_path, version=1).to_bytes() == old.to_bytes()


def test_several_labels_are_tuned_by_updates(tmp_path):
    nbspark.train(table(tagged(150)), model=tmp_path)
    model = nbspark.update(table(tagged(600, seed=1)), tmp_path)
    assert model.summary["validation"]["score"] > 0.8 and "version" not in model.summary["validation"]


@pytest.mark.parametrize("refine", [False, True])
def test_an_operating_point_holds_and_refit_can_change_it(tmp_path, refine):
    tests = topical(4000, seed=1, **SPAM)
    model = nbspark.train(
        table(topical(2500, **SPAM)), model=tmp_path, refine=refine, positive="C1", min_precision=0.97
    )
    precision, recall = precision_and_recall(nbspark.load(tmp_path), tests)
    assert precision >= 0.97 and recall > 0.4
    is_above = model.predict_proba(texts_of(tests))[:, 1] >= model.summary["operating_point"]["threshold"]
    assert model.predict(texts_of(tests)) == np.where(is_above, "c1", "c0").tolist()

    assert precision_and_recall(nbspark.update(table(topical(500, seed=2, **SPAM)), tmp_path), tests)[0] >= 0.97
    assert precision_and_recall(nbspark.refit(tmp_path, min_recall=0.97), tests)[1] >= 0.97
    assert nbspark.refit(tmp_path, min_recall=0).summary["operating_point"] is None


def test_an_operating_point_that_the_data_cannot_support_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"best that they support is --min-precision 0\.9"):
        nbspark.train(table(topical(500, **SPAM)), positive="c1", min_precision=0.999)
    with pytest.raises(InputError, match="at least 100"):
        nbspark.train(table(topical(50, **SPAM)), positive="c1", min_precision=0.9)
    with pytest.raises(InputError, match="--positive names spam"):
        nbspark.train(table(topical(50, **SPAM)), positive="spam", min_precision=0.9)


def test_an_update_that_breaks_the_operating_point_does_not_go_live(tmp_path):
    nbspark.train(table(topical(600, **SPAM)), model=tmp_path, positive="c1", min_precision=0.9)
    labels = [label for label, _ in topical(4000, seed=2, **SPAM)]
    noise = list(zip(labels, texts_of(topical(4000, seed=3, **SPAM)), strict=True))
    with pytest.raises(QualityError, match="no longer holds"):
        nbspark.update(table(noise), tmp_path)
    assert nbspark.load(tmp_path).summary["version"] == 1
