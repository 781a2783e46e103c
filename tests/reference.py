"""Plain, slow versions of what nbspark computes, and seeded corpora to compare them on."""

import random
import unicodedata
from collections import Counter
from itertools import groupby

import numpy as np
import pyarrow as pa
import regex
from nbspark.inputs.tables import table_corpus
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from sklearn.preprocessing import normalize

import nbspark
from nbspark.engine.local import LocalEngine
from nbspark.options.inputs import ColumnSettings
from nbspark.options.model import ModelSettings
from nbspark.options.tokens import TokenSettings
from nbspark.workflows.counting import counting

TEXTBOOK = [
    ("china", "Chinese Beijing Chinese"),
    ("china", "Chinese Chinese Shanghai"),
    ("china", "Chinese Macao"),
    ("other", "Tokyo Japan Chinese"),
]
QUERY = "Chinese Chinese Chinese Tokyo Japan"
CJK = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー々]")
SELECTORS = regex.compile(r"\p{Variation_Selector}")


def tokens(text, ngrams=1):
    def kind(character):
        return unicodedata.category(character)[0] in "LMN" and ("cjk" if CJK.match(character) else "word")

    folded = "".join(c.lower()[0] for c in SELECTORS.sub("", unicodedata.normalize("NFKC", text)))
    runs, found = [(key, "".join(run)) for key, run in groupby(folded, kind) if key], []
    for key, group in groupby(runs, lambda run: run[0]):
        pieces = [piece for _, piece in group]
        if key == "word":
            found += [" ".join(pieces[i : i + n]) for n in range(1, ngrams + 1) for i in range(len(pieces) - n + 1)]
        else:
            found += [piece[i : i + n] for piece in pieces for n in (1, 2) for i in range(len(piece) - n + 1)]
    return found


def pair_counts(rows, ngrams=1):
    """{(term, label): (documents, occurrences)}"""
    documents, occurrences = Counter(), Counter()
    for label, text in rows:
        pairs = [(term, label) for term in tokens(text or "", ngrams)]
        documents.update(set(pairs))
        occurrences.update(pairs)
    return {pair: (documents[pair], occurrences[pair]) for pair in documents}


def corpus(size, seed=0, labels=("a", "b", "c")):
    """Overlapping classes of unequal size, with rare words, Chinese, accents and Korean."""
    draw, extras = (
        random.Random(seed),
        ["手机很好", "快递太慢", "café", "cafe\u0301", "한국어", "ＦＵＬＬ", "extraordinarily"],
    )
    rows = []
    for _ in range(size):
        at = min(draw.randrange(len(labels)), draw.randrange(len(labels) + 1))
        words = [f"w{int(draw.paretovariate(0.5)) + at * (draw.random() < 0.4)}" for _ in range(draw.randrange(2, 25))]
        rows.append((labels[at], " ".join([*words, draw.choice(extras[at % 3 :])])))
    return rows


def frame(spark, rows, kind="string"):
    return spark.createDataFrame(rows, f"label {kind}, text string")


def table(rows):
    return pa.table(list(zip(*rows, strict=True)), ["label", "text"])


def survey(rows, **options):
    """(counts by class, the counted corpus, classes), from the local engine."""
    corpus = table_corpus(LocalEngine(), table(rows), ColumnSettings())
    with counting(corpus, TokenSettings.among(options), ModelSettings()) as counted:
        return counted.counts.collect(counted.classes, 2**40), counted, counted.classes


def local_model(rows, variant="multinomial", alpha=1, **options):
    """Plain naive Bayes. tests/model checks it against scikit-learn, so others may use it as their reference."""
    return nbspark.train(table(rows), variant=variant, alpha=alpha, **{"calibrate": False} | options)


def matrices(train, test, analyzer=tokens):
    vectorizer = CountVectorizer(analyzer=analyzer)
    return vectorizer.fit_transform(train), vectorizer.transform(test), vectorizer.get_feature_names_out()


def scikit_learn(variant, alpha, train, labels, test):
    """The matching scikit-learn model, and the test matrix as that reads it."""
    train, test = train.astype(float), test.astype(float)
    if variant.startswith("binary"):
        train, test = train.sign(), test.sign()
    if variant.startswith("scaled"):
        train, test = normalize(train.log1p()), normalize(test.log1p())
        train.data = np.maximum(np.floor(train.data * 4096 + 0.5), 1) / 4096
    kind = BernoulliNB if variant == "bernoulli" else ComplementNB if "complement" in variant else MultinomialNB
    return kind(alpha=alpha).fit(train, labels), test
