"""`potdenoise inspect`: a model's settings and filters, or an image's noise."""

import json
import zipfile
from pathlib import Path
from typing import Annotated, Any

import typer

from potdenoise.cli.console import WRONG_CALL, reporting, say
from potdenoise.cli.fields import print_fields


def command(
    subject: Annotated[
        str, typer.Argument(metavar="MODEL|IMAGE", help="A model's name or file, or an image.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="PICTURE", help="Draw the filters, or the noise."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Show a model's settings and filters, or an image's noise."""
    from potdenoise.files.figures import check_picture_path, save_picture
    from potdenoise.pipeline.models import NAMES

    if output is not None:
        with reporting(status=WRONG_CALL):
            check_picture_path(output, [subject])
    with reporting():
        if subject not in NAMES and not Path(subject).exists():
            raise ValueError(f"{subject}: no such file. Give one, or one of {', '.join(NAMES)}.")
        is_model = subject in NAMES or subject.endswith(".npz") or zipfile.is_zipfile(subject)
        report, picture = (_model if is_model else _image)(subject, output is not None)
        if output is not None:
            save_picture(picture, output)
    if as_json:
        print(json.dumps(report))
    else:
        print_fields(report if is_model else {key: report[key] for key in _NOISE_SUMMARY})


_NOISE_SUMMARY = ("image", "sigma", "channel_sigma", "white", "clipped")


def _model(name: str, draw: bool) -> tuple[dict[str, Any], Any]:
    from potdenoise.filters.pot.model import PotModel
    from potdenoise.filters.pot.shapes import shape_report
    from potdenoise.pipeline.models import load_model

    model = load_model(name)
    if not hasattr(model, "settings"):
        raise ValueError(f"{name} is not trained, so it has no settings or filters to show.")
    report = {"model": name, "settings": model.settings}
    if isinstance(model, PotModel):
        report["shapes"] = shape_report(model)
    if not draw:
        return report, None
    from potdenoise.plots.filters import filter_picture

    return report, filter_picture(model)


def _image(path: str, draw: bool) -> tuple[dict[str, Any], Any]:
    from potdenoise.files.reading import read_pictures
    from potdenoise.noise.report import noise_report
    from potdenoise.pipeline.denoise import estimate_noise

    first, *others = read_pictures(path)
    if others:
        say(f"{path}: showing the first of {1 + len(others)} pages.")
    noise = estimate_noise(first)
    report = {"image": path, **noise_report(noise)}
    if not draw:
        return report, None
    from potdenoise.plots.noise import noise_figure

    return report, noise_figure(noise)
