import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference

import nbspark
from nbspark.engine.local import LocalEngine
from nbspark.inputs.tables import table_corpus
from nbspark.options.inputs import ColumnSettings
from nbspark.workflows.cross_fitting import FOLDS, copy_keys, fit_folds, folds_of

SIZE, CHANGED = 400, [7, 150, 151, 333]


def topical(rare_words=1):
    """Texts about one of three topics, each with words of its own. The CHANGED rows have the wrong label."""
    random = np.random.default_rng(0)
    topics = random.integers(3, size=SIZE)
    words = [[f"t{topic}w{n}" for n in random.integers(30, size=6)] for topic in topics]
    texts = [" ".join(own + [f"only{row}x{n}" for n in range(rare_words)]) for row, own in enumerate(words)]
    labels = topics.copy()
    labels[CHANGED] = (labels[CHANGED] + 1) % 3
    return pa.table({"id": np.arange(SIZE), "label": labels, "text": texts}), topics


def as_rows(result):
    return result.to_pylist() if isinstance(result, pa.Table) else [row.asDict() for row in result.collect()]


@pytest.mark.core
def test_the_changed_rows_are_listed_worst_first_with_all_their_columns(engine, tmp_path):
    documents, topics = topical()
    for at in range(2):
        pq.write_table(documents.slice(200 * at, 200), tmp_path / f"{at}.parquet")
    rows = as_rows(nbspark.audit(tmp_path, top=10, spark=engine))
    assert sorted(row["id"] for row in rows) == CHANGED
    assert [row["label_probability"] for row in rows] == sorted(row["label_probability"] for row in rows)
    for row in rows:
        assert row.items() >= documents.to_pylist()[row["id"]].items()
        assert row["suggested_label"] == topics[row["id"]] and row["suggested_probability"] > 0.5


@pytest.mark.parametrize(
    ("column", "printed"),
    [
        (pa.array([float("nan")] * SIZE), "NaN"),
        (pa.array([[0.5, float("inf")]] * SIZE), [0.5, "Infinity"]),
        (pa.array([253402300800000] * SIZE, pa.timestamp("ms")), "10000-01-01T00:00:00"),
    ],
    ids=["NaN", "infinity in a list", "the year 10000"],
)
def test_the_command_prints_values_that_python_or_json_cannot_hold(call, column, printed):
    pq.write_table(topical()[0].append_column("other", column), "in.parquet")
    rows = call("audit", "in.parquet", "--json")
    assert sorted(row["id"] for row in rows) == CHANGED
    assert [row["other"] for row in rows] == [printed] * len(CHANGED)
    assert "4 doubtful rows written" in call("audit", "in.parquet", "--output", "out.parquet")


def test_copies_of_a_row_do_not_vouch_for_it():
    documents, _ = topical(rare_words=20)
    row = documents.to_pylist()[CHANGED[0]]
    copies = [row | {"text": text} for n in range(5) for text in (row["text"], f"{row['text'].upper()} #{n}")]
    found = nbspark.audit(pa.concat_tables([documents, pa.Table.from_pylist(copies)]), top=50)
    assert found["id"].to_pylist().count(CHANGED[0]) == 11


@pytest.mark.parametrize("kind", ["one label", "several weighted labels"])
def test_each_folds_model_is_the_one_trained_without_the_fold(kind):
    labels, texts = zip(*reference.corpus(200), strict=True)
    documents, columns = pa.table({"label": labels, "text": texts}), {}
    if kind != "one label":
        lists = [[label, "x"][: row % 3] for row, label in enumerate(labels)]
        documents, columns = pa.table({"label": lists, "text": texts, "w": np.arange(200) / 50}), {"weight_col": "w"}
    options = {"variant": "binary", "alpha": 0.5, "calibrate": False, **columns}
    corpus = table_corpus(LocalEngine(), documents, ColumnSettings(**columns))
    models = fit_folds(corpus, nbspark.train(documents, **options).metadata)
    folds = folds_of(copy_keys(pa.array(texts)), FOLDS)
    for fold, classifier in enumerate(models.classifiers):
        retrained = nbspark.train(documents.filter(folds != fold), **options)
        np.testing.assert_allclose(classifier.predict_proba(texts), retrained.predict_proba(texts), atol=1e-12)


def test_rare_terms_are_dropped_when_the_models_would_not_fit(monkeypatch):
    monkeypatch.setattr(LocalEngine, "model_memory", 2**21)
    documents, _ = topical(rare_words=100)
    with pytest.raises(nbspark.InputError, match="max-model-mb"):
        nbspark.train(documents, variant="binary")
    assert sorted(nbspark.audit(documents)["id"].to_pylist()) == CHANGED


def test_with_several_labels_a_missing_one_is_found_and_lists_are_suggested():
    documents, topics = topical()
    lists = [[f"topic{topic}"] + ["urgent"] * (row % 2) for row, topic in enumerate(topics)]
    texts = [text + " hurry quick now" * (row % 2) for row, text in enumerate(documents["text"].to_pylist())]
    lists[7].remove("urgent")
    (worst,) = nbspark.audit(pa.table({"label": lists, "text": texts}), top=1).to_pylist()
    assert worst["text"] == texts[7] and worst["suggested_label"] == [f"topic{topics[7]}", "urgent"]
    assert min(worst["suggested_probability"]) > 0.5 > worst["label_probability"]


def test_a_clean_corpus_has_no_suspects_and_no_column_is_replaced():
    documents, topics = topical()
    found = nbspark.audit(pa.table({"label": topics, "text": documents["text"], "suggested_label": topics}))
    assert found.num_rows == 0 and found.column_names[2:4] == ["suggested_label", "audit_suggested_label"]


@pytest.mark.slow
def test_most_top_suspects_of_a_real_corpus_are_the_changed_rows(shared):
    documents = pq.read_table(shared / "corpora/20news/train.parquet")
    names, labels = np.unique(documents["label"].to_pylist(), return_inverse=True)
    random = np.random.default_rng(0)
    changed = random.choice(labels.size, labels.size // 50, replace=False)
    labels[changed] = (labels[changed] + random.integers(1, names.size, changed.size)) % names.size
    noisy = pa.table({"id": np.arange(labels.size), "label": names[labels], "text": documents["text"]})
    assert np.isin(nbspark.audit(noisy, top=changed.size)["id"], changed).mean() >= 0.7
