"""scikit-learn scripts: python -m benchmarks.peers.scikit_learn FUNCTION ARGUMENT...

Each function imports what it needs, since imports are part of the time.
"""

import json
import pickle
import sys
from pathlib import Path
from typing import Any


def _read(path: str) -> tuple[list[str], list[Any]]:
    import pyarrow.parquet as pq

    table = pq.read_table(path, columns=["text", "label"])
    return table["text"].to_pylist(), table["label"].to_pylist()


def _save(pipeline: Any, model: str) -> None:
    Path(model).write_bytes(pickle.dumps(pipeline))


def naive_bayes(source: str, model: str) -> None:
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    _save(make_pipeline(CountVectorizer(), MultinomialNB()).fit(*_read(source)), model)


def _tf_idf(ngrams: int, texts: list[str]) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    from benchmarks.peers.preparing import is_chinese

    # On Chinese, characters serve the SVM better than segmented words do.
    pattern = r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+" if is_chinese(texts) else r"\w+"
    return TfidfVectorizer(sublinear_tf=True, ngram_range=(1, ngrams), token_pattern=pattern)


def svm(source: str, model: str) -> None:
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    texts, labels = _read(source)
    _save(make_pipeline(_tf_idf(2, texts), LinearSVC(random_state=0)).fit(texts, labels), model)


def accuracy(source: str, model: str) -> None:
    print(json.dumps({"accuracy": pickle.loads(Path(model).read_bytes()).score(*_read(source))}))


def predict(model: str, text: str) -> None:
    print(json.dumps(pickle.loads(Path(model).read_bytes()).predict([text]).tolist()))


def several_labels(train: str, test: str) -> None:
    """One SVM for each label, on single words. Each document gets at least its best label."""
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.svm import LinearSVC

    from benchmarks.peers.scoring import label_figures

    texts, labels = _read(train)
    test_texts, truth = _read(test)
    vectorizer = _tf_idf(1, texts)
    binarizer = MultiLabelBinarizer()
    classifier = OneVsRestClassifier(LinearSVC(random_state=0))
    classifier.fit(vectorizer.fit_transform(texts), binarizer.fit_transform(labels))
    margins = classifier.decision_function(vectorizer.transform(test_texts))
    best = binarizer.classes_[margins.argmax(axis=1)]
    print(json.dumps(label_figures(truth, best, [binarizer.classes_[row > 0] for row in margins])))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
