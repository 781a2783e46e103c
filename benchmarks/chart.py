"""Draw the README's chart from the train suite's results: python -m benchmarks.chart WORK/results.jsonl FILE.svg"""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

PEERS = "scikit-learn", "fastText", "MLlib-exact"


def main(results: str, output: str) -> None:
    rows = [json.loads(line) for line in Path(results).read_text().splitlines()]
    latest = {row["Peer"]: row for row in rows if row["table"].startswith("In-process, ") and row["Work"] == "train"}
    seconds = {"nbspark": latest[PEERS[0]]["nbspark, s"]} | {peer: latest[peer]["Peer, s"] for peer in PEERS}
    corpus = latest[PEERS[0]]["table"].removeprefix("In-process, ")

    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "nbspark"}
    figure = Figure(figsize=(7, 1.9), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(seconds), list(seconds.values()), color=["#2563eb"] + ["#94a3b8"] * len(PEERS))
    axes.bar_label(bars, fmt="%.1f s", padding=3)
    axes.set_title(f"From files to a saved model, {corpus}", loc="left", fontsize=10)
    axes.set_xticks([])
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(output, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
