"""`potdenoise denoise`."""

import warnings
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from potdenoise.cli import options as shared
from potdenoise.cli.console import FAILED, WRONG_CALL, reporting
from potdenoise.cli.options import (
    FILES,
    MACHINE,
    REPORT,
    STACKS,
    check_streams,
    option,
    options_from,
)

if TYPE_CHECKING:
    from potdenoise.batch.plan import Plan


def command(
    context: typer.Context,
    inputs: Annotated[
        list[str],
        typer.Argument(metavar="INPUT", help="Images or folders of them; - is standard input."),
    ],
    output: Annotated[
        str | None,
        option(
            None,
            "A file, a folder or - (standard output). By default x.png gives x_denoised.png.",
            "-o",
            "--output",
            metavar="PATH",
        ),
    ] = None,
    strength: shared.Strength = 1.0,
    model: shared.Model = None,
    recursive: Annotated[
        bool, option(None, "Include subfolders, and mirror them.", "-r", "--recursive")
    ] = False,
    compare: Annotated[
        Path | None, option(None, "Also draw before and after.", metavar="PICTURE")
    ] = None,
    sigma: shared.Sigma = None,
    noise: shared.Noise = None,
    chroma: shared.Chroma = None,
    keep_flux: shared.KeepFlux = None,
    hot_pixels: shared.HotPixels = None,
    stripes: shared.Stripes = False,
    axes: shared.Axes = None,
    neighbours: Annotated[
        bool | None,
        option(
            STACKS,
            "Use neighbouring frames or slices. The default along an axis T or Z.",
            "--neighbours/--no-neighbours",
        ),
    ] = None,
    bands: Annotated[
        bool | None,
        option(
            STACKS,
            "Denoise across bands or aligned pages. The default for eight or more bands.",
            "--bands/--no-bands",
        ),
    ] = None,
    format: shared.FormatName = None,
    dtype: shared.Dtype = None,
    quality: shared.Quality = None,
    force: shared.Force = False,
    skip_existing: Annotated[
        bool, option(FILES, "Leave outputs that exist, to resume.", "--skip-existing")
    ] = False,
    threads: shared.Threads = None,
    device: shared.Device = "cpu",
    scheduler: Annotated[
        str | None, option(MACHINE, "Run on this Dask cluster.", metavar="ADDRESS")
    ] = None,
    region: Annotated[
        str | None,
        option(
            REPORT,
            "With --compare: draw only this part, at three strengths, and write nothing else.",
            metavar="X,Y,W,H",
        ),
    ] = None,
    as_json: shared.AsJson = False,
    quiet: shared.Quiet = False,
) -> None:
    """Remove the noise from images, and change nothing else in them."""
    with reporting(quiet, WRONG_CALL):
        from potdenoise.batch.plan import Request, make_plan
        from potdenoise.cli.outcomes import Reporter
        from potdenoise.filters.registry import load_model

        options = options_from(context.params)
        settings = options.settings
        # A preview writes no output, so none is in its way.
        existing = (force, skip_existing) if region is None else (True, False)
        plan = make_plan(Request(inputs, output, format, recursive, *existing))
        check_streams(plan.tasks[0], as_json, scheduler)
        if compare:
            _check_comparison(plan, compare, options.force)
        # On a cluster, it is the workers that need the device.
        loaded = load_model(settings.model, "cpu" if scheduler else device)

    if region is not None:
        from potdenoise.cli.preview import preview

        return preview(plan.tasks[0].source, region, compare, options, threads, as_json, quiet)

    # Libraries warn of quirks in files that they go on to read well.
    with reporting(quiet), warnings.catch_warnings(action="ignore"):
        with Reporter(plan, settings, as_json, quiet) as reporter:
            if scheduler:
                from potdenoise.batch.cluster import run_on_cluster

                run = run_on_cluster(scheduler, plan.tasks, options, threads, reporter.advance)
            else:
                from potdenoise.batch.local import run_locally

                options = replace(options, settings=replace(settings, model=loaded))
                run = run_locally(plan.tasks, options, threads, reporter.advance)
            with closing(run):
                for outcome in run:
                    reporter.add(outcome)
        reporter.summarise()
        if compare and outcome.findings.sample:
            from potdenoise.files.figures import save_picture
            from potdenoise.plots.compare import comparison

            save_picture(comparison(*outcome.findings.sample), compare, outcome.task.source)
    if reporter.counts["failed"]:
        raise typer.Exit(FAILED)


def _check_comparison(plan: "Plan", picture: Path, force: bool) -> None:
    from potdenoise.batch.plan import identity
    from potdenoise.files.figures import check_picture_path

    task, *others = plan.tasks
    if others:
        raise ValueError(f"--compare draws one image, but there are {len(plan.tasks)}.")
    check_picture_path(picture, [task.source], force)
    if identity(picture) == identity(task.output):
        raise ValueError(f"{picture}: is the output too. Give --compare another name.")
