"""conf/nightly.sh, night after night, on one machine and through spark-submit."""

import json
import os
import random
import re
import shutil
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference
from processes import ROOT, run

import nbspark

SETTINGS = {"MODEL": "m", "INPUT": "in", "GATE": "gate.parquet"}

# Stands in for spark-submit on Kubernetes, which returns 0 whatever became of the driver.
CARELESS_SUBMIT = f"""#!/usr/bin/env bash
echo "$@" >> submitted
while [[ $1 != *.py ]]; do shift; done
[[ -e evicted ]] || {sys.executable} "$@" > driver.log 2>&1
exit 0
"""


def save(rows, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(list(zip(*rows, strict=True)), ["label", "text"]), path)


def poisoned(rows):
    """Every document is given the next class's label."""
    labels = sorted({label for label, _ in rows})
    return [(labels[labels.index(label) - 1], text) for label, text in rows]


def night(day, **settings):
    return run(day, program=["conf/nightly.sh"], env=os.environ | SETTINGS | settings)


def batches():
    return [batch["id"] for batch in nbspark.inspect("m")["batches"]]


@pytest.fixture
def two_days(site):
    """A model, a good day of documents and a poisoned one."""
    save(reference.corpus(400, seed=0), "first.parquet")
    save(reference.corpus(400, seed=1), "gate.parquet")
    save(reference.corpus(400, seed=2), "in/day=good/0.parquet")
    save(poisoned(reference.corpus(3000, seed=3)), "in/day=bad/0.parquet")
    nbspark.train("first.parquet", model="m", batch="first", variant="multinomial", alpha=1)


@pytest.mark.slow
def test_120_nights(shared, site, call):
    """The script says which commands to run, and they run in this process."""
    (site / "bin/nbspark").write_text('#!/bin/sh\necho "$@"\n')
    corpus = {name: pq.read_table(shared / f"corpora/thucnews/{name}.parquet") for name in ("train", "test")}
    rows, test = ([(row["label"], row["text"]) for row in table.to_pylist()] for table in corpus.values())
    random.Random(0).shuffle(rows)
    random.Random(0).shuffle(test)
    new_class = rows[0][0]
    save(test[:1500], "gate.parquet")
    save(test[1500:4500], "test.parquet")
    save([row for row in rows[:1000] if row[0] != new_class], "first.parquet")
    call("train", "first.parquet", "--model", "m", "--batch", "first", "--variant", "complement", "--alpha", 1)

    def run_night(day, status=0):
        update, prune = night(day, ENGINE="local").stdout.splitlines()
        call(*update.split(), status=status)
        if status == 0:
            call(*prune.split())

    missed, empty, rerun, arrival, poison = 10, 20, 30, 40, 100
    added = {}
    for day in range(120):
        before = nbspark.inspect("m")["version"]
        documents = [row for row in rows[1000 + 75 * day :][:75] if day >= arrival or row[0] != new_class]
        if day == missed:
            continue
        if day != empty:
            save(poisoned(rows) if day == poison else documents, f"in/day={day}/0.parquet")
        run_night(day, status=3 if day == poison else 0)
        if day == rerun:
            run_night(day)
        if day not in (empty, poison):
            added[str(day)] = documents
        assert nbspark.inspect("m")["version"] == before + (str(day) in added)
        if day in (arrival - 1, arrival + 1):
            assert (new_class in nbspark.load("m").labels) == (day > arrival)

    assert batches() == list(added)[-90:]
    assert len(nbspark.inspect("m")["versions"]) == 7
    save([row for day in batches() for row in added[day]], "window.parquet")
    retrained = nbspark.train("window.parquet", variant="complement", alpha=1)
    assert nbspark.load("m").summary["documents"] == retrained.summary["documents"]
    nightly, fresh = (nbspark.evaluate(model, "test.parquet")["accuracy"] for model in (nbspark.load("m"), retrained))
    assert nightly == fresh > 0.8


@pytest.mark.slow
def test_a_failed_gate_stops_the_night_in_cluster_mode(two_days, site):
    (site / "bin/spark-submit").write_text(CARELESS_SUBMIT)
    (site / "bin/spark-submit").chmod(0o755)
    cluster = {"PROPERTIES": "conf/kubernetes.conf"}

    done = night("bad", **cluster)
    assert done.returncode == 3, done.stderr
    assert done.stderr.strip() in Path("driver.log").read_text()
    (submitted,) = Path("submitted").read_text().splitlines()
    assert "--deploy-mode cluster" in submitted

    assert night("good", **cluster).returncode == 0
    assert batches() == ["first", "good"]
    assert not list(site.glob("m.status/*"))

    Path("evicted").touch()
    done = night("good", **cluster)
    assert done.returncode == 1
    assert "was killed" in done.stderr


@pytest.mark.slow
def test_a_failed_gate_stops_the_night_under_the_sites_own_settings(java, two_days, site):
    """Spark's event log records the settings that the job really had."""
    (site / "events").mkdir()
    logging = f"spark.eventLog.enabled true\nspark.eventLog.compress false\nspark.eventLog.dir {site}/events\n"
    (site / "spark-defaults.conf").write_text(f"spark.master local[1]\nspark.ui.enabled false\n{logging}")
    done = night("bad", SPARK_CONF_DIR=str(site))
    assert done.returncode == 3, done.stdout[-2000:] + done.stderr[-2000:]
    assert batches() == ["first"]
    logs = [file for file in (site / "events").rglob("[!.]*") if file.is_file()]
    events = [json.loads(line) for file in logs for line in file.read_text().splitlines()]
    properties = next(event["Spark Properties"] for event in events if "Spark Properties" in event)
    assert properties["spark.master"] == "local[1]"
    assert properties["spark.executor.memory"] == "4g"


@pytest.mark.slow
def test_the_how_to_runs_as_written(shared, site):
    shutil.copy(shared / "files/sms.tsv", "SMSSpamCollection")
    page = (ROOT / "docs/how-to/nightly-spam-filter.md").read_text("utf-8")
    done = run("-ec", "".join(re.findall("```sh\n(.*?)```", page, re.S)), program=["bash"])
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    assert "status 3" in done.stdout
    for shown in "".join(re.findall("```text\n(.*?)```", page, re.S)).splitlines():
        assert shown == "..." or shown in done.stdout + done.stderr
    model = nbspark.load("spam.nbspark")
    assert model.predict(["WINNER! Claim your free prize now, call 09061701461", "See you at six"]) == ["spam", "ham"]
    assert [batch["id"] for batch in nbspark.inspect("models/spam")["batches"]] == ["first", "2026-03-01"]
