"""From the paths that the user gave to a list of files, each with its destination."""

import fnmatch
import functools
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from nodeforge.arguments import one_or_several
from nodeforge.batch.messages import failed_file, message
from nodeforge.batch.task import Task
from nodeforge.containers.disk import (
    SWAP_SUFFIX,
    TEMPORARY_SUFFIX,
    remove_leftovers,
    settle,
    temporary_prefix,
)
from nodeforge.containers.locks import LOCK_NAME
from nodeforge.errors import UsageError
from nodeforge.reports import FileReport, Message, add_messages

AnyPath = str | os.PathLike[str]
Inputs = AnyPath | Iterable[AnyPath]

STATE_NAME = ".nodeforge-state.jsonl"

_OUR_ENDINGS = (STATE_NAME, LOCK_NAME, TEMPORARY_SUFFIX, SWAP_SUFFIX)  # never mirrored


@dataclass
class Plan:
    """All that a run is to do, worked out before any file is read."""

    tasks: list[Task] = field(default_factory=list)
    left_out: list[FileReport] = field(default_factory=list)  # links, pipes, unreadable folders
    folders: list[str] = field(default_factory=list)  # that the mirror needs, empty ones too
    source_folders: list[str] = field(default_factory=list)  # what each of those mirrors

    def state_folders(self) -> set[str]:
        """Return the folders at whose top the run keeps a resume state."""
        return {task.state_folder for task in self.tasks if task.state_folder}

    def remove_temporaries(self) -> None:
        """Remove the temporary files that a killed run left beside the targets."""
        self._settle_pairs()

        for folder, prefixes in self._temporary_prefixes().items():
            remove_leftovers(Path(folder), prefixes)

    def _settle_pairs(self) -> None:
        """Finish or undo each replacement of several files together that was cut short."""
        may_hold_pairs = functools.cache(_may_hold_pairs)
        for task in self.tasks:
            folder = os.path.dirname(task.target)
            if task.side_files or not task.mirrored or may_hold_pairs(folder):
                settle_outputs(task)

    def _temporary_prefixes(self) -> dict[str, set[str]]:
        """Return, for each folder, how the names of this run's temporary files start."""
        prefixes: dict[str, set[str]] = {}
        for task in self.tasks:
            # Writing follows a link, so the temporary file is beside what the link points to.
            target = os.path.realpath(task.target) if os.path.islink(task.target) else task.target
            folder, name = os.path.split(target)

            # A mirror is all ours. Elsewhere, another run may be writing other files.
            prefix = "." if task.mirrored else temporary_prefix(name)
            prefixes.setdefault(folder, set()).add(prefix)

            gwa_names = _gwa_names(Path(task.target)) if task.with_gwa else []
            for other in [*gwa_names, *map(Path, task.side_files)]:
                folder, name = os.path.split(os.path.realpath(other))
                prefixes.setdefault(folder, set()).add(temporary_prefix(name))

        for folder in self.state_folders():
            prefixes.setdefault(folder, set()).add(temporary_prefix(STATE_NAME))
        return prefixes


def settle_outputs(task: Task) -> None:
    """Finish or undo the replacement of a task's outputs, if that was cut short."""
    target = Path(task.target)
    others = [Path(path) for path in task.side_files] or _gwa_names(target)
    settle([target, *others])


def _gwa_names(wad: Path) -> list[Path]:
    return [wad.parent / (wad.stem + suffix) for suffix in (".gwa", ".GWA")]


def _may_hold_pairs(folder: str) -> bool:
    try:
        names = os.listdir(folder or ".")
    except OSError:
        return False
    return any(name.lower().endswith((SWAP_SUFFIX, ".gwa")) for name in names)


def as_paths(inputs: Inputs) -> list[Path]:
    """Return one input, or several, as a list of paths."""
    names = one_or_several("inputs", inputs, (str, os.PathLike), "a path")
    if not names:
        raise UsageError("name at least one input.")

    # Path would take it for the current folder.
    if "" in names:
        raise UsageError("an input's name is empty. Name a file or a folder.")
    return [Path(name) for name in names]


def as_globs(exclude: str | Iterable[str]) -> list[str]:
    """Return one glob to exclude, or several, as a list."""
    return one_or_several("exclude", exclude, (str,), "a glob")


def names_page(report: AnyPath) -> bool:
    """Tell whether a report's name asks for a web page."""
    return Path(report).suffix.lower() in (".html", ".htm")


def names_folder(output: AnyPath) -> bool:
    """Tell whether an output is a folder already, or ends in a slash to ask for one."""
    return os.path.isdir(output) or os.fspath(output).endswith(("/", os.sep))


