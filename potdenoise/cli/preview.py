"""`potdenoise denoise --compare PICTURE --region X,Y,W,H`."""

import json
import warnings
from pathlib import Path

from potdenoise.batch.options import Options
from potdenoise.batch.preview import preview_of
from potdenoise.batch.streams import STREAM
from potdenoise.cli.console import WRONG_CALL, printable, reporting
from potdenoise.files.figures import save_picture
from potdenoise.image.image import naming
from potdenoise.image.tiles import parse_region
from potdenoise.plots.compare import panel_sheet


def preview(
    source: Path,
    region: str,
    picture: Path | None,
    options: Options,
    threads: int | None,
    as_json: bool,
    quiet: bool,
) -> None:
    with reporting(quiet, WRONG_CALL):
        part = parse_region(region)
        if picture is None:
            raise ValueError("--region draws a preview. Name its picture with --compare.")
    with reporting(quiet), naming(source), warnings.catch_warnings(action="ignore"):
        found = preview_of(source, part, options, threads)
        panels = {f"Strength {strength:g}": after for strength, after in found.after.items()}
        sheet = panel_sheet({"Before": found.before} | panels)
        save_picture(sheet, picture, None if source == STREAM else source)
    if as_json:
        record = {"input": str(source), "output": str(picture), "status": "ok"}
        print(json.dumps(record | {"sigma": found.sigma, "strengths": list(found.after)}))
    elif not quiet:
        strengths = ", ".join(f"{strength:g}" for strength in found.after)
        print(printable(f"{source} -> {picture}: sigma {found.sigma:.4g}, strengths {strengths}"))
