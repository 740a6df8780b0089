"""Draws the manual's pictures.

Usage: python docs/draw_figures.py [RESULTS.json from `make bench ARGS=--benchmark-json=RESULTS.json`]
"""

import contextlib
import doctest
import json
import re
import sys
from pathlib import Path

import leastcost as lc
import matplotlib.pyplot as plt
import numpy as np
from leastcost import plot

IMAGES = Path(__file__).parent / "images"


def gallery() -> None:
    rng = np.random.default_rng(0)
    risk = rng.beta(0.8, 2, 3000)
    y = np.where(rng.random(len(risk)) < risk, "bad", "good")
    costs = lc.CostMatrix.binary(fp=1, fn=5, negative="good", positive="bad")
    figure, axes = plt.subplots(2, 4, figsize=(16, 7.4), layout="constrained")
    noisy = risk + rng.normal(0, 0.3, len(risk))
    grades = lc.CostMatrix(
        [[0, 2, 10], [1, 0, 3], [4, 1, 0]], rows="predicted", classes=["low", "mid", "high"]
    )
    drawn = [
        (plot.reliability, (y, risk**0.7, costs), {}),
        (plot.profit_curve, (y, risk, costs), {}),
        (plot.cost_by_threshold, (y, risk, costs), {}),
        (plot.cost_curves, (y, {"sharp": risk, "noisy": noisy}), {"positive": "bad"}),
        (
            plot.regret_by_cost,
            (risk, costs),
            {"action": "good", "true_class": "bad", "values": np.linspace(1, 15, 57)},
        ),
        (plot.decision_regions, (costs.with_action("review", 0.5),), {}),
        (plot.decision_regions, (grades,), {}),
    ]
    for ax, (draw, arguments, options) in zip(axes.flat, drawn, strict=False):
        draw(*arguments, **options, ax=ax).set_title(draw.__name__)
    axes.flat[-1].remove()
    figure.savefig(IMAGES / "plots.png", dpi=80)


def tutorial() -> None:
    """Its own code saves its pictures."""
    page, names = (IMAGES.parent / "tutorial.md").read_text(), {}
    with contextlib.chdir(IMAGES), plt.rc_context({"figure.figsize": (6, 3.6), "figure.dpi": 90}):
        for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page[: page.index("## Save")], re.M | re.S):
            examples = doctest.DocTestParser().get_examples(code)
            exec(code if language == "python" else "".join(one.source for one in examples), names)


def speed(results: Path) -> None:
    races = [run["extra_info"] for run in json.loads(results.read_text())["benchmarks"]]
    times = {race["case"]: race["seconds"]["1"] for race in races if race["table"] == "flat"}
    figure, ax = plt.subplots(figsize=(7.5, 2.9), layout="constrained")
    for shift, dtype in [(-0.2, "float32"), (0.2, "float64")]:
        ratios = {
            case.split()[0][2:]: by["numpy"] / by["leastcost"] for case, by in times.items() if dtype in case
        }
        bars = ax.bar(np.arange(len(ratios)) + shift, list(ratios.values()), 0.4, label=dtype)
        ax.bar_label(bars, fmt="%.1f", fontsize=8)
    ax.axhline(1, color="0.3", linewidth=1, label="NumPy")
    ax.set_xticks(range(len(ratios)), list(ratios))
    ax.set(xlabel="classes", ylabel="times as fast, one thread")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    figure.savefig(IMAGES / "speed.png", dpi=110)


if __name__ == "__main__":
    gallery()
    tutorial()
    if len(sys.argv) > 1:
        speed(Path(sys.argv[1]))
