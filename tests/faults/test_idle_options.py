"""An option that could have no effect is refused, so that nobody believes that it had one."""

import pytest
from processes import ROOT

import nbspark

TRAIN, TEST = ROOT / "examples" / "train.csv", ROOT / "examples" / "test.csv"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rank", TRAIN, "--version", 1], "--version needs --model"),
        (["rank", TRAIN, "--enough-docs", 2], "--enough-docs needs --per-class"),
        (["rank", TRAIN, "--enough-docs", 2, "--per-class", "--by", "mi"], "--enough-docs needs --per-class"),
        (["train", TRAIN, "--model", "m", "--max-drop", 0.1], "--max-drop needs --gate"),
        (["update", TEST, "--model", "m", "--max-drop", 0.1], "--max-drop needs --gate"),
        (["refit", "--model", "m", "--max-drop", 0], "--max-drop needs --gate"),
    ],
)
def test_a_flag_that_cannot_apply(call, arguments, message):
    call("train", TRAIN, "--model", "m")
    assert message in call(*arguments, status=2)


def test_a_model_in_memory_has_no_versions(tmp_path):
    model = nbspark.train(TRAIN, tmp_path / "m")
    output = tmp_path / "out.csv"
    for function, arguments in [("evaluate", [TEST]), ("predict", [TEST, output]), ("export", [output])]:
        with pytest.raises(nbspark.InputError, match="version= needs the path"):
            getattr(nbspark, function)(model, *arguments, version=2)
    assert not output.exists()


def test_a_model_that_is_not_saved_has_no_gate():
    with pytest.raises(nbspark.InputError, match="--max-drop needs --gate"):
        nbspark.train(TRAIN, max_drop=0.1)
