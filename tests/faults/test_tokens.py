"""What the default tokens must tell apart or take as one, and what a caller may hand to the tokenizer."""

import csv
import random
import subprocess
import sys

import pandas as pd
import pytest

import nbspark

GIVEN = "--variant", "multinomial", "--alpha", 1


@pytest.fixture
def trained(call, tmp_path):
    def train(rows, *flags):
        with open(tmp_path / "train.csv", "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("label", "text"), *rows * 3])
        call("train", "train.csv", "--model", "model", *flags)
        return nbspark.load(tmp_path / "model")

    return train


@pytest.mark.parametrize("first_letter", ["ก", "ບ", "ក", "က"], ids=["thai", "lao", "khmer", "burmese"])
def test_scripts_without_spaces_are_learnt_also_beside_english(trained, first_letter):
    draw = random.Random(0)
    letters = [chr(ord(first_letter) + at) for at in range(8)]
    words = ["".join(draw.choices(letters, k=4)) for _ in range(30)]
    topics = {"a": words[:15], "b": words[15:]}

    def written(label):
        return "".join(draw.choices(topics[label], k=6)) + "iPhone" + "".join(draw.choices(topics[label], k=6))

    model = trained([(label, written(label)) for label in "ab" * 20], *GIVEN)
    assert list(model.predict([written(label) for label in "ab" * 20])) == list("ab" * 20)
    assert "iphone" in model.tokenize(written("a"))


def test_real_thai_needs_no_settings(call, shared):
    folder = shared / "files" / "thai-topics"
    call("train", folder / "train.tsv", "--model", "model", "--label-col", "category")
    assert (
        call("evaluate", folder / "test.tsv", "--model", "model", "--label-col", "category", "--json")["accuracy"]
        >= 0.75
    )


def test_emoji_and_faces_are_terms(trained):
    good, bad = ["😍", "👍👍", ":)", ":-D", "\U0001faf6"], ["😡", "👎", ":(", ":/", "🤮"]
    model = trained(
        [*(("good", f"it is {sign}") for sign in good), *(("bad", f"it is {sign}") for sign in bad)], *GIVEN
    )
    assert list(model.predict([*good, "so👍🏿", *bad])) == ["good"] * 6 + ["bad"] * 5


def test_invisible_characters_and_optional_marks_do_not_change_a_term(trained):
    model = trained([("spam", "voucher"), ("spam", "ممتاز"), *[("ham", "meeting notes")] * 3], *GIVEN)
    hidden = [f"vou{character}cher" for character in "\u00ad\u200b\u200c\u200d\u200e\u2060\ufeff"]
    assert set(model.predict([*hidden, "مُمْتَاز", "ممـــتاز"])) == {"spam"}


def test_programming_languages_are_three_terms(trained):
    model = trained([(name, f"hiring a {name} developer") for name in ("C", "C++", "C#")], *GIVEN)
    assert list(model.predict(["C, please", "C++17/Qt", "(C#)", "招聘Ｃ＋＋开发"])) == ["C", "C++", "C#", "C++"]


def test_stop_words_may_come_from_an_open_file_or_any_iterator(tmp_path):
    (tmp_path / "stop.txt").write_text("the\nof\n")
    table = pd.DataFrame({"label": ["a", "b"], "text": ["the end of it", "the start"]})
    with open(tmp_path / "stop.txt") as file:
        for source in (file, iter(["the", "of"])):
            assert nbspark.train(table, stop_words=source, alpha=1).tokenize("the end of it") == ["end", "it"]


@pytest.mark.parametrize("texts", [{"text": ["good"]}, b"good", pd.DataFrame({"body": ["good"]})], ids=type)
def test_what_is_not_a_list_of_texts_is_refused(trained, texts):
    with pytest.raises(nbspark.InputError, match=r"list of texts|column itself"):
        trained([("a", "good"), ("b", "bad")], *GIVEN).predict(texts)


def test_a_lone_surrogate_does_not_fail_its_batch(trained):
    model = trained([("a", "good"), ("b", "bad \ufffd")], *GIVEN, "--tokenizer", "whitespace")
    for texts in (["good", "\ud83d", None], pd.Series(["good", "\ud83d"], dtype=object), iter(["good", "\ud83d"])):
        assert list(model.predict(texts))[:2] == ["a", "b"]


ONE_LARGE_DOCUMENT = """
import random
from nbspark.counts.accumulator import CountAccumulator
from nbspark.options.tokens import TokenSettings
from nbspark.text.strings import Strings
from nbspark.text.tokenizer import Tokenizer
import numpy as np

words = random.Random(0).choices([f"{number:x}" for number in range(50_000)], k=1_050_000)
counter = CountAccumulator(Tokenizer(TokenSettings(ngrams=8)))
counter.add(Strings.of_list([" ".join(words)]), np.arange(2), np.zeros(1, int), np.ones(1, int))
print(sum(counts.values[:, 1].sum() for _, counts in counter.pop_shards(["a"], 32)))
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads its peak memory from /proc")
def test_one_5_mb_document_with_long_ngrams_is_counted_within_a_gigabyte():
    tokens, kilobytes = map(int, subprocess.check_output([sys.executable, "-c", ONE_LARGE_DOCUMENT]).split())
    assert tokens == 8 * 1_050_000 - 28
    assert kilobytes < 2**20
