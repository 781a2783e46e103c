"""First runs in a started Spark session, beside MLlib. Each run has a new session."""

from benchmarks.bench import Bench, Race

INPUTS = {"files through `nbspark.read`": (), "a caller's DataFrame and default session": ("frame",)}


def spark(bench: Bench) -> None:
    """Training and predicting on English."""
    source = bench.corpus()
    race = Race(bench, f"On Spark, {bench.megabytes:g} MB of English")
    exact = bench.on_spark("mllib_train", source, "mllib", "exact")
    fast = bench.on_spark("mllib_train", source, "mllib")
    predicted = bench.on_spark("mllib_predict", source, "mllib")
    for name, options in INPUTS.items():
        ours = bench.on_spark("train", source, "model", *options)
        race.compare(f"train, {name}", ours, "MLlib-exact", exact)
        race.compare(f"train, {name}", ours, "MLlib-fast", fast)
        race.compare(f"predict, {name}", bench.on_spark("predict", source, "model", *options), "MLlib-fast", predicted)
        race.compare(f"floor of train, {name}", bench.on_spark("floor", source, "model", *options), "MLlib-fast", fast)
        floor = bench.on_spark("predict_floor", source, "model", *options)
        race.compare(f"floor of predict, {name}", floor, "MLlib-fast", predicted)


def chinese(bench: Bench) -> None:
    """Training and predicting on Chinese."""
    source = bench.corpus("chinese")
    race = Race(bench, f"On Spark, {bench.megabytes:g} MB of Chinese")
    for work, floor in (("train", "floor"), ("predict", "predict_floor")):
        theirs = bench.on_spark(f"mllib_{work}", source, "mllib", "rjieba")
        race.compare(work, bench.on_spark(work, source, "model"), "MLlib-fast with rjieba", theirs)
        race.compare(f"floor of {work}", bench.on_spark(floor, source, "model"), "MLlib-fast with rjieba", theirs)


def pairs(bench: Bench) -> None:
    """Training with word pairs."""
    source = bench.corpus()
    race = Race(bench, f"On Spark, {bench.megabytes:g} MB of English with word pairs")
    theirs = bench.on_spark("mllib_train", source, "mllib", "pairs")
    race.compare("train", bench.on_spark("train", source, "model", "pairs"), "MLlib-fast with NGram", theirs)


def vectorizer(bench: Bench) -> None:
    """Selecting terms by chi-square, and writing each document's vector."""
    source = bench.corpus()
    race = Race(bench, f"On Spark, selecting terms from {bench.megabytes:g} MB of English")
    ours = bench.on_spark("select", source, "model", "frame")
    theirs = bench.on_spark("mllib_select", source, "mllib")
    race.compare("TermVectorizer, fit and transform", ours, "RegexTokenizer, CountVectorizer, ChiSqSelector", theirs)
