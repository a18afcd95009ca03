"""Every input's output, settled and checked before any work."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from potdenoise.batch.streams import STREAM
from potdenoise.files.finding import entries, is_folder, is_image
from potdenoise.files.formats import (
    BY_SUFFIX,
    FORMATS,
    WRITTEN_AS,
    ZARR,
    is_zarr,
    split_name,
    suffix_of,
)
from potdenoise.files.unreadable import unreadable_kind

MARK = "_denoised"


@dataclass(frozen=True)
class Task:
    source: Path
    output: Path
    suffix: str | None = None  # chooses the output's format; without it, the source's
    skip: bool = False


@dataclass
class Plan:
    tasks: list[Task] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # the kind of each image in another format
    earlier_outputs: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class Request:
    inputs: Sequence[str]
    output: str | None = None
    format: str | None = None
    recursive: bool = False
    force: bool = False
    skip_existing: bool = False
    mark: str = MARK
    resumable: bool = True  # whether the command has --skip-existing


def make_plan(request: Request) -> Plan:
    """Raises a `ValueError` for a call that could lose a file, or that makes no sense."""
    if request.force and request.skip_existing:
        raise ValueError("--force and --skip-existing contradict each other. Give one.")
    if "" in (*request.inputs, request.output):
        raise ValueError("A file's name is empty.")
    inputs = [Path(name) for name in request.inputs]
    suffix = _format_suffix(request.format)
    single = len(inputs) == 1 and not is_folder(inputs[0])
    if STREAM in inputs and not single:
        raise ValueError("Standard input (-) must be the only input.")
    plan = Plan()
    output = _named_output(request.output or ("-" if inputs == [STREAM] else None), single)
    if output:
        plan.tasks = [Task(inputs[0], output, _output_suffix(output, suffix))]
    elif inputs == [STREAM]:
        raise ValueError("Standard input has no name to put in a folder. Give -o FILE.")
    else:
        folder = Path(request.output) if request.output else None
        plan.tasks = [
            Task(source, _chosen_name(source, relative, folder, suffix, request.mark), suffix)
            for source, relative in _sources(inputs, folder, request.recursive, plan)
        ]
    if not plan.tasks:
        raise ValueError(_nothing_found(request, plan))
    check_clashes(plan.tasks)
    plan.tasks = _settle_existing(plan.tasks, request, named=output is not None)
    return plan


def identity(path: Path) -> object:
    """Equal for two names of one file, whether or not it exists yet."""
    try:
        status = path.stat()
    except OSError:
        name = os.path.realpath(path)
        return name if sys.platform == "linux" else name.casefold()
    return status.st_dev, status.st_ino


def _format_suffix(name: str | None) -> str | None:
    if name is None:
        return None
    by_name = {format.name.lower(): format.suffixes[0] for format in FORMATS}
    bare = name.lower().lstrip(".")
    suffix = f".{bare}" if f".{bare}" in BY_SUFFIX else by_name.get(bare)
    if suffix is None or BY_SUFFIX[suffix].becomes:
        raise ValueError(f"--format {name} is not known. Give one of {_known_suffixes()}.")
    if written := WRITTEN_AS.get(suffix):
        raise ValueError(f"--format {name} cannot be written. Give {written[1:]}.")
    return suffix


def _known_suffixes() -> str:
    return ", ".join(format.suffixes[0][1:] for format in FORMATS if not format.becomes)


def _named_output(name: str | None, single: bool) -> Path | None:
    """The one file that `-o` names, or None if it means a folder."""
    if name is None:
        return None
    path = Path(name)
    a_store = single and path.suffix.lower() in ZARR.suffixes
    if not a_store and path != STREAM and (is_folder(path) or name.endswith(("/", os.sep))):
        return None
    if single and (path == STREAM or path.suffix or path.exists()):
        return path
    if path == STREAM or path.exists() or is_image(path):
        raise ValueError(f"-o {name} is one file, but the input may be several. Give a folder.")
    return None


def _output_suffix(output: Path, requested: str | None) -> str | None:
    if output == STREAM:
        return requested
    if not is_image(output):
        if requested:
            return requested
        raise ValueError(f"{output}: the name must end in one of {_known_suffixes()}.")
    if written := WRITTEN_AS.get(suffix := suffix_of(output)):
        raise ValueError(
            f"{output}: {BY_SUFFIX[suffix].name} is written only as {written[1:].upper()}. "
            f"End the name in {written}."
        )
    if requested and BY_SUFFIX[requested] != BY_SUFFIX[suffix]:
        raise ValueError(f"{output}: the name contradicts --format {requested[1:]}.")
    return suffix


def _sources(
    inputs: list[Path], folder: Path | None, recursive: bool, plan: Plan
) -> Iterator[tuple[Path, Path]]:
    """Each image once, with its path below the folder in which it was found."""
    found: dict[Path, Path] = {}
    for path in inputs:
        if not is_folder(path):
            found.setdefault(path, Path(path.name))
            continue
        results = folder.resolve() if folder and folder.resolve() != path.resolve() else None
        inside = results is not None and results.is_relative_to(path.resolve())
        for entry in entries(path, recursive):
            if inside and results in (path.resolve() / entry.relative_to(path)).parents:
                continue
            if is_image(entry) or entry.is_dir():
                found.setdefault(entry, entry.relative_to(path))
            elif kind := unreadable_kind(entry):
                plan.unreadable.append(kind)
    stems = {(source.parent, split_name(source)[0]) for source in found}
    named, seen = set(inputs), set()
    for source, relative in found.items():
        stem = split_name(source)[0]
        # A shell's *.png names earlier outputs too; their originals beside them give them away.
        has_original = (source.parent, stem.removesuffix(MARK)) in stems
        signs = (has_original, source not in named)
        if stem.endswith(MARK) and (all(signs) if folder else any(signs)):
            plan.earlier_outputs.append(source)
        elif (spelled_out := os.path.abspath(source)) not in seen:  # noqa: PTH100
            seen.add(spelled_out)
            yield source, relative


def _chosen_name(
    source: Path, relative: Path, folder: Path | None, suffix: str | None, mark: str
) -> Path:
    if source.name in ("", ".."):
        source = source.resolve()
        relative = Path(source.name)
    stem, ending = split_name(source)
    own = BY_SUFFIX.get(suffix_of(source))
    if own and own.becomes and (not suffix or own.becomes.endswith(suffix)):
        ending = own.becomes
    elif suffix and BY_SUFFIX[suffix] != own:
        ending = suffix
    elif suffix:
        ending = ending[: -len(suffix_of(source))] + suffix
    else:
        ending = WRITTEN_AS.get(ending.lower(), ending)
    if folder:
        return folder / relative.with_name(stem + ending)
    return source.with_name(stem + mark + ending)


def _nothing_found(request: Request, plan: Plan) -> str:
    message = f"{', '.join(request.inputs)}: no images to denoise"
    if plan.unreadable:
        return f"{message}; {len(plan.unreadable)} are in formats that cannot be read."
    if plan.earlier_outputs:
        return f"{message}, only earlier outputs. Name them to denoise them again."
    return f"{message}." if request.recursive else f"{message}. -r looks in subfolders."


def check_clashes(tasks: list[Task]) -> None:
    identify = cache(identity)
    named = [task.source for task in tasks if task.source != STREAM]
    sources = set(map(identify, named))
    holders = {identify(folder) for source in named for folder in _folders_around(source)}
    owners: dict[object, Task] = {}
    for task in tasks:
        if task.output == STREAM:
            continue
        key = identify(task.output)
        inside = any(identify(folder) in sources for folder in _folders_around(task.output))
        if key in sources or key in holders or inside:
            raise ValueError(f"{task.output}: would overwrite an input. Give another -o.")
        if (other := owners.setdefault(key, task)) is not task:
            raise ValueError(
                f"{other.source} and {task.source} would both become {task.output}. "
                f"Rename one, or name only one kind, as in *{other.source.suffix}."
            )


def _folders_around(path: Path) -> set[Path]:
    """Every folder that holds `path` or, if it is a link, what it leads to."""
    place = Path(os.path.realpath(path))
    link = place if path.name == ".." else Path(os.path.realpath(path.parent), path.name)
    return {*place.parents, *link.parents}


def _settle_existing(tasks: list[Task], request: Request, named: bool) -> list[Task]:
    existing = [t.output for t in tasks if t.output != STREAM and os.path.lexists(t.output)]
    if request.skip_existing:
        done = set(existing)
        return [replace(task, skip=task.output in done) for task in tasks]
    if existing and not (named or request.force):
        more = f", and so do {len(existing) - 1} more outputs" if len(existing) > 1 else ""
        way_out = "--skip-existing" if request.resumable else "another -o"
        raise ValueError(f"{existing[0]}: already exists{more}. Give --force or {way_out}.")
    for task in tasks:
        if task.output != STREAM and task.output.exists() and not task.output.is_file():
            _check_folder(task, request.force)
    return tasks


def _check_folder(task: Task, force: bool) -> None:
    """Replacing a folder deletes all that it holds."""
    path = task.output
    writes_store = task.suffix in ZARR.suffixes if task.suffix else is_zarr(task.source)
    if writes_store and path.is_dir() and not any(path.iterdir()):
        return
    if not (writes_store and is_zarr(path)):
        raise ValueError(f"{path}: exists and is no image file, so it is not replaced.")
    if not ZARR.codec.holds_one_image(path):
        raise ValueError(
            f"{path}: holds other things than one image, so it is not replaced. Give another -o."
        )
    if not force:
        raise ValueError(f"{path}: already exists. Give --force or --skip-existing.")
