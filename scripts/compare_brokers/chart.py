"""The results as a picture: a panel for each row in which braid meets a peer."""

from pathlib import Path
from statistics import median

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from compare_brokers.report import format_number, shown
from compare_brokers.rows import Row
from compare_brokers.servers import SERVERS, Braid
from compare_brokers.works import Results

COLUMNS = 3
COLOURS = {True: "#2563eb", False: "#9ca3af"}  # By whether the bar is braid's.


def draw_panel(axes: Axes, row: Row, results: Results) -> None:
    samples = shown(row, results)
    values = {name: row.figure.of(samples[name]) for name in SERVERS if name in samples}
    for place, (name, each) in enumerate(values.items()):
        middle = median(each)
        spread = [[middle - min(each)], [max(each) - middle]]
        axes.barh(place, middle, xerr=spread, color=COLOURS[name == Braid.name], error_kw={"linewidth": 0.8})
        axes.text(max(each), place, f" {format_number(middle)}", va="center")
    axes.set_yticks(range(len(values)), list(values))
    axes.set_xticks([])
    axes.set(xlim=(0, 1.25 * max(max(each) for each in values.values())), ylim=(len(SERVERS) - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.set_frame_on(False)
    better = "more" if row.figure.is_rate else "less"
    axes.set_title(f"{row.title}\n{row.tier}; {row.figure.unit}, {better} is better", loc="left", fontsize=8.5)


def draw(rows: list[Row], results: Results, path: Path) -> None:
    rows = [row for row in rows if len(shown(row, results)) > 1]
    lines = max(-(-len(rows) // COLUMNS), 1)
    with matplotlib.rc_context({"font.size": 8, "svg.fonttype": "none"}):
        figure = Figure(figsize=(3.7 * COLUMNS, 1.3 * lines), layout="constrained")
        for place, row in enumerate(rows, start=1):
            draw_panel(figure.add_subplot(lines, COLUMNS, place), row, results)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
