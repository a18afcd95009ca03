"""`potdenoise eval`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from potdenoise.cli.console import WRONG_CALL, printable, progress_bar, reporting, stop
from potdenoise.cli.options import option

if TYPE_CHECKING:
    from potdenoise.evaluation.report import Report


NOISE, OUTPUT = "The added noise", "Output"


def command(
    clean: Annotated[
        list[Path], Argument(help="Clean images, or folders of them.", metavar="CLEAN...")
    ],
    sigma: Annotated[
        list[float] | None,
        Option(help="Add white noise of this deviation, in the files' units. Repeatable."),
    ] = None,
    seed: Annotated[int, option(NOISE, "The same seed gives the same noise.", metavar="N")] = 0,
    blind: Annotated[bool, option(NOISE, "Hide sigma from the models.", "--blind")] = False,
    clip: Annotated[
        bool, option(NOISE, "Round and clip the noisy image, as saving it would.", "--clip")
    ] = False,
    noisy: Annotated[
        Path | None, Option(help="A real noisy file, or a folder that pairs by file name.")
    ] = None,
    result: Annotated[
        Path | None, Option(help="A file or folder that any tool has denoised, to score.")
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(help="A model's name or file. Repeatable.", show_default="standard"),
    ] = None,
    peak: Annotated[
        float | None,
        Option(help="PSNR's peak. Floats outside 0 to 1 need it.", show_default="type's maximum"),
    ] = None,
    axes: Annotated[
        str | None, Option(metavar="TZCYX", help="Names the axes, where a file does not.")
    ] = None,
    threads: Annotated[int | None, Option(help="All the cores by default.")] = None,
    min_psnr: Annotated[
        float | None,
        option(OUTPUT, "Exit with status 1 if a model's mean is below this.", metavar="DB"),
    ] = None,
    plot: Annotated[
        Path | None, option(OUTPUT, "Draw PSNR against sigma.", metavar="PICTURE")
    ] = None,
    as_json: Annotated[bool, option(OUTPUT, "Print one JSON object.", "--json")] = False,
    as_csv: Annotated[bool, option(OUTPUT, "Print every image's scores as CSV.", "--csv")] = False,
) -> None:
    """Score models, or another tool's results, against clean images."""
    if as_json and as_csv:
        stop("Choose one of --json and --csv.", WRONG_CALL)
    if min_psnr is not None and math.isnan(min_psnr):
        stop("--min-psnr must be a number.", WRONG_CALL)
    with reporting(status=WRONG_CALL):
        from potdenoise.cli import scores
        from potdenoise.evaluation.pairing import pair_files
        from potdenoise.evaluation.protocol import Protocol
        from potdenoise.files.figures import check_picture_path, save_picture

        given = (noisy is not None, result is not None)
        protocol = Protocol(tuple(sigma or ()), *given, seed, blind, clip, peak, threads)
        protocol.check_models(bool(model))
    with reporting():
        pairings = pair_files(clean, noisy, result)
    if plot is not None:
        with reporting(status=WRONG_CALL):
            check_picture_path(plot, [path for each in pairings for path in each.paths.values()])
    with reporting():
        denoisers = protocol.denoisers(model or None)
        with progress_bar() as progress:
            tracked = progress.track(pairings, description="Scoring")
            report = protocol.run((each.case(axes) for each in tracked), denoisers)
        show = scores.print_json if as_json else scores.print_csv if as_csv else scores.print_table
        show(report)
        if plot is not None:
            from potdenoise.plots.scores import scores_figure

            save_picture(scores_figure(_curves(report)), plot)
    if min_psnr is not None and (missed := report.below(min_psnr)):
        causes = (
            f"{mean.method} has {mean.psnr:.3f} dB"
            + ("" if mean.sigma is None else f" at sigma {mean.sigma:g}")
            for mean in missed
        )
        stop(f"Below --min-psnr {min_psnr:g}: {', '.join(causes)}.")


def _curves(report: "Report") -> dict[str, dict[float | None, float]]:
    curves: dict[str, dict[float | None, float]] = {}
    for mean in report.mean:
        curves.setdefault(printable(mean.method), {})[mean.sigma] = mean.psnr
    return curves
