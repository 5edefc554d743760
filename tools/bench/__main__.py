# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Measures Weft beside the in-tree drivers and Soft-RoCE. Leave the machine idle meanwhile."""

import argparse
import json
import sys
from pathlib import Path

from . import report, rows, runs, workflow


def parse() -> argparse.Namespace:
    names = [run.name for run in runs.RUNS]
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="RUN",
        type=str.lower,
        choices=names,
        default=names,
        help=f"make just these runs: {', '.join(names)}",
    )
    parser.add_argument(
        "--rounds",
        metavar="N",
        type=int,
        choices=range(1, 21),
        default=3,
        help="boots of each side where time is measured (default: 3)",
    )
    parser.add_argument(
        "--output",
        metavar="DIR",
        type=Path,
        default=workflow.CHECKOUT / "build/bench",
        help="for table.rst, results.json and chart.svg (default: build/bench)",
    )
    return parser.parse_args()


def main() -> int:
    options = parse()
    options.output.mkdir(parents=True, exist_ok=True)
    samples: dict[str, runs.Samples] = {}
    status = 0
    for run in (run for run in runs.RUNS if run.name in options.only):
        try:
            found = {run.name: runs.measure(run, options.rounds, options.output / run.name)}
            rows.results(found)
            samples |= found
        except runs.BenchError as error:
            print(f"bench: {run.name} failed:\n{error}", file=sys.stderr)
            status = 1

    results = rows.results(samples)
    table = report.table(results)
    print(table)
    (options.output / "table.rst").write_text(table)
    document = {"rows": report.records(results), "samples": samples}
    (options.output / "results.json").write_text(json.dumps(document, indent=1))
    report.chart(results, options.output / "chart.svg")
    print(f"The table, the samples and the chart are in {options.output}.")
    return status


sys.exit(main())
