"""Seeded corpora that a classifier can learn, for the tests of choosing, calibrating and updating."""

import numpy as np
import pyarrow as pa

LETTERS = np.array(list("abcdefghijklmnopqrstuvwxyz"))
WORDS = np.array(["".join(letters) for letters in np.random.default_rng(0).choice(LETTERS, (6000, 6))])


def topical(size, seed=0, shares=(0.4, 0.35, 0.25), signal=0.15, length=20, vocabulary=3000):
    """(label, text) rows. A share `signal` of the words is the class's own, and the rest are common to all."""
    random = np.random.default_rng(seed)
    classes = random.choice(len(shares), size, p=np.divide(shares, sum(shares)))
    return [(f"c{at}", _text(random, [at], len(shares), signal, length, vocabulary)) for at in classes]


def tagged(size, seed=0, shares=(0.4, 0.3, 0.2, 0.1), signal=0.3, length=30):
    """(labels, text) rows, where each label comes by itself with its share. Some rows have none."""
    random = np.random.default_rng(seed)
    tags = [np.flatnonzero(random.random(len(shares)) < shares) for _ in range(size)]
    return [([f"t{at}" for at in own], _text(random, own, len(shares), signal, length, 600)) for own in tags]


def paired(size, seed=0):
    """The class shows only in the order of two words, which naive Bayes on single words cannot see."""
    random = np.random.default_rng(seed)
    phrases = {"up": "good not bad", "down": "bad not good"}
    labels = random.choice(list(phrases), size).tolist()
    return [(label, f"{' '.join(random.choice(WORDS[:300], 6))} {phrases[label]}") for label in labels]


def table(rows, **columns):
    labels, texts = zip(*rows, strict=True)
    return pa.table({"label": list(labels), "text": list(texts), **columns})


def texts_of(rows):
    return [text for _, text in rows]


def hits(model, rows):
    return np.array([given == label for given, (label, _) in zip(model.predict(texts_of(rows)), rows, strict=True)])


def accuracy(model, rows):
    return hits(model, rows).mean()


def calibration_error(model, rows):
    confidence = model.predict_proba(texts_of(rows)).max(axis=1)
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), hits(model, rows) - confidence)
    return np.abs(gaps).sum() / len(rows)


def _text(random, classes, count, signal, length, vocabulary):
    ranks = (vocabulary ** random.random(length)).astype(int)  # Zipf's law
    if len(classes):
        own = ranks // count * count + random.choice(classes, length)
        ranks = np.where(random.random(length) < signal, own + vocabulary // 2, ranks)
    return " ".join(WORDS[ranks])
