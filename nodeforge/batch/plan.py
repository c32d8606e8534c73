"""From the paths that the user gave to a list of files, each with its destination."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from nodeforge.containers.disk import TEMPORARY_SUFFIX, temporary_prefix
from nodeforge.errors import UsageError
from nodeforge.reports import FileReport

AnyPath = str | os.PathLike[str]
Inputs = AnyPath | Iterable[AnyPath]

STATE_NAME = ".nodeforge-state.jsonl"


class Task(NamedTuple):
    """Paths are strings here, since an archive has tens of thousands."""

    source: str
    target: str
    size: int
    root: str = ""  # the folder that holds its resume state, if any
    mirrored: bool = False  # found in a folder, so copied if it cannot be built


@dataclass
class Plan:
    tasks: list[Task] = field(default_factory=list)
    passed_over: list[FileReport] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)  # that the mirror needs, empty ones too

    def names(self, path: AnyPath) -> bool:
        """Tell whether this is a file that the user named, or the target of one."""
        named = (each for task in self.tasks if not task.mirrored for each in task[:2])
        return os.path.realpath(path) in map(os.path.realpath, named)

    def remove_temporaries(self) -> None:
        """Remove what a killed run left beside the targets."""
        prefixes: dict[str, set[str]] = {}
        for task in self.tasks:
            target = os.path.realpath(task.target) if os.path.islink(task.target) else task.target
            folder, name = os.path.split(target)
            prefixes.setdefault(folder, set()).add("." if task.mirrored else temporary_prefix(name))
            prefixes.setdefault(task.root, set()).add(temporary_prefix(STATE_NAME))
        for folder, starts in prefixes.items():
            with contextlib.suppress(OSError):
                for name in os.listdir(folder or "."):
                    if name.endswith(TEMPORARY_SUFFIX) and name.startswith(tuple(starts)):
                        os.unlink(os.path.join(folder, name))


def as_paths(inputs: Inputs) -> list[Path]:
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    if not paths:
        raise UsageError("name at least one input.")
    return paths


def names_folder(output: AnyPath) -> bool:
    return os.path.isdir(output) or os.fspath(output).endswith(("/", os.sep))


def plan_tasks(inputs: Inputs, output: AnyPath | None, ignored: Iterable[AnyPath] = ()) -> Plan:
    """With no output, each file is its own target."""
    paths, plan = as_paths(inputs), Plan()
    folder = None if output is None else Path(output)
    into_folder = output is not None and names_folder(output)
    if folder and (len(paths) > 1 or paths[0].is_dir()) and folder.is_file():
        raise UsageError(f"{folder} is a file, but these inputs need a folder as output.")
    names = [os.path.basename(os.path.abspath(path)) for path in paths]
    if folder and len(set(names)) < len(names):
        raise UsageError("two inputs have the same name, so one would overwrite the other.")
    skipped = {os.path.realpath(each) for each in (*ignored, *([folder] if folder else []))}
    for path, name in zip(paths, names, strict=True):
        if path.is_dir():
            target = path if folder is None else folder / name if len(paths) > 1 else folder
            plan.tasks += _walk(str(path), str(target), str(folder or path), skipped, plan)
            continue
        target = (
            path if folder is None else folder / name if into_folder or len(paths) > 1 else folder
        )
        root = str(folder) if folder and len(paths) > 1 else ""
        plan.tasks.append(Task(str(path), str(target), _size(str(path)), root))
    return plan


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def _walk(top: str, target: str, root: str, skipped: set[str], plan: Plan) -> Iterator[Task]:
    real_top, in_place = os.path.realpath(top), os.path.realpath(top) == os.path.realpath(target)

    def unreadable(error: OSError) -> None:
        cause = f"cannot read it: {error.strerror}. Check the permissions."
        plan.passed_over.append(FileReport(path=str(error.filename), status="failed", cause=cause))

    def pass_over(path: str, why: str) -> None:
        plan.passed_over.append(FileReport(path=path, status="skipped", notices=[why]))

    for folder, folders, names in os.walk(top, onerror=unreadable):
        inside = os.path.relpath(folder, top)
        real, mirror = (os.path.normpath(os.path.join(each, inside)) for each in (real_top, target))
        plan.folders.append(mirror)
        folders[:] = sorted(name for name in folders if os.path.join(real, name) not in skipped)
        for name in (*folders, *sorted(names)):
            path = os.path.join(folder, name)
            if (
                name == STATE_NAME
                or name.endswith(TEMPORARY_SUFFIX)
                or os.path.join(real, name) in skipped
            ):
                continue
            link = os.path.islink(path)
            if link and not (
                os.path.isfile(path) and Path(path).resolve().is_relative_to(real_top)
            ):
                pass_over(path, "a link to a folder, or out of the input, is not followed.")
            elif os.path.isfile(path) and not (link and in_place):
                yield Task(path, os.path.join(mirror, name), _size(path), root, mirrored=True)
            elif not link and not os.path.isdir(path):
                pass_over(path, "not an ordinary file.")
