import re
import shlex

import numpy as np
import pytest
import reference
from reference import table

import nbspark
from nbspark.engine.local import LocalEngine
from nbspark.errors import InputError, TooLargeError

core = pytest.mark.core
DAYS = [reference.corpus(200, 0, "ab"), reference.corpus(60, 1, "bca"), [("d", "entirely new words")]]
TEXTS = [text for _, text in reference.corpus(50, 9)] + ["new words"]
GIVEN = {"variant": "scaled", "alpha": 0.5, "calibrate": False}


def assert_trained_on(model, rows, **options):
    expected = reference.local_model(rows, **GIVEN | options)
    assert (model.terms, model.summary["classes"]) == (expected.terms, expected.summary["classes"])
    assert np.array_equal(model.predict_proba(TEXTS), expected.predict_proba(TEXTS))


def update(engine, docs, folder, **options):
    return nbspark.update(docs, folder, spark=engine, **options)


@pytest.fixture(scope="module")
def first_day(tmp_path_factory):
    return nbspark.train(table(DAYS[0]), model=tmp_path_factory.mktemp("day"), batch="day0", **GIVEN)


@pytest.fixture
def folder(first_day, tmp_path):
    first_day.save(tmp_path / "model")
    return tmp_path / "model"


@core
def test_updates_equal_one_training_and_forgetting_undoes_them(engine, folder):
    update(engine, table(DAYS[1]), folder, batch="day1")
    assert_trained_on(update(engine, table(DAYS[2]), folder, batch="day2"), [row for day in DAYS for row in day])
    assert_trained_on(update(engine, None, folder, forget=["day0", "day2"]), DAYS[1])
    assert nbspark.prune(folder, keep=1)["deleted"] == [1, 2, 3]
    assert_trained_on(update(engine, table(DAYS[0]), folder, batch="day1", forget="day1"), DAYS[0])


def test_retries_change_nothing(engine, folder):
    docs = table(DAYS[1])
    versions = [update(engine, table(DAYS[1][::order]), folder).summary["version"] for order in (1, -1)]
    versions += [
        update(engine, table(DAYS[2]), folder, batch="day2", forget="day0").summary["version"] for _ in range(2)
    ]
    assert versions == [2, 2, 3, 3] and len(list(folder.glob("data/*"))) == 3
    with pytest.raises(InputError, match="other content"):
        update(engine, docs[1:], folder, batch="day2")
    with pytest.raises(InputError, match="no batch day7"):
        update(engine, None, folder, forget="day7")
    with pytest.raises(InputError, match="two classes"):
        update(engine, None, folder, forget=nbspark.inspect(folder)["batches"][0]["id"])


def test_an_update_keeps_the_given_settings_and_selects_anew(tmp_path):
    given = {"select": "chi2", "top": 12, "ngrams": 2, "alpha": 0.7}
    old = nbspark.train(table(DAYS[0]), model=tmp_path, **given)
    new = nbspark.update(table(DAYS[1]), tmp_path)
    assert new.summary["calibration"] and new.summary["settings"].items() >= given.items()
    assert old.terms != new.terms == reference.local_model(DAYS[0] + DAYS[1], **given).terms


def test_labels_match_across_formats(engine, tmp_path):
    nbspark.train(table([(5, "five"), (10, "ten")]), model=tmp_path / "m")
    (tmp_path / "day.csv").write_text("label,text\n5,five\n7,seven\n")
    model = update(engine, tmp_path / "day.csv", tmp_path / "m")
    assert model.labels == [5, 7, 10] and model.summary["classes"]["5"] == 2
    assert nbspark.evaluate(model, tmp_path / "day.csv")["unknown_labels"] == {}


