"""Plain, slow versions of what nbspark computes, and seeded corpora to compare them on."""

import random
import unicodedata
from collections import Counter
from itertools import groupby

import numpy as np
import pyarrow as pa
import regex
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from sklearn.preprocessing import normalize

import nbspark
from nbspark.engine.local import LocalEngine
from nbspark.inputs.tables import table_corpus
from nbspark.options.inputs import ColumnSettings
from nbspark.options.model import ModelSettings
from nbspark.options.tokens import TokenSettings
from nbspark.workflows.counting import counting

LOCAL = LocalEngine()  # for calls with no input, which would otherwise use the tests' active Spark session
TEXTBOOK = [
    ("china", "Chinese Beijing Chinese"),
    ("china", "Chinese Chinese Shanghai"),
    ("china", "Chinese Macao"),
    ("other", "Tokyo Japan Chinese"),
]
QUERY = "Chinese Chinese Chinese Tokyo Japan"
SELECTORS = regex.compile(r"\p{Variation_Selector}")
IGNORED = regex.compile(
    r"(?V1)[\p{Default_Ignorable_Code_Point}\p{Emoji_Modifier}\u0640[\p{M}&&[\u0590-\u074f\u08a0-\u08ff]]]"
)
LETTER = r"[\p{L}\p{M}\p{N}]"
CJK = rf"[[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}\p{{Hangul}}ー々]&&{LETTER}]"
UNSPACED = r"[[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tale}\p{Talu}\p{Lana}\p{Tavt}]&&[\p{L}\p{M}]]"
SPACED = rf"[{LETTER}--{CJK}--{UNSPACED}]"
EMOJI = r"[\p{Extended_Pictographic}\u2600-\u2767\U0001f300-\U0001f64f\U0001f900-\U0001f9ff\U0001fa70-\U0001faff]"
FACE = rf"(?::[-']?[()]|;-?\)|\^_\^)(?!{SPACED})"
WORDS = [
    rf"(?P<word>{SPACED}*[a-z]\+\+|[a-z]#)(?![{SPACED}--[0-9]])",
    rf"(?P<word>{SPACED}+)(?:(?!{FACE})[:;=<])?",  # no other face starts right after a word
    rf"(?P<word>{FACE}|(?::-?[dpo/\\|*\[\]]|;[(dp]|=[()d]|</?3)(?!{SPACED}))",
    rf"(?P<word>\p{{Regional_Indicator}}{{1,2}}|{EMOJI})",
]
UNITS = {
    1: regex.compile(rf"(?V1)(?P<cjk>{CJK}+)|(?P<word>[{LETTER}--{CJK}]+)"),
    2: regex.compile(rf"(?V1)(?P<cjk>{CJK}+)|(?P<clusters>{UNSPACED}+)|{'|'.join(WORDS)}"),
}


def tokens(text, ngrams=1, rules=2):
    """The `unicode` tokenizer, by regular expressions."""
    text = (SELECTORS if rules == 1 else IGNORED).sub("", unicodedata.normalize("NFKC", text))
    folded = "".join(c.lower()[0] for c in text)
    runs = [(match.lastgroup, match[match.lastgroup]) for match in UNITS[rules].finditer(folded)]
    found = []
    for kind, group in groupby(runs, lambda run: run[0]):
        pieces = [piece for _, piece in group]
        if kind == "word":
            found += [" ".join(pieces[i : i + n]) for n in range(1, ngrams + 1) for i in range(len(pieces) - n + 1)]
            continue
        for piece in pieces:
            units = piece if kind == "cjk" else regex.findall(r".\p{M}*", piece)
            lengths = (1, 2) if kind == "cjk" or len(units) == 1 else (2, 3)
            found += ["".join(units[i : i + n]) for n in lengths for i in range(len(units) - n + 1)]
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
    corpus = table_corpus(LOCAL, table(rows), ColumnSettings())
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
