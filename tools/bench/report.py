# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The results as a table in reStructuredText, as JSON and as a chart."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from .rows import Result, Summary

COLUMNS = ("Weft", "Against", "Ratio", "Target", "Met")
MET, MISSED = "#2a7ab0", "#d9822b"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def cell(summary: Summary | None) -> str:
    if not summary:
        return ""
    return number(summary.median) + (f" ±{summary.spread:.0%}" if summary.spread >= 0.005 else "")


def cells(result: Result) -> tuple[str, ...]:
    row = result.row
    return (
        row.title,
        cell(result.ours),
        cell(result.peer),
        "" if result.ratio is None or row.absolute else number(result.ratio),
        f"{'≥' if row.at_least else '≤'} {number(row.target)}{'' if row.absolute else 'x'}",
        "yes" if result.met else "no",
    )


def table(results: Sequence[Result]) -> str:
    text = []
    for group, members in groupby(results, lambda result: result.row.group):
        heading, body = (group, *COLUMNS), [cells(result) for result in members]
        widths = [max(map(len, column)) for column in zip(heading, *body, strict=True)]
        rule = tuple("=" * width for width in widths)
        for line in (rule, heading, rule, *body, rule):
            text.append("  ".join(map(str.ljust, line, widths)).rstrip())
        text.append("")
    return "\n".join(text)


def records(results: Sequence[Result]) -> list[dict[str, object]]:
    return [asdict(result) | {"ratio": result.ratio, "met": result.met} for result in results]


def chart(results: Sequence[Result], path: Path) -> None:
    """Draw each ratio turned so that further right is better, with a mark at its target."""
    # Nothing else needs it, and the tests run without it.
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    shown = [(each, each.ratio) for each in results if each.ratio and not each.row.absolute]
    figure = Figure(figsize=(9, 1.2 + 0.2 * len(shown)), layout="constrained")
    axes = figure.subplots()
    for place, (result, ratio) in enumerate(shown):
        turn = 1 if result.row.at_least else -1
        axes.barh(place, ratio**turn - 1, left=1, color=MET if result.met else MISSED)
        axes.plot(result.row.target**turn, place, "k|")
    labels = [f"{result.row.title} ({result.row.run})" for result, _ in shown]
    axes.set_yticks(range(len(shown)), labels, fontsize=8)
    axes.set_ylim(len(shown), -1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("Weft's lead; the mark is the target")
    axes.legend(handles=[Patch(color=MET, label="met"), Patch(color=MISSED, label="missed")])
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "weft"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
