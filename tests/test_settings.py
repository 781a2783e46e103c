import pytest

from nbspark.errors import InputError
from nbspark.options.model import ModelSettings
from nbspark.options.tokens import TokenSettings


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
        ({"priors": "a=1e308,b=1e308"}, "positive weights"),
        ({"positive": "a", "min_precision": 0.9, "min_recall": 0}, "not both"),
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
