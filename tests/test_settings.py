import pytest

from nbspark.errors import InputError
from nbspark.labels.classes import Classes, LabelType
from nbspark.options.model import ModelSettings
from nbspark.options.tokens import TokenSettings

TYPED = LabelType("string", typed=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": -1}, "--alpha must be from 0"),
        ({"alpha": float("nan")}, "--alpha"),
        ({"alpha": "1"}, "must be a number"),
        ({"min_docs": 1.5}, "whole number"),
        ({"variant": "gaussian"}, "one of multinomial"),
        ({"top": 5}, "--top needs --select"),
        ({"variant": "complement", "priors": "uniform"}, "has no prior"),
        ({"priors": "a=1,b=0"}, "positive weights"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        ModelSettings(**options)


def test_word_lists_are_read_as_people_save_them(tmp_path):
    (tmp_path / "stop.txt").write_bytes("\ufeffthe \r\n\r\n的\r\n".encode())
    assert TokenSettings(stop_words=tmp_path / "stop.txt").stop_words == ("the", "的")
    (tmp_path / "stop.txt").write_bytes("的".encode("gbk"))
    with pytest.raises(InputError, match="not UTF-8"):
        TokenSettings(stop_words=tmp_path / "stop.txt")


def test_typed_spellings_go_to_the_commonest_or_the_models_own():
    spellings = {"Spam": 1, "spam": 5, "ＳＰＡＭ": 1, "01": 1, "1": 1}
    assert Classes.of("string", {}).renames(spellings, TYPED) == {"Spam": "spam", "ＳＰＡＭ": "spam"}
    assert set(Classes.of("string", {"SPAM": 1}).renames(spellings, TYPED).values()) == {"SPAM"}
    assert Classes.of("string", {}).renames(spellings, LabelType("string")) == {}


def test_numbers_match_across_types_and_sort_by_value():
    assert Classes.of("bigint", {"10": 1, "2": 1}).labels == [2, 10]
    assert Classes.of("double", {"5.0": 1}).renames({"5": 1}, TYPED) == {"5": "5.0"}
    assert Classes.of("string", {"5": 1}).renames({"5.0": 1}, LabelType("double")) == {"5.0": "5"}
    with pytest.raises(InputError, match="type int"):
        Classes.of("int", {"1": 1, "spam": 1})


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ({"a": 5}, "two classes"),
        (dict.fromkeys(map(str, range(101)), 1), "wrong column"),
        (dict.fromkeys(map(str, range(100_001)), 2), "limit"),
    ],
)
def test_classes_that_make_no_classifier(documents, message):
    with pytest.raises(InputError, match=message):
        Classes.of("string", documents).check()
