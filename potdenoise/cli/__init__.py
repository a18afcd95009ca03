"""The command line. Commands import the engine when they run, so that `--help` is quick."""

import gc
from typing import Annotated

import typer

from potdenoise import __version__
from potdenoise.cli import denoise, evaluate, inspect, merge, train
from potdenoise.cli.console import interrupt_on_signals

app = typer.Typer(
    help="Remove noise from images, on the CPU, with no options to tune.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("denoise")(denoise.command)
app.command("merge")(merge.command)
app.command("train")(train.command)
app.command("eval")(evaluate.command)
app.command("inspect")(inspect.command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"potdenoise {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    # Importing Numba makes many objects and little garbage. Searching them again and again, and
    # once more on the way out, takes longer than denoising a small image.
    gc.set_threshold(50_000)
    interrupt_on_signals()
    try:
        app(prog_name="potdenoise")
    finally:
        gc.freeze()