def is_excluded(path: AnyPath, globs: Iterable[str]) -> bool:
    """Tell whether a glob matches any run of whole names in a path, whatever their case.

    So `*.pk3` matches a file's name, `old` a folder at any depth, and `doom2/a*` both in turn.
    """
    names = PurePath(path).as_posix().lower()
    for glob in globs:
        pattern = PurePath(glob).as_posix().lower().strip("/")
        if fnmatch.fnmatchcase(f"/{names}/", f"*/{pattern}/*"):
            return True
    return False


def plan_tasks(
    inputs: Inputs,
    output: AnyPath | None,
    ignored: Iterable[AnyPath] = (),
    exclude: str | Iterable[str] = (),
) -> Plan:
    """List the files in the inputs, each with its target. With no output, that is itself.

    A file that a glob of `exclude` matches still has a task, which is marked as excluded.
    """
    globs = as_globs(exclude)
    paths = as_paths(inputs)
    several = len(paths) > 1
    ignored_paths = {os.path.realpath(each) for each in ignored}

    if output is None:
        targets = paths
    else:
        targets = _targets_of(paths, output)
        ignored_paths.add(os.path.realpath(output))  # it may lie inside an input

    plan = Plan()
    for path, target in zip(paths, targets, strict=True):
        # The resume state goes at the top of the output, or of a folder that is built in place.
        top = str(path if output is None else Path(output))
        if os.path.isdir(path):
            _add_folder(plan, str(path), str(target), top, ignored_paths, globs)
        else:
            state_folder = top if several and output is not None else ""
            task = Task(str(path), str(target), _size(str(path)), state_folder)
            plan.tasks.append(task._replace(excluded=is_excluded(path.name, globs)))
    return plan


def _targets_of(paths: list[Path], output: AnyPath) -> list[Path]:
    """Return where each input goes: to the output itself, or into it under its own name."""
    output_path = Path(output)
    several = len(paths) > 1
    if (several or os.path.isdir(paths[0])) and os.path.isfile(output):
        raise UsageError(f"{output_path} is a file, but these inputs need a folder as output.")

    names = [os.path.basename(os.path.abspath(path)) for path in paths]
    if len(set(names)) < len(names):
        raise UsageError("two inputs have the same name, so one would overwrite the other.")

    one_file_into_folder = names_folder(output) and not os.path.isdir(paths[0])
    if several or one_file_into_folder:
        return [output_path / name for name in names]
    return [output_path]


def _size(path: str) -> int:
    """Return a file's size, or 0 if it is missing. Reading it will report that."""
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def _add_folder(
    plan: Plan, top: str, target: str, state_folder: str, ignored: set[str], globs: list[str]
) -> None:
    """Add a task for each file under `top`, so that `target` becomes its mirror."""
    real_top = os.path.realpath(top)
    in_place = real_top == os.path.realpath(target)

    def report_unreadable(error: OSError) -> None:
        cause = message("cannot-list", reason=error.strerror)
        plan.left_out.append(failed_file(str(error.filename), cause))

    def skip(path: str, reason: Message) -> None:
        report = FileReport(path=path, status="skipped")
        add_messages(report, reason)
        plan.left_out.append(report)

    for folder, subfolders, file_names in os.walk(top, onerror=report_unreadable):
        relative = os.path.relpath(folder, top)
        real_folder = os.path.normpath(os.path.join(real_top, relative))
        mirror = os.path.normpath(os.path.join(target, relative))
        plan.folders.append(mirror)
        plan.source_folders.append(folder)

        # os.walk enters only the folders that are left in this list.
        subfolders[:] = sorted(
            name for name in subfolders if os.path.join(real_folder, name) not in ignored
        )

        # Links to folders are listed among the subfolders, and need a notice.
        for name in (*subfolders, *sorted(file_names)):
            is_ours = name.endswith(_OUR_ENDINGS)
            if is_ours or os.path.join(real_folder, name) in ignored:
                continue

            path = os.path.join(folder, name)
            try:
                mode = os.lstat(path).st_mode
            except OSError as error:  # a folder may let its names be read, and nothing more
                if name in file_names:
                    report_unreadable(error)
                continue

            if stat.S_ISLNK(mode):
                if not _is_file_inside(path, real_top):
                    skip(path, message("link-skipped"))
                    continue
                if in_place:
                    continue  # the file that it points to has a task of its own

            if os.path.isfile(path):
                copy = os.path.join(mirror, name)
                task = Task(path, copy, _size(path), state_folder, mirrored=True)
                excluded = is_excluded(os.path.join(relative, name), globs)
                plan.tasks.append(task._replace(excluded=excluded))
            elif not os.path.isdir(path):
                skip(path, message("special-file-skipped"))


def _is_file_inside(link: str, real_top: str) -> bool:
    return os.path.isfile(link) and Path(link).resolve().is_relative_to(real_top)
