"""`potdenoise inspect`: a model's settings and filters, or an image's noise."""

import json
import zipfile
from pathlib import Path
from typing import Annotated, Any

import typer

from potdenoise.cli.console import WRONG_CALL, reporting, say
from potdenoise.cli.fields import print_fields
from potdenoise.cli.options import option


def command(
    subject: Annotated[
        str, typer.Argument(metavar="MODEL|IMAGE", help="A model's name or file, or an image.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="PICTURE", help="Draw the filters, or the noise."),
    ] = None,
    region: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="Read the noise from this part alone.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the noise, for denoise --noise.")
    ] = None,
    as_json: Annotated[bool, option(None, "Print the report as JSON.", "--json")] = False,
) -> None:
    """Show a model's settings and filters, or an image's noise."""
    from potdenoise.files.figures import check_picture_path, save_picture
    from potdenoise.filters.registry import NAMES
    from potdenoise.image.tiles import parse_region

    is_model = subject in NAMES or subject.endswith(".npz") or zipfile.is_zipfile(subject)
    with reporting(status=WRONG_CALL):
        part = None if region is None else parse_region(region)
        if output is not None:
            check_picture_path(output, [subject], force=True)
        if is_model and (part or save):
            raise ValueError("--region and --save are for an image's noise, not for a model.")
        if save and save.suffix.lower() != ".json":  # so that it cannot replace an image
            raise ValueError(f"{save}: the name of a noise file must end in .json.")
    with reporting():
        if subject not in NAMES and not Path(subject).exists():
            raise ValueError(f"{subject}: no such file. Give one, or one of {', '.join(NAMES)}.")
        draw = output is not None
        report, picture = _model(subject, draw) if is_model else _image(subject, draw, part, save)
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
    from potdenoise.filters.registry import load_trained

    model = load_trained(name)
    report = {"model": name, "settings": model.settings}
    if isinstance(model, PotModel):
        report["shapes"] = shape_report(model)
    if not draw:
        return report, None
    from potdenoise.plots.filters import filter_picture

    return report, filter_picture(model)


def _image(path: str, draw: bool, region: Any, save: Path | None) -> tuple[dict[str, Any], Any]:
    from potdenoise.engine.survey import page_noise
    from potdenoise.files.reading import open_image
    from potdenoise.image.image import naming
    from potdenoise.noise.report import noise_report
    from potdenoise.noise.saving import save_noise

    with naming(path):
        pages = open_image(Path(path))[1].main_pages
        if (count := sum(len(page.layers) for page in pages)) > 1:
            say(f"{path}: showing the first of {count} pages.")
        noise = page_noise(pages[0], region)
    if save:
        save.parent.mkdir(parents=True, exist_ok=True)
        save_noise(noise, save)
    report = {"image": path, **noise_report(noise)}
    if not draw:
        return report, None
    from potdenoise.plots.noise import noise_figure

    return report, noise_figure(noise)
