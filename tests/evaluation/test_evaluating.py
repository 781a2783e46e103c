"""Evaluation on both engines, against scikit-learn's metrics of the same model's predictions."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

import nbspark
from nbspark.errors import InputError, QualityError
from nbspark.workflows import measuring

TRAIN, TEST = reference.corpus(300), reference.corpus(150, seed=1)


def table(rows, **columns):
    return pa.table({"label": [label for label, _ in rows], "text": [text for _, text in rows], **columns})


def in_files(documents, folder, files=3):
    for at, rows in enumerate(np.array_split(np.arange(len(documents)), files)):
        pq.write_table(documents.take(rows), folder / f"{at}.parquet")
    return folder


def tagged(rows):
    """The rows with lists of up to three labels, each of which has a word that hints at it."""
    random = np.random.default_rng(len(rows))
    lists = [[label for label in "xyz" if random.random() < 0.35] for _ in rows]
    hints = [" ".join(f"about{label}" for label in own if random.random() < 0.8) for own in lists]
    return [(own, f"{text} {hint}") for own, hint, (_, text) in zip(lists, hints, rows, strict=True)]


def assert_areas_match(found, names, has_class, probabilities, weights=None):
    for at, name in enumerate(names):
        arguments = has_class[:, at], probabilities[:, at]
        row = found["per_class"][name]
        assert row["roc_auc"] == pytest.approx(metrics.roc_auc_score(*arguments, sample_weight=weights))
        expected = metrics.average_precision_score(*arguments, sample_weight=weights)
        assert row["average_precision"] == pytest.approx(expected)


@pytest.fixture(scope="module")
def model():
    return nbspark.train(table(TRAIN), variant="multinomial", alpha=1, calibrate=False)


@pytest.mark.core
def test_evaluation_equals_scikit_learn(engine, model, tmp_path):
    rows = [*TEST, ("never seen", "w1 w2")]
    found = nbspark.evaluate(model, in_files(table([*rows, (None, "w1")]), tmp_path), spark=engine)
    truth, texts = map(np.array, zip(*rows, strict=True))
    predicted, probabilities = model.predict(texts), model.predict_proba(texts)

    macro = metrics.precision_recall_fscore_support(truth, predicted, average="macro", zero_division=0)[:3]
    assert [found[f"macro_{name}"] for name in ("precision", "recall", "f1")] == pytest.approx(macro)
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert found["baseline_accuracy"] == pytest.approx(np.unique(truth, return_counts=True)[1].max() / truth.size)
    loss = metrics.log_loss(truth[:-1], probabilities[:-1], normalize=False) - math.log(1e-15)
    assert found["log_loss"] == pytest.approx(loss / len(truth))
    confidence, right = probabilities.max(axis=1), truth == predicted
    gaps = [abs((right - confidence)[np.minimum(confidence * 10, 9).astype(int) == at].sum()) for at in range(10)]
    assert found["calibration_error"] == pytest.approx(sum(gaps) / len(truth))
    matrix = [[found["confusion_matrix"][a].get(b, 0) for b in found["per_class"]] for a in found["per_class"]]
    assert matrix == metrics.confusion_matrix(truth, predicted).tolist()
    assert_areas_match(found, model.labels, truth[:, None] == model.labels, probabilities)
    assert found["per_class"]["never seen"]["roc_auc"] is None
    assert (found["documents"], found["unknown_labels"], found["unlabelled"]) == (151, {"never seen": 1}, 1)


def test_several_labels_with_weights_equal_scikit_learn(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(measuring, "MAX_KEPT_CLASSES", 0)  # score twice, as with many classes
    model, rows = nbspark.train(table(tagged(TRAIN))), [*tagged(TEST), (["x", "new"], "aboutx")]
    weights = np.random.default_rng(0).uniform(0.1, 3, len(rows)).round(3)
    found = nbspark.evaluate(model, in_files(table(rows, w=weights), tmp_path), weight_col="w", spark=engine)

    lists, texts = zip(*rows, strict=True)
    binarize = MultiLabelBinarizer(classes=[*model.labels, "new"]).fit_transform
    truth, predicted, probabilities = binarize(lists), binarize(model.predict(texts)), model.predict_proba(texts)
    for average in ("micro", "macro"):
        expected = metrics.f1_score(truth, predicted, average=average, sample_weight=weights, zero_division=0)
        assert found[f"{average}_f1"] == pytest.approx(expected)
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted, sample_weight=weights))
    is_top_right = truth[np.arange(len(rows)), probabilities.argmax(axis=1)]
    assert found["precision_at_1"] == pytest.approx(np.average(is_top_right, weights=weights))
    assert_areas_match(found, model.labels, truth, probabilities, weights)
    assert found["unknown_labels"] == {"new": weights[-1]}
    assert (found["documents"], found["weight"]) == (len(rows), pytest.approx(weights.sum()))


def test_a_whole_weight_equals_that_many_copies(model):
    copies = np.arange(len(TEST)) % 4
    weighted = nbspark.evaluate(model, table(TEST, w=copies), weight_col="w")
    copied = nbspark.evaluate(model, table(TEST).take(np.arange(len(TEST)).repeat(copies)))
    assert weighted["confusion_matrix"] == copied["confusion_matrix"] and weighted["weight"] == copied["documents"]
    for name in ("accuracy", "macro_f1", "macro_average_precision", "macro_roc_auc", "log_loss", "calibration_error"):
        assert weighted[name] == pytest.approx(copied[name])


def test_typed_labels_match_the_models_and_unknown_ones_match_each_other(tmp_path):
    model = nbspark.train(table([(1, "good"), (2, "bad")]))
    (tmp_path / "a.csv").write_text("label,text\n1.0,good\n1,good\n2.0,good\n3.0,bad\n3,bad\n")
    found = nbspark.evaluate(model, tmp_path / "a.csv")
    assert found["confusion_matrix"] == {"1": {"1": 2}, "2": {"1": 1}, "3": {"2": 2}}
    assert found["unknown_labels"] == {"3": 2}


def test_a_missed_accuracy_raises_with_the_figures(model):
    with pytest.raises(QualityError) as missed:
        nbspark.evaluate(model, table(TEST), min_accuracy=0.99)
    assert missed.value.figures["documents"] == len(TEST)


@pytest.mark.parametrize(
    ("labels", "message"), [([["a", "b"], ["a"]], "has several labels"), (["", None], "no labelled documents")]
)
def test_documents_that_cannot_be_judged_are_refused(model, labels, message):
    with pytest.raises(InputError, match=message):
        nbspark.evaluate(model, pa.table({"label": labels, "text": ["w1", "w2"]}))