def test_merged_spellings_are_forgotten_too(engine, tmp_path):
    (tmp_path / "1.csv").write_text("label,text\nham,a\nHam,b\nham,c\nspam,d\n")
    (tmp_path / "2.csv").write_text("label,text\nHAM,e\nSPAM,f\n")
    nbspark.train(tmp_path / "1.csv", model=tmp_path / "m", batch="1", **GIVEN)
    model = update(engine, tmp_path / "2.csv", tmp_path / "m", forget="1")
    assert_trained_on(model, [("ham", "e"), ("spam", "f")])


def test_merge(engine, folder, tmp_path):
    larger = LocalEngine(threads=17)  # whose model has more shards
    nbspark.train(table(DAYS[1]), model=tmp_path / "other", variant="bernoulli", spark=larger)
    merged = nbspark.merge(folder, tmp_path / "other", model=tmp_path / "both", spark=engine)
    assert_trained_on(merged, DAYS[0] + DAYS[1])
    with pytest.raises(InputError, match="count twice"):
        nbspark.merge(tmp_path / "both", folder, model=tmp_path / "again", spark=engine)
    nbspark.train(table(DAYS[1]), model=tmp_path / "other", ngrams=2)
    nbspark.prune(tmp_path / "other", keep=1)
    with pytest.raises(InputError, match=r"tokenize differently \(--ngrams\)"):
        nbspark.merge(folder, tmp_path / "other", model=tmp_path / "again", spark=engine)
    assert_trained_on(update(engine, None, tmp_path / "both", forget="day0"), DAYS[1])


def test_refit_and_roll_back(engine, folder):
    changes = {"variant": "bernoulli", "priors": "uniform", "select": "mi", "top": 20}
    assert_trained_on(nbspark.refit(folder, spark=engine, **changes), DAYS[0], **changes)
    assert_trained_on(nbspark.refit(folder, version=1, spark=engine), DAYS[0])
    assert nbspark.load(folder, version=2).metadata.settings.top == 20 and nbspark.load(folder).summary["version"] == 3
    for options, message in [({"ngrams": 2}, "cannot change --ngrams"), ({"select": "chi2"}, "chooses nothing")]:
        with pytest.raises(InputError, match=message):
            nbspark.refit(folder, spark=engine, **options)


def test_stale_calibration_is_dropped_aloud_or_refitted(engine, tmp_path):
    old = nbspark.train(table(DAYS[0]), model=tmp_path, refine=False)
    assert nbspark.refit(tmp_path, spark=engine).metadata == old.metadata
    dropped = nbspark.refit(tmp_path, alpha=7, spark=engine)
    assert dropped.metadata.calibration is None and "Calibration was dropped" in dropped.summary["notes"][0]
    rows = list({text: (label, text) for label, text in reference.corpus(300, 5, "ab")}.values())
    again = nbspark.refit(tmp_path, validation=table(rows), spark=engine)
    assert again.metadata.calibration and again.metadata.settings.alpha == 7
    assert again.metadata.validation.score == pytest.approx(nbspark.evaluate(again, table(rows))["accuracy"])


def test_too_large_a_model_keeps_its_counts_and_names_the_refit(engine, folder):
    rows = [("ab"[at % 2], " ".join(f"t{at}x{n}" for n in range(500))) for at in range(60)]
    with pytest.raises(TooLargeError) as refusal:
        nbspark.train(table(rows), model=folder, max_model_mb=1, spark=engine)
    assert nbspark.load(folder).summary["version"] == 1 and nbspark.prune(folder, keep=1)["kept"] == [1, 2]
    words = shlex.split(re.search("nbspark refit (.*)", str(refusal.value))[1])
    options = {
        key[2:]: int(value) if value.isdigit() else value for key, value in zip(words[::2], words[1::2], strict=True)
    }
    assert nbspark.refit(spark=engine, max_model_mb=1, **options).summary["documents"] == 60


def test_damaged_counts_are_reported(engine, folder):
    file = max(folder.glob("data/*/*/*.parquet"), key=lambda path: path.stat().st_size)
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    with pytest.raises(InputError, match="model is damaged"):
        nbspark.refit(folder, spark=engine)
