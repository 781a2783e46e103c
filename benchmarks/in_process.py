"""Whole processes with no Spark, from files to a saved model or written predictions."""

import math
from functools import partial

from benchmarks import corpus
from benchmarks.bench import GIVEN, NO_RUN, Bench, Race, nbspark

SLOW_PEER_SHARE = 1 / 20  # of the corpus, for fastText at 25 epochs; only its time spent learning is scaled up
PREDICT = "import nbspark, sys; print(*nbspark.load(sys.argv[1]).predict(sys.argv[2:]))"


def train(bench: Bench) -> None:
    """Training and evaluating on English, with the variant and alpha given."""
    source = bench.corpus()
    race = Race(bench, f"In-process, {bench.megabytes:g} MB of English")
    ours = bench.train(source, "model", *GIVEN)
    race.compare("train", ours, "scikit-learn", bench.peer("scikit_learn", "naive_bayes", source, bench.path("pickle")))
    lines = corpus.as_fasttext(source) if bench.peers else None
    race.compare("train", ours, "fastText", bench.peer("fast_text", "train", lines, bench.path("bin"), "defaults"))
    race.compare("train", ours, "MLlib-exact", bench.on_spark("mllib_train", source, "mllib", "exact", "whole"))
    if bench.baseline:
        command = nbspark("train", source, "--model", bench.path("earlier"), *GIVEN)
        earlier = bench.time(command, bench.path("earlier"), environment={"PYTHONPATH": bench.baseline})
        race.compare("train", ours, "the baseline nbspark", earlier)
    evaluated = bench.time(nbspark("evaluate", source, "--model", bench.path("model")))
    tested = bench.peer("fast_text", "test", lines, bench.path("bin"))
    race.compare("evaluate", evaluated, "fastText's test", tested)
    race.compare("floor: reading the Parquet", bench.floor("read_parquet", source), "fastText's test", tested)


def formats(bench: Bench) -> None:
    """Training on other formats and other kinds of text, beside English in Parquet."""
    english = bench.corpus()
    inputs = {
        "CSV": (corpus.converted(english, "csv", corpus.write_csv),),
        "JSON Lines": (corpus.converted(english, "jsonl", corpus.write_json_lines),),
        "`--ngrams 2`": (english, "--ngrams", 2),
        "Chinese": (bench.corpus("chinese"),),
        "one-line documents": (bench.corpus("one-line"),),
    }
    race = Race(bench, f"In-process training on {bench.megabytes:g} MB")
    parquet = bench.train(english, "model", *GIVEN)
    for name, (source, *flags) in inputs.items():
        race.compare(name, bench.train(source, "model", *GIVEN, *flags), "English in Parquet", parquet)


def defaults(bench: Bench) -> None:
    """Training with no settings, and predicting with that model, beside fastText at its accurate settings."""
    source = bench.corpus()
    race = Race(bench, f"In-process, no settings, {bench.megabytes:g} MB of English")
    lines = corpus.as_fasttext(bench.corpus(share=SLOW_PEER_SHARE)) if bench.peers else None
    theirs = bench.peer("fast_text", "train", lines, bench.path("bin"), "accurate")
    more_learning = theirs.result.get("learning_seconds", math.nan) * (1 / SLOW_PEER_SHARE - 1)
    peer = f"fastText, 25 epochs and word pairs (scaled up from {bench.megabytes * SLOW_PEER_SHARE:g} MB)"
    race.compare("train", bench.train(source, "model"), peer, NO_RUN._replace(seconds=theirs.seconds + more_learning))
    output = bench.path("output")
    ours = bench.time(nbspark("predict", source, "--model", bench.path("model"), "--output", f"{output}/"), output)
    theirs = bench.peer("fast_text", "predict", source, bench.path("bin"), output, makes=output)
    race.compare("predict", ours, "that fastText model, on every core", theirs)


def filtering(bench: Bench) -> None:
    """Keeping the good records of nested .jsonl.zst shards."""
    shards = corpus.converted(bench.corpus(), "crawl", corpus.write_crawl)
    labelled = corpus.converted(bench.corpus(share=SLOW_PEER_SHARE, seed=1), "two", corpus.write_two_classes)
    race = Race(bench, f"Filtering {bench.megabytes:g} MB of text in .jsonl.zst")
    output = bench.path("output")
    bench.peer("fast_text", "train", corpus.as_fasttext(labelled), bench.path("bin"), "defaults")
    theirs = bench.peer("fast_text", "keep_good", shards, bench.path("bin"), output, makes=output)
    command = nbspark(
        "predict", shards, "--model", bench.path("model"), "--text-col", "page.text", "--keep", "good>=0.7",
        "--output", f"{output}/", "--output-format", "jsonl", "--compression", "zstd",
    )  # fmt: skip
    peer = "fastText's defaults, on every core"
    for name, flags in {"no settings": (), "variant and α given": GIVEN}.items():
        bench.train(labelled, "model", *flags)
        ours = bench.time(command, output)
        race.compare(name, ours, peer, theirs)
    floor = bench.floor("keep_share", shards, output, ours.result["kept"] / ours.result["documents"], makes=output)
    race.compare("floor: unpacking, parsing and packing", floor, peer, theirs)


def startup(bench: Bench) -> None:
    """Small jobs, where starting is most of the time."""
    source = bench.data / "corpora" / "banking77" / "train.parquet"
    race = Race(bench, "Small jobs, on banking77")
    pickled, exported, cache = bench.path("pickle"), bench.path("model.nbspark"), bench.path("kernels")
    uncompiled = partial(bench.time, before=partial(bench.clear, cache), environment={"NUMBA_CACHE_DIR": cache})

    theirs = bench.peer("scikit_learn", "naive_bayes", source, pickled)
    command = nbspark("train", source, "--model", bench.path("model"), *GIVEN)
    race.compare("train", bench.time(command, bench.path("model")), "scikit-learn", theirs)
    race.compare("train, with no compiled kernels", uncompiled(command, bench.path("model")), "scikit-learn", theirs)

    text = "I have lost my card"
    theirs = bench.peer("scikit_learn", "predict", pickled, text)
    for name, flags in {"variant and α given": GIVEN, "no settings": ()}.items():
        bench.train(source, "model", *flags)
        bench.time(nbspark("export", "--model", bench.path("model"), "--output", exported), exported)
        command = ["-c", PREDICT, exported, text]
        race.compare(f"first prediction from an export, {name}", bench.time(command), "scikit-learn", theirs)
        race.compare("the same, with no compiled kernels", uncompiled(command), "scikit-learn", theirs)
    race.compare("`--help`", bench.time(["-m", "nbspark", "--help"]), "", NO_RUN)
