"""The results as Markdown tables."""

import itertools
from statistics import median

from compare_brokers.rows import LIMITS, MACHINE, Figure, Row
from compare_brokers.servers import SERVERS, Braid
from compare_brokers.works import Results, Sample
from load_test.report import format_table


def format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def format_spread(values: list[float]) -> str:
    spread = f" ({format_number(min(values))}–{format_number(max(values))})" if len(values) > 1 else ""
    return format_number(median(values)) + spread


def format_cell(samples: list[Sample], figure: Figure) -> str:
    cell = format_spread(figure.of(samples))
    if not figure.is_rate:
        return cell
    costs = Figure.PROCESSOR, Figure.CLIENT_PROCESSOR, Figure.MEMORY
    broker, client, memory = (format_number(median(cost.of(samples))) for cost in costs)
    return f"{cell}<br>{broker} + {client} s/GB, {memory} MB"


def shown(row: Row, results: Results) -> dict[str, list[Sample]]:
    """braid's samples, and those of each peer that did the row's work."""
    peers = row.rivals(results) if row.peer_work and row.against != Braid.name else results[row.work]
    chosen = {} if row.against == MACHINE else dict(peers)
    return chosen | {Braid.name: results[row.work][Braid.name]}


def format_row(row: Row, results: Results) -> list[str]:
    samples = shown(row, results)
    ratio, rival = row.ratio(results)
    if rival == Braid.name:
        rival = f"undisturbed, {format_spread(row.figure.of(row.rivals(results)[rival]))}"
    return [
        f"{row.title}, {row.figure.unit}",
        *(format_cell(samples[name], row.figure) if name in samples else "" for name in SERVERS),
        f"{ratio:.{2 if ratio >= 0.1 else 3}f} × {'the limit' if rival == MACHINE else rival}",
        f"{'≥' if row.figure.is_rate else '≤'} {row.target:g} ×",
        row.verdict(results),
    ]


def as_text(heading: str, rows: list[Row], results: Results) -> str:
    limits = [["This machine's limit", Figure.BYTES.unit]] + [
        [title, format_spread(Figure.BYTES.of(results[name][MACHINE]))]
        for name, title in LIMITS.items()
        if name in results
    ]
    tiers = [
        [[tier, *SERVERS, "Ratio", "Target", "Result"], *(format_row(row, results) for row in members)]
        for tier, members in itertools.groupby(rows, lambda row: row.tier)
    ]
    return "\n".join([f"{heading}\n", *(format_table(table) for table in (limits, *tiers) if len(table) > 1)])
