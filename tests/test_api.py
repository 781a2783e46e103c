"""The public functions, as Python users meet them."""

import inspect
import sys

import pandas as pd
import pyarrow as pa
import pytest
import reference
from processes import ROOT, run

import nbspark
from nbspark.cli.commands import nbspark as commands
from nbspark.cli.run import RunSettings
from nbspark.options.inputs import InputSettings

TRAIN = ROOT / "examples" / "train.csv"


@pytest.mark.parametrize("name", sorted(commands.commands.keys() - {"explain"}))
def test_every_flag_is_a_keyword_that_help_shows(name):
    flags = {flag.name for flag in commands.commands[name].params if not getattr(flag, "hidden", False)}
    flags -= {"input", "config", *RunSettings.declared(), *InputSettings.declared()}
    if name in ("rank", "audit"):  # which return their table
        flags = {flag for flag in flags if not flag.startswith(("output", "overwrite", "compression"))}
    assert name in dir(nbspark) and flags <= inspect.signature(getattr(nbspark, name)).parameters.keys()


def test_paths_and_tables_give_the_same_results():
    frame = pd.read_csv(TRAIN)
    inputs = [TRAIN, [str(TRAIN)], frame, pa.Table.from_pandas(frame)]
    models = [nbspark.train(docs) for docs in inputs]
    assert len({str(model.predict_proba(["refund"])) for model in models}) == 1
    assert {nbspark.evaluate(models[0], docs)["documents"] for docs in inputs} == {48}
    assert nbspark.rank(frame, top=3).to_dict("records") == nbspark.rank(TRAIN, top=3).to_pylist()


@pytest.mark.parametrize(
    ("docs", "options", "message"),
    [
        (TRAIN, {"aplha": 1}, "Did you mean 'alpha'"),
        (TRAIN, {"where": "label = 'x'", "spark": reference.LOCAL}, "Spark"),
        (TRAIN, {"gate": TRAIN}, "needs model="),
        (TRAIN, {"spark": "local"}, "must be a SparkSession"),
        ({"text": ["a"], "label": ["b"]}, {}, "not dict"),
        ([("a", "b")], {}, "not tuple"),
        (reference.table(reference.TEXTBOOK), {"encoding": "gbk"}, "apply to files"),
        (None, {}, "Give an INPUT"),
    ],
)
def test_mistakes(docs, options, message):
    with pytest.raises(nbspark.InputError, match=message):
        nbspark.train(docs, **options)


def test_a_local_command_loads_no_heavy_library(tmp_path):
    code = """
import sys
from nbspark.cli import main
for command in (["train"], ["evaluate"], ["predict", "--output", "out.csv"], ["update"]):
    main([*command, sys.argv[1], "--model", "m"])
print(sorted({"pyspark", "py4j", "pandas", "scipy.sparse", "scipy.optimize", "sklearn"} & sys.modules.keys()))
"""
    done = run("-c", code, TRAIN, program=[sys.executable], cwd=tmp_path)
    assert done.stdout.splitlines()[-1] == "[]", done.stderr


@pytest.mark.parametrize(
    "mistake",
    [
        lambda model: nbspark.update("new.csv", model),
        lambda model: nbspark.refit(model, alpha=1),
        lambda model: nbspark.inspect(model),
        lambda model: nbspark.rank(model=model),
        lambda model: nbspark.merge(model, model, model="both"),
        lambda model: nbspark.export(model, None),
        lambda _: nbspark.load(None),
        lambda _: nbspark.train(["a text", "another"], ["a", "b"]),
    ],
)
def test_what_is_no_path_is_an_input_error(mistake):
    model = nbspark.train(reference.table([("a", "x"), ("b", "y")]))
    with pytest.raises(nbspark.InputError, match="Expected the path of"):
        mistake(model)


@pytest.mark.parametrize("version", ["1", 1.5])
def test_a_version_is_a_whole_number(tmp_path, version):
    nbspark.train(reference.table([("a", "x"), ("b", "y")]), tmp_path)
    with pytest.raises(nbspark.InputError, match="--version must be a whole number"):
        nbspark.load(tmp_path, version)
