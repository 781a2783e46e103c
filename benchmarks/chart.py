"""Draw the README's chart from a run's results: python -m benchmarks.chart WORK/results.jsonl docs/speed.svg"""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

PANELS = {
    "train": {"nbspark": "train"}
    | {peer: f"{peer} train" for peer in ("MLlib-fast", "MLlib-exact", "scikit-learn", "fastText")},
    "predict": {"nbspark": "predict", "MLlib-fast": "MLlib-fast predict"},
}


def main(results: str, output: str) -> None:
    latest = {
        name: value for line in Path(results).read_text().splitlines() for name, value in json.loads(line).items()
    }
    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "nbspark"}
    figure = Figure(figsize=(7, 3), layout="constrained")
    panels = figure.subplots(2, sharex=True, height_ratios=[len(bars) for bars in PANELS.values()])
    for axes, (work, bars) in zip(panels, PANELS.items(), strict=True):
        seconds = [latest[f"English: {name}, s"] for name in bars.values()]
        drawn = axes.barh(list(bars), seconds, color=["#2563eb"] + ["#94a3b8"] * (len(bars) - 1))
        axes.bar_label(drawn, fmt="%.1f s", padding=3)
        axes.set_title(f"Time to {work} on 1 GB of English, two cores", loc="left", fontsize=10)
        axes.set_xticks([])
        axes.invert_yaxis()
        axes.margins(x=0.12)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(output, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
