"""From the paths that the user gave to a list of files, each with its destination."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from nodeforge.errors import UsageError

AnyPath = str | os.PathLike[str]
Inputs = AnyPath | Iterable[AnyPath]


class Task(NamedTuple):
    source: Path
    target: Path


def as_paths(inputs: Inputs) -> list[Path]:
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    if not paths:
        raise UsageError("name at least one input.")
    return paths


def plan_tasks(inputs: Inputs, output: AnyPath | None, in_place: bool) -> list[Task]:
    if (output is None) != in_place:
        raise UsageError("give either an output or in-place, and not both.")
    paths = as_paths(inputs)
    if output is None:
        return [Task(path, path) for path in paths]
    folder = Path(output)
    if len(paths) == 1 and not folder.is_dir() and not os.fspath(output).endswith(("/", os.sep)):
        return [Task(paths[0], folder)]
    if len({path.name for path in paths}) < len(paths):
        raise UsageError("two inputs have the same name, so one would overwrite the other.")
    return [Task(path, folder / path.name) for path in paths]
