"""`potdenoise train`: its options."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from potdenoise.cli.options import option


def _pot(text: str, *names: str) -> Any:
    return option("Settings of the paper's recipes", text, *names, metavar="" if names else None)


def _cascade(text: str, *names: str) -> Any:
    return option("Settings of the cascade", text, *names, metavar="" if names else None)


def _any_recipe(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Settings of every recipe")


def command(
    context: typer.Context,
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="SOURCE...",
            help="Clean photos or ready-cut patches: files, folders with their subfolders, or a "
            ".npy of (count, height, width) or (count, side * side).",
        ),
    ],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", help="The model file.", show_default="model.npz"),
    ] = None,
    recipe: Annotated[
        str | None,
        typer.Option(
            help="paper, overcomplete, topographic, complex-cells or cascade.",
            show_default="paper, or that of --from",
        ),
    ] = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="MODEL", help="Train this model further.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="The same seed gives the same model.", show_default="0")
    ] = None,
    resume: Annotated[
        bool,
        option(None, "Go on from the checkpoint beside the output.", "--resume"),
    ] = False,
    force: Annotated[
        bool,
        option(None, "Replace model.npz, or an earlier checkpoint.", "--force"),
    ] = False,
    device: Annotated[str, typer.Option(help="cpu or, for the cascade, cuda.")] = "cpu",
    threads: Annotated[
        int | None, typer.Option(min=1, help="For the cascade.", show_default="all the cores")
    ] = None,
    as_json: Annotated[bool, option(None, "Print the report as JSON.", "--json")] = False,
    quiet: Annotated[bool, option(None, "Show no progress.", "--quiet", "-q")] = False,
    steps: Annotated[int | None, _any_recipe("Updates of the weights.")] = None,
    batch: Annotated[int | None, _any_recipe("Patches or crops in each step.")] = None,
    learning_rate: Annotated[float | None, _any_recipe("At its peak; it falls to 0.")] = None,
    window: Annotated[int | None, _pot("The side of a patch, in pixels.")] = None,
    patches: Annotated[int | None, _pot("How many to train on.")] = None,
    sphering: Annotated[
        str | None, _pot("pca, or bpca to let the data choose how many dimensions to keep.")
    ] = None,
    dimensions: Annotated[int | None, _pot("The most principal directions to keep.")] = None,
    experts: Annotated[int | None, _pot("More than the dimensions is overcomplete.")] = None,
    alpha: Annotated[float | None, _pot("The experts' exponent at the start.")] = None,
    learn_alpha: Annotated[
        bool | None, _pot("Whether alpha adapts.", "--learn-alpha/--fixed-alpha")
    ] = None,
    beta: Annotated[
        float | None, _pot("The power of the responses; to denoise, 2 at most.")
    ] = None,
    pooling: Annotated[str | None, _pot("The weights W: none, torus or learned.")] = None,
    unit_norm: Annotated[
        bool | None, _pot("Whether filters keep a length of 1.", "--unit-norm/--free-norm")
    ] = None,
    orthonormal: Annotated[
        bool | None, _pot("Keep the filters orthonormal in pixel space.", "--orthonormal")
    ] = None,
    sampler: Annotated[str | None, _pot("pseudo-inverse or exact.")] = None,
    gibbs_steps: Annotated[int | None, _pot("From the data to a reconstruction.")] = None,
    momentum: Annotated[float | None, _pot("The share of each step kept for the next.")] = None,
    weight_decay: Annotated[float | None, _pot("Shrinks filters, times the learning rate.")] = None,
    layout: Annotated[
        str | None, _cascade("fast, standard, best or SCALES:WINDOW:FILTERS:EXPERTS,...+HIDDEN.")
    ] = None,
    channels: Annotated[str | None, _cascade("grey, colour, bayer, frames or auto.")] = None,
    crop: Annotated[
        int | None, _cascade("The side of a crop: 112, or what the images allow.")
    ] = None,
    white_share: Annotated[
        float | None, _cascade("Of the examples, with plain white noise.")
    ] = None,
    symmetric: Annotated[
        bool | None,
        _cascade("Share weights among eight orientations.", "--symmetric/--no-symmetric"),
    ] = None,
) -> None:
    """Train a model on clean images. Ctrl-C saves a checkpoint, and --resume goes on from it."""
    # PyTorch's threads would spin for each other, which on a busy machine takes many times as long.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from potdenoise.cli.train_run import run

    of_the_run = {"sources", "output", "resume", "force", "device", "threads", "as_json", "quiet"}
    choices = {
        name: value
        for name, value in context.params.items()
        if name not in of_the_run and value is not None
    }
    run(sources, output, choices, resume, force, device, threads, as_json, quiet)
