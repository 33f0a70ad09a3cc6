"""Figure 3 as a picture."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

COLOURS = {"precision@5": "#2a6fb0", "recall@5": "#e08a2e", "ndcg@5": "#9aa5b1"}
BAR = 0.27


def draw_gains(gains: dict[str, pd.DataFrame], path: Path) -> None:
    """A panel of `comparison.figure_3` for each dataset, with a mark at each published gain."""
    figure = Figure(figsize=(1 + 5 * len(gains), 4), layout="constrained")
    panels = figure.subplots(1, len(gains), squeeze=False)[0]
    for axes, (name, table) in zip(panels, gains.items(), strict=True):
        axes.set_title(name)
        axes.axhline(0, color="black", linewidth=0.8)
        axes.spines[["top", "right"]].set_visible(False)
        if table.empty:
            continue
        models = table.index.unique("model")
        for shift, (metric, colour) in enumerate(COLOURS.items(), -1):
            own, places = table.xs(metric, level="metric"), np.arange(len(models)) + shift * BAR
            axes.bar(places, own["gain"], BAR, color=colour, label=metric)
            if own["paper_gain"].notna().any():
                label = None if shift else "in the paper"
                axes.scatter(places, own["paper_gain"], s=14, c="k", marker="D", label=label)
        axes.set_xticks(range(len(models)), models, rotation=20)
        axes.set_ylabel(f"Gain over {table['baseline'].iloc[0]}")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(frameon=False, fontsize="small")
    figure.savefig(path, dpi=130)
