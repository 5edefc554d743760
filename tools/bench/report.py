# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The results as a table in reStructuredText, as JSON and as a chart."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from .rows import Result, Summary

COLUMNS = ("Weft", "Against", "Ratio")
BAR_COLOR = "#2a7ab0"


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
    """Draw each ratio turned so that further right is better."""
    # Nothing else needs it, and the tests run without it.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    shown = [each for each in results if each.ratio and not each.row.absolute]
    lines: list[str | Result] = []
    for group, members in groupby(shown, lambda result: result.row.group):
        lines += [group, *members]
    figure = Figure(figsize=(9, 1.2 + 0.2 * len(lines)), layout="constrained")
    axes = figure.subplots()
    labels = [line if isinstance(line, str) else line.row.title for line in lines]
    axes.set_yticks(range(len(lines)), labels, fontsize=8)
    axes.tick_params(axis="y", length=0)
    for place, (line, label) in enumerate(zip(lines, axes.get_yticklabels(), strict=True)):
        if isinstance(line, str):
            label.set_fontweight("bold")
            axes.axhline(place, color="lightgrey", linewidth=0.8)
        elif line.ratio:
            turn = 1 if line.row.at_least else -1
            axes.barh(place, line.ratio**turn - 1, left=1, color=BAR_COLOR)
    axes.set_ylim(len(lines), -1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("How many times better than the comparison")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "weft"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
