"""The predict command, against the model's own Python methods."""

import json
from collections import Counter
from datetime import date
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference
from arrow_tables import exact, from_json, random_table

import nbspark
from nbspark.errors import InputError
from nbspark.options.outputs import Condition, PredictSettings

ROWS = reference.corpus(600)
TEXTS = [text for _, text in reference.corpus(60, seed=1)]


@pytest.fixture(scope="module")
def model():
    return reference.local_model(ROWS)


@pytest.fixture
def predict(tmp_path):
    """Run the command on a table, and give the summary and the rows that it wrote."""

    def run(call, model, table, *flags):
        nbspark.export(model, tmp_path / "model.nbspark", overwrite=True)
        pq.write_table(table, tmp_path / "in.parquet", row_group_size=16)
        output = "--output", "out", "--overwrite", "--json"
        summary = call("predict", "in.parquet", "--model", "model.nbspark", *output, *flags)
        return summary, pa.concat_tables(map(pq.read_table, sorted(tmp_path.glob("out/part-*"))))

    return run


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.core), 1, 2])
def test_any_table_comes_out_unchanged_and_in_order(call_both, predict, model, tmp_path, seed):
    table = random_table(seed).append_column("text", [TEXTS[:40]])
    _, written = predict(call_both, model, table)
    call_both("predict", "in.parquet", "--model", "model.nbspark", "--output", "out.jsonl")
    records = [json.loads(line, parse_float=Decimal) for line in (tmp_path / "out.jsonl").read_bytes().splitlines()]
    assert written.column_names == [*table.column_names, "prediction", "probability", "known_terms"]
    for field in pq.read_schema(tmp_path / "in.parquet"):
        expected = list(map(exact, table[field.name]))
        assert written.schema.field(field.name).type == (pa.string() if field.name == "category" else field.type)
        assert list(map(exact, written[field.name])) == expected, field
        assert [from_json(record[field.name], field.type) for record in records] == expected, field


def test_the_columns_and_the_summary(call_both, predict, model):
    flags = "--top-labels", 2, "--probabilities", "--threshold", 0.6
    summary, written = predict(call_both, model, pa.table({"text": [*TEXTS, None]}), *flags)
    for row, probabilities in zip(written.to_pylist(), model.predict_proba([*TEXTS, None]), strict=True):
        by_label = dict(zip(model.labels, probabilities, strict=True))
        best = sorted(by_label, key=by_label.get, reverse=True)
        assert row["prediction"] == (best[0] if by_label[best[0]] >= 0.6 else None)
        assert row["probability"] == by_label[best[0]] and dict(row["probabilities"]) == by_label
        assert row["top_labels"] == [{"label": label, "probability": by_label[label]} for label in best[:2]]
    predictions = Counter(written["prediction"].to_pylist())
    assert summary["documents"] == 61 and summary["below_threshold"] == predictions.pop(None) > 0
    assert summary["predictions"] == predictions and "kept" not in summary


def test_the_share_of_unknown_tokens(call_both, predict):
    model = reference.local_model([("a", "red green"), ("b", "blue")])
    summary, written = predict(call_both, model, pa.table({"text": ["red red pink", "", None, "blue x y z x"]}))
    assert written["known_terms"].to_pylist() == [2, 0, 0, 1]
    assert summary["unknown_token_share"] == 5 / 8


@pytest.mark.parametrize(
    "labels",
    [
        pa.array([-1, 2**62 + 1]),
        pa.array([1, 2], pa.int8()),
        pa.array([0.1, 1.0], pa.float32()),
        pa.array([False, True]),
        pa.array([Decimal("0.50"), Decimal("2.00")]),
        pa.array([date(2025, 1, 2), date(2026, 1, 2)]),
    ],
    ids=lambda labels: str(labels.type),
)
def test_a_prediction_has_its_labels_type(call_both, predict, labels):
    table = pa.table({"label": labels, "text": ["red", "blue"]})
    _, written = predict(call_both, nbspark.train(table, variant="multinomial", alpha=1), table, "--probabilities")
    assert written["prediction"].equals(table["label"])
    assert written.schema.field("probabilities").type.key_type == labels.type


