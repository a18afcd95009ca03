"""`potdenoise denoise`."""

import sys
import warnings
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from potdenoise.cli.console import FAILED, WRONG_CALL, reporting

if TYPE_CHECKING:
    from potdenoise.batch.plan import Plan

FILES, MACHINE, REPORT = "Files", "Machine", "Report"


def command(
    inputs: Annotated[
        list[str],
        Argument(metavar="INPUT", help="Images or folders of them; - is standard input."),
    ],
    output: Annotated[
        str | None,
        Option(
            "-o",
            "--output",
            metavar="PATH",
            help="A file, a folder or - (standard output). By default x.png gives x_denoised.png.",
        ),
    ] = None,
    sigma: Annotated[
        float | None,
        Option(help="White noise's deviation in the file's units. Without it, noise is estimated."),
    ] = None,
    strength: Annotated[
        float, Option(help="Multiplies the noise's deviation. 0 returns the input.")
    ] = 1.0,
    model: Annotated[
        str | None,
        Option(help="fast, standard (the default), best, paper, wiener2, or a model file."),
    ] = None,
    bands: Annotated[
        bool | None,
        Option(
            "--bands/--no-bands",
            help="Denoise across bands or aligned pages. The default for eight or more bands.",
        ),
    ] = None,
    noise: Annotated[
        Path | None,
        Option(metavar="FILE", help="Noise saved by inspect, in place of the estimate."),
    ] = None,
    axes: Annotated[
        str | None, Option(metavar="TZCYX", help="Names the axes, where a file does not.")
    ] = None,
    recursive: Annotated[
        bool,
        Option(
            "-r", "--recursive", help="Include subfolders, and mirror them.", rich_help_panel=FILES
        ),
    ] = False,
    format: Annotated[
        str | None,
        Option(help="Write png, tif, jpg, webp or another format.", rich_help_panel=FILES),
    ] = None,
    dtype: Annotated[
        str | None,
        Option(
            metavar="float32|uint16",
            help="The output's type. Floats keep the units; 8 bits stretch to 16.",
            rich_help_panel=FILES,
        ),
    ] = None,
    quality: Annotated[
        int | None,
        Option(min=1, max=100, help="For JPEG and WebP (95) and HEIC (70).", rich_help_panel=FILES),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace outputs that exist.", rich_help_panel=FILES)
    ] = False,
    skip_existing: Annotated[
        bool,
        Option(
            "--skip-existing", help="Leave outputs that exist, to resume.", rich_help_panel=FILES
        ),
    ] = False,
    threads: Annotated[
        int | None, Option(help="All the cores by default.", rich_help_panel=MACHINE)
    ] = None,
    device: Annotated[
        str, Option(help="cpu, or a PyTorch device such as cuda.", rich_help_panel=MACHINE)
    ] = "cpu",
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Run on this Dask cluster.", rich_help_panel=MACHINE),
    ] = None,
    compare: Annotated[
        Path | None,
        Option(metavar="PICTURE", help="Also draw before and after.", rich_help_panel=REPORT),
    ] = None,
    region: Annotated[
        str | None,
        Option(
            metavar="X,Y,W,H",
            help="With --compare: draw only this part, at three strengths, and write nothing else.",
            rich_help_panel=REPORT,
        ),
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print a line of JSON for each file.", rich_help_panel=REPORT)
    ] = False,
    quiet: Annotated[
        bool,
        Option("-q", "--quiet", help="Print only warnings and errors.", rich_help_panel=REPORT),
    ] = False,
) -> None:
    """Remove the noise from images, and change nothing else in them."""
    with reporting(quiet, WRONG_CALL):
        from potdenoise.batch.options import Options
        from potdenoise.batch.plan import Request, make_plan
        from potdenoise.cli.outcomes import Reporter
        from potdenoise.engine.settings import Settings, check_settings
        from potdenoise.filters.registry import DEFAULT_MODEL, load_model
        from potdenoise.image.depth import parse_dtype
        from potdenoise.noise.saving import load_noise

        check_settings(sigma, strength, threads)
        if region is not None:  # no output is written, so none is in the way
            force, skip_existing = True, False
        plan = make_plan(Request(inputs, output, format, recursive, force, skip_existing))
        _check_streams(plan, as_json, scheduler)
        if compare:
            _check_comparison(plan, compare)
        model = model or DEFAULT_MODEL
        settings = Settings(model, device, sigma, load_noise(noise), strength, bands, bool(compare))
        options = Options(settings, axes, quality, force, dtype=parse_dtype(dtype))
        # On a cluster, it is the workers that need the device.
        loaded = load_model(model, "cpu" if scheduler else device)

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


def _check_streams(plan: "Plan", as_json: bool, scheduler: str | None) -> None:
    from potdenoise.batch.plan import STREAM

    reads, writes = plan.tasks[0].source == STREAM, plan.tasks[0].output == STREAM
    if writes and as_json:
        raise ValueError("--json and the image cannot share standard output. Give -o FILE.")
    if (reads and sys.stdin.isatty()) or (writes and sys.stdout.isatty()):
        raise ValueError("- stands for a pipe, but this is a terminal. Name a file.")
    if scheduler and (reads or writes):
        raise ValueError("A cluster works on shared storage, not on pipes. Name files.")


def _check_comparison(plan: "Plan", picture: Path) -> None:
    from potdenoise.batch.plan import identity
    from potdenoise.files.figures import check_picture_path

    task, *others = plan.tasks
    if others:
        raise ValueError(f"--compare draws one image, but there are {len(plan.tasks)}.")
    check_picture_path(picture, [task.source])
    if identity(picture) == identity(task.output):
        raise ValueError(f"{picture}: is the output too. Give --compare another name.")
