"""How options are declared, and those that `denoise` and `merge` share."""

import sys
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from potdenoise.batch.options import Options
    from potdenoise.batch.plan import Task

NOISE, STACKS, FILES, MACHINE, REPORT = "Noise", "Stacks", "Files", "Machine", "Report"


def option(panel: str | None, text: str, *names: str, metavar: str | None = "", **more: Any) -> Any:
    """Without a `metavar`, Typer would show a switch as if it took a <bool>."""
    return Option(*names, help=text, rich_help_panel=panel, metavar=metavar, **more)


# fmt: off
Strength = Annotated[float, option(
    None, "Above 1 smooths harder. At 0.7, three tenths of the noise stay as grain.", metavar="K")]
Model = Annotated[str | None, option(
    None, "fast, standard (the default), best, paper, wiener2, or a model file.", metavar="NAME")]
Sigma = Annotated[float | None, option(
    NOISE, "White noise's deviation in the file's units. Without it, noise is estimated.",
    metavar="S")]
Noise = Annotated[Path | None, option(
    NOISE, "Noise saved by inspect, in place of the estimate.", metavar="FILE")]
Chroma = Annotated[float | None, option(NOISE, "The strength for colour alone.", metavar="K")]
KeepFlux = Annotated[bool | None, option(
    NOISE, "Keep faint sources' flux. The default for FITS and for fields of point sources.",
    "--keep-flux/--no-keep-flux")]
HotPixels = Annotated[bool | None, option(
    NOISE, "Mend single pixels that no optics could make. The default for raw and other mosaics.",
    "--hot-pixels/--no-hot-pixels")]
Stripes = Annotated[bool, option(NOISE, "Remove each row's and column's own offset.", "--stripes")]
Axes = Annotated[str | None, option(
    STACKS, "Names the axes, where a file does not.", metavar="TZCYX")]
FormatName = Annotated[str | None, option(
    FILES, "Write png, tif, jpg, webp or another format.", metavar="NAME")]
Dtype = Annotated[str | None, option(
    FILES, "The output's type. Floats keep the units; 8 bits stretch to 16.",
    metavar="float32|uint16")]
Quality = Annotated[int | None, option(
    FILES, "For JPEG and WebP (95) and HEIC (70).", metavar="Q", min=1, max=100)]
Force = Annotated[bool, option(FILES, "Replace outputs that exist.", "--force")]
Threads = Annotated[int | None, option(MACHINE, "All the cores by default.", metavar="N")]
Device = Annotated[str, option(MACHINE, "cpu, or a PyTorch device such as cuda.", metavar="NAME")]
AsJson = Annotated[bool, option(REPORT, "Print a line of JSON for each output.", "--json")]
Quiet = Annotated[bool, option(REPORT, "Print only warnings and errors.", "-q", "--quiet")]
# fmt: on


def options_from(given: Mapping[str, Any]) -> "Options":
    """From a command's parameters, which are named as the settings and options are."""
    from potdenoise.batch.options import Options
    from potdenoise.engine.settings import Settings, check_settings
    from potdenoise.image.depth import parse_dtype
    from potdenoise.noise.saving import load_noise

    check_settings(given["sigma"], given["strength"], given["threads"])
    names = (field.name for field in fields(Settings))
    chosen = {name: given[name] for name in names if given.get(name) is not None}
    chosen |= {"noise": load_noise(given["noise"]), "keep_sample": bool(given.get("compare"))}
    files = given["axes"], given["quality"], given["force"], parse_dtype(given["dtype"])
    return Options(Settings(**chosen), *files)


def check_streams(task: "Task", as_json: bool, scheduler: str | None = None) -> None:
    from potdenoise.batch.streams import STREAM

    reads, writes = task.source == STREAM, task.output == STREAM
    if writes and as_json:
        raise ValueError("--json and the image cannot share standard output. Give -o FILE.")
    if (reads and sys.stdin.isatty()) or (writes and sys.stdout.isatty()):
        raise ValueError("- stands for a pipe, but this is a terminal. Name a file.")
    if scheduler and (reads or writes):
        raise ValueError("A cluster works on shared storage, not on pipes. Name files.")
