"""`potdenoise train`: reading the sources, checkpoints, progress and the report."""

import json
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import typer

from potdenoise.archive import Archive, read_archive
from potdenoise.arrays import Array
from potdenoise.cli.console import (
    INTERRUPTED,
    WRONG_CALL,
    heeded_signals,
    progress_bar,
    reporting,
    say,
    stop,
)
from potdenoise.cli.fields import print_fields
from potdenoise.files.finding import find_images, is_image
from potdenoise.filters.registry import load_trained
from potdenoise.training.api import Training, begin_training
from potdenoise.training.choices import choose_recipe
from potdenoise.training.pictures import read_arrays, training_pictures

DEFAULT_NAME = "model.npz"
CHECKPOINT_SECONDS = 60
ENDINGS = ("SIGINT", "SIGTERM", "SIGHUP")


def run(
    sources: list[Path],
    output: str | None,
    choices: dict[str, Any],
    resume: bool,
    force: bool,
    device: str,
    threads: int | None,
    as_json: bool,
    quiet: bool,
) -> None:
    """`choices` are the options that decide the model: recipe, start, seed and any settings."""
    began = time.monotonic()
    with reporting(quiet, WRONG_CALL):
        target = _target(output, force)
        checkpoint_path = target.with_name(f"{target.name}.checkpoint")
        checkpoint = _checkpoint(checkpoint_path, resume, force)
    earlier = checkpoint.settings if checkpoint else {"choices": {}, "history": []}
    record = {"choices": earlier["choices"] | choices, "history": earlier["history"]}
    settings = dict(record["choices"])
    name, start_name, seed = (settings.pop(key, None) for key in ("recipe", "start", "seed"))
    with reporting(quiet):
        start = None if start_name is None else load_trained(start_name)
        files = find_images(sources, recursive=True)
        if not files:
            raise ValueError(f"{', '.join(map(str, sources))}: no images to train on.")
    with reporting(quiet, WRONG_CALL):
        recipe = choose_recipe(name, settings, seed or 0, start, device)
        inputs = files if start_name is None else [*files, Path(start_name)]
        if target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
            raise ValueError(f"{target}: is one of the inputs. Give the model another name.")
        if target.exists() and is_image(target) and not force:
            raise ValueError(f"{target}: is an image. Name the model's own file, such as mine.npz.")
    with reporting(quiet):
        pictures = training_pictures(_named_arrays(files, quiet), recipe)
        training = begin_training(pictures, recipe, seed or 0, start, device, threads, checkpoint)
        _drive(training, checkpoint_path, record, quiet)
        model = training.model()
        target.parent.mkdir(parents=True, exist_ok=True)
        model.save(target)
        checkpoint_path.unlink(missing_ok=True)
    report = {"output": str(target), "files": len(files), **model.settings}
    report["seconds"] = round(time.monotonic() - began, 1)
    _report(report, training.held_out_name, record["history"], as_json)


def _target(output: str | None, force: bool) -> Path:
    """Where the model goes. Whatever would stop it from being saved is refused before any work."""
    if output == "-":
        raise ValueError("A model and its checkpoints need a file. Give -o a name.")
    target = Path(output or ".")
    if target.is_dir() or str(output).endswith(("/", os.sep)):
        target /= DEFAULT_NAME
        if target.exists() and not force:
            raise ValueError(f"{target}: exists. Replace it with --force, or name another with -o.")
    folder = next(parent for parent in target.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"{target}: cannot write in {folder}. Choose another place with -o.")
    return target


def _checkpoint(path: Path, resume: bool, force: bool) -> Archive | None:
    if not resume:
        if path.exists() and not force:
            raise ValueError(f"{path}: an unfinished run. Use --resume, or --force to start anew.")
        return None
    if not path.exists():
        raise ValueError(f"{path}: no checkpoint to resume from. Give the -o of the stopped run.")
    checkpoint = read_archive(path)
    if not {"choices", "history"} <= checkpoint.settings.keys():
        raise ValueError(f"{path}: not a checkpoint. Start anew with --force.")
    return checkpoint


def _named_arrays(files: list[Path], quiet: bool) -> Iterator[tuple[str, Array]]:
    with progress_bar(quiet) as bar:
        for path in bar.track(files, description="Reading"):
            yield from ((str(path), array) for array in read_arrays(path))


def _drive(training: Training, path: Path, record: dict[str, Any], quiet: bool) -> None:
    """Run to the end, with `record` kept up to date and saved in each checkpoint."""
    saved = time.monotonic()
    with _noting_interruptions() as interrupted, progress_bar(quiet) as bar:
        task = bar.add_task("Training", total=training.steps, completed=training.step)
        for figure in training.run():
            bar.update(task, completed=training.step)
            if figure is not None:
                record["history"].append({"step": training.step, "value": round(figure, 4)})
                if not quiet:
                    place = f"Step {training.step} of {training.steps}"
                    say(f"{place}: {training.held_out_name}: {figure:.2f}")
            stopping = interrupted.is_set()
            if stopping or time.monotonic() - saved > CHECKPOINT_SECONDS:
                checkpoint = training.checkpoint()
                path.parent.mkdir(parents=True, exist_ok=True)
                replace(checkpoint, settings=checkpoint.settings | record).save(path)
                saved = time.monotonic()
            if stopping:
                stop(f"Stopped at step {training.step}. Add --resume to go on.", INTERRUPTED)


@contextmanager
def _noting_interruptions() -> Iterator[threading.Event]:
    """Let the step under way finish, so that the checkpoint is never of half a step.

    An exit within the block gets the status of the signal.
    """
    interrupted, received = threading.Event(), []

    def note(number: int, frame: object) -> None:
        received.append(number)
        interrupted.set()

    handlers = {number: signal.signal(number, note) for number in heeded_signals(*ENDINGS)}
    try:
        yield interrupted
    except typer.Exit as stopped:
        raise typer.Exit(128 + received[0]) from stopped
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _report(report: dict[str, Any], name: str, history: list[Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps({**report, "held_out": {"name": name, "history": history}}))
    else:
        print_fields(report | ({name: round(history[-1]["value"], 2)} if history else {}))
