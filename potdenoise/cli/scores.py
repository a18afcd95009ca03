"""An evaluation's report as a table, JSON or CSV, on standard output."""

import csv
import json
import math
import sys
from collections import Counter
from dataclasses import asdict, fields
from statistics import fmean

from rich import box
from rich.console import Console
from rich.table import Column, Table

from potdenoise.cli.console import printable
from potdenoise.evaluation.report import Report, Score

FORMULA_STARTS = ("=", "+", "-", "@")


def print_json(report: Report) -> None:
    print(json.dumps(report.as_json(), allow_nan=False))


def print_csv(report: Report) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(field.name for field in fields(Score))
    writer.writerows(map(_cell, asdict(score).values()) for score in report.images)


def print_table(report: Report) -> None:
    table = Table(
        Column("sigma", justify="right"),
        Column("method", overflow="fold"),
        *(Column(title, justify="right") for title in ("PSNR", "SSIM", "over wiener2", "seconds")),
        box=box.SIMPLE_HEAD,
        show_edge=False,
    )
    notes = []
    for mean in report.mean:
        group = report.groups[mean.sigma, mean.method]
        times = [score.seconds for score in group if score.seconds is not None]
        table.add_row(
            _number(mean.sigma, "g"),
            printable(mean.method),
            _number(mean.psnr, ".2f"),
            _number(mean.ssim, ".4f"),
            _number(mean.gain_over_wiener2, "+.2f"),
            _number(fmean(times) if times else None, ".3f"),
        )
        if windows := Counter(score.window for score in group if score.window):
            counts = ", ".join(f"{side} x {side} for {n}" for side, n in windows.most_common())
            where = "" if mean.sigma is None else f" at sigma {mean.sigma:g}"
            notes.append(f"wiener2's best window{where}: {counts} of {len(group)}.")
    count = len(next(iter(report.groups.values())))
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(table)
    console.print(f"Means over {count} image{'s' * (count != 1)}.", *notes, sep="\n")


def _number(value: float | None, form: str) -> str:
    return "-" if value is None or math.isnan(value) else format(value, form)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return "'" * value.lstrip().startswith(FORMULA_STARTS) + printable(value)
    return None if isinstance(value, float) and math.isnan(value) else value
