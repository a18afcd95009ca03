"""`potdenoise merge`."""

import warnings
from functools import partial
from typing import Annotated

import typer

from potdenoise.cli import options as shared
from potdenoise.cli.console import FAILED, WRONG_CALL, reporting
from potdenoise.cli.options import check_streams, option, options_from


def command(
    context: typer.Context,
    inputs: Annotated[
        list[str],
        typer.Argument(metavar="SHOT...", help="Photos or raws, a folder of them, or one stack."),
    ],
    output: Annotated[
        str | None,
        option(None, "By default x.jpg gives x_merged.jpg.", "-o", "--output", metavar="PATH"),
    ] = None,
    reference: Annotated[
        int, option(None, "The shot that the others are aligned to. The first is 0.", metavar="N")
    ] = 0,
    strength: shared.Strength = 1.0,
    model: shared.Model = None,
    sigma: shared.Sigma = None,
    noise: shared.Noise = None,
    chroma: shared.Chroma = None,
    keep_flux: shared.KeepFlux = None,
    hot_pixels: shared.HotPixels = None,
    stripes: shared.Stripes = False,
    axes: shared.Axes = None,
    format: shared.FormatName = None,
    dtype: shared.Dtype = None,
    quality: shared.Quality = None,
    force: shared.Force = False,
    threads: shared.Threads = None,
    device: shared.Device = "cpu",
    as_json: shared.AsJson = False,
    quiet: shared.Quiet = False,
) -> None:
    """Make one clean picture from a burst, with no ghosts where things moved."""
    with reporting(quiet, WRONG_CALL):
        from potdenoise.batch.burst import plan_burst, run_burst
        from potdenoise.batch.plan import Plan, Request
        from potdenoise.cli.outcomes import Reporter
        from potdenoise.filters.registry import load_model

        options = options_from(context.params)
        burst = plan_burst(Request(inputs, output, format, force=force), reference)
        check_streams(burst.task, as_json)
        load_model(options.settings.model, device)

    with (
        reporting(quiet),
        warnings.catch_warnings(action="ignore"),
        Reporter(Plan([burst.task]), options.settings, as_json, quiet) as reporter,
    ):
        reporter.add(run_burst(burst, options, threads, partial(reporter.advance, burst.task)))
    if reporter.counts["failed"]:
        raise typer.Exit(FAILED)
