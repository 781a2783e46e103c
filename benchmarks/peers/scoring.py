"""The peers' figures for documents with several labels, under the names that nbspark gives them."""

from collections.abc import Iterable, Sequence

from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer


def label_figures(truth: Sequence[list[str]], best: Iterable[str], passed: Iterable[Iterable[str]]) -> dict[str, float]:
    """A document's prediction is its best label, and all those that passed the threshold."""
    best = list(best)
    predicted = [{label, *others} for label, others in zip(best, passed, strict=True)]
    binarizer = MultiLabelBinarizer().fit([*truth, *predicted])
    matrices = binarizer.transform(truth), binarizer.transform(predicted)
    return {
        "precision_at_1": sum(label in own for label, own in zip(best, truth, strict=True)) / len(truth),
        "micro_f1": f1_score(*matrices, average="micro"),
        "macro_f1": f1_score(*matrices, average="macro"),
    }
