"""The chart of ratios in the docs."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.measure import Row

_BETTER, _WORSE = "#1f7a5c", "#c2571a"
_TICKS = (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8)


def draw(rows: list[Row], path: Path) -> None:
    figure = Figure(figsize=(8.5, 0.36 * len(rows) + 1.1), layout="constrained")
    axes = figure.subplots()
    for place, row in enumerate(rows):
        is_better = row.ratio <= 1
        axes.barh(place, row.ratio - 1, left=1, height=0.6, color=_BETTER if is_better else _WORSE)
        axes.annotate(
            f"{row.ratio:.2f}x",
            (1, place),
            xytext=(6 if is_better else -6, 0),
            textcoords="offset points",
            ha="left" if is_better else "right",
            va="center",
        )

    axes.set_xscale("log")
    axes.set_xticks(_TICKS, [f"{tick}x" for tick in _TICKS])
    axes.minorticks_off()
    axes.set_yticks(range(len(rows)), [row.name for row in rows])
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.set_xlabel(f"Stillframe ÷ {rows[0].peer}, 1,000,000 records. Left of 1x is better.")
    figure.savefig(path, dpi=110)