def test_several_labels_are_listed_with_their_probabilities(call, predict):
    colours = [[colour for bit, colour in enumerate(["red", "green", "blue"]) if at >> bit & 1] for at in range(8)]
    texts = [" ".join(["paint", *labels, *labels[-1:]]) for labels in colours]
    model = nbspark.train(pa.table({"label": colours * 30, "text": texts * 30}), variant="multinomial", alpha=1)
    expected, probabilities = model.predict(texts), model.predict_proba(texts)
    assert max(map(len, expected)) > 1
    threshold = float(np.median(probabilities.max(axis=1)))
    for least in (0, threshold):
        summary, written = predict(call, model, pa.table({"text": texts}), "--threshold", least)
        for row, labels, chances in zip(written.to_pylist(), expected, probabilities, strict=True):
            by_label = dict(zip(model.labels, chances, strict=True))
            assert row["prediction"] == [label for label in labels if by_label[label] >= least]
            assert row["probability"] == [by_label[label] for label in row["prediction"]]
        given = written["prediction"].to_pylist()
        assert summary["predictions"] == Counter(label for labels in given for label in labels)
        assert summary["below_threshold"] == given.count([]) - expected.count([])


@pytest.mark.parametrize("options", [{"refine": True}, {"positive": "b", "min_recall": 0.95}], ids=str)
def test_refinement_and_the_operating_point_are_honoured(call, predict, options):
    labels, texts = zip(*ROWS, strict=True)
    model = nbspark.train(pa.table({"label": labels, "text": texts}), **options)
    _, written = predict(call, model, pa.table({"text": TEXTS}))
    classes = [model.labels.index(label) for label in written["prediction"].to_pylist()]
    probabilities = model.predict_proba(TEXTS)
    assert written["prediction"].to_pylist() == model.predict(TEXTS)
    assert written["probability"].to_pylist() == probabilities[range(len(TEXTS)), classes].tolist()
    assert (classes != probabilities.argmax(axis=1)).any() == ("positive" in options)


def test_keep_filters_each_shard_into_its_own(call_both, model, tmp_path):
    nbspark.export(model, tmp_path / "model.nbspark")
    (tmp_path / "in").mkdir()
    chances = model.predict_proba(TEXTS)
    passes = (chances[:, 1] >= 0.3) & (chances[:, 2] < 0.2)
    shards = [range(0, 30), np.flatnonzero(~passes)[:3].tolist(), range(30, 60)]
    for number, shard in enumerate(shards):
        lines = "".join(json.dumps({"id": at, "page": {"body": TEXTS[at]}}) + "\n" for at in shard)
        (tmp_path / f"in/{number}.jsonl.zst").write_bytes(pa.compress(lines.encode(), "zstd", asbytes=True))
    flags = "--text-col", "page.body", "--keep", "b>=0.3", "--keep", " c < .2", "--compression", "zstd", "--json"
    summary = call_both("predict", "in", "--model", "model.nbspark", "--output", "out", "--output-format=jsonl", *flags)
    parts = sorted(tmp_path.glob("out/*.jsonl.zst"))
    written = [[json.loads(line) for line in pa.input_stream(part).read().splitlines()] for part in parts]
    assert [[row["id"] for row in rows] for rows in written] == [[at for at in shard if passes[at]] for shard in shards]
    assert all(row["probability_b"] == chances[row["id"], 1] for rows in written for row in rows)
    assert summary["documents"] == 63 == sum(summary["predictions"].values()) and summary["kept"] == passes.sum() > 0


def test_an_unknown_label_is_refused_before_the_input_is_read(call, model, tmp_path):
    nbspark.export(model, tmp_path / "model.nbspark")
    message = call("predict", "absent.csv", "--model=model.nbspark", "--output=out", "--keep", "good>0.5", status=2)
    assert "--keep names good, but the classes are: a, b, c" in message


def test_conditions_are_parsed_and_never_run():
    assert Condition.parse(">50K>=0.7") == (">50K", ">=", 0.7)
    assert Condition.parse("not spam <1e-3") == ("not spam", "<", 0.001)
    for text in ("good", ">=0.7", "good>=70", "good==0.7", "good>=nan", "good>=0.5 or True", "good>=exit()"):
        with pytest.raises(InputError, match="--keep takes"):
            PredictSettings(keep=text)


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv"])
def test_a_name_that_the_input_has_needs_a_prefix(call, model, tmp_path, output):
    nbspark.export(model, tmp_path / "model.nbspark")
    (tmp_path / "in.jsonl").write_text('{"text": "w1"}\n' * 3000 + '{"text": "w2", "probability": 1}\n')
    arguments = "predict", "in.jsonl", "--model", "model.nbspark", "--output", output
    assert "already has: probability. Set --prefix" in call(*arguments, status=2)
    assert not (tmp_path / output).exists()
    call(*arguments, "--prefix", "nb_")
    assert "nb_probability" in (tmp_path / output).read_text()
