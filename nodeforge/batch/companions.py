"""The other files that a task reads or writes: its .gwa, its RMB file, and what that names."""

import functools
import os
from pathlib import Path, PureWindowsPath

from nodeforge.batch.task import Task
from nodeforge.containers.disk import companion, read_file
from nodeforge.doom.formats.rmb import read_rmb
from nodeforge.errors import NodeforgeError
from nodeforge.options import Options


def gwa_source(task: Task) -> Path:
    """Name the .gwa beside a task's source. There may be no such file."""
    return companion(Path(task.source), ".gwa")


def gwa_target(task: Task) -> Path:
    """Name the .gwa beside a task's target. In a mirror, a new one is spelt as the input's is."""
    target = companion(Path(task.target), ".gwa")
    if task.mirrored and not os.path.exists(target):
        return target.with_name(gwa_source(task).name)
    return target


def uses_rmb(options: Options) -> bool:
    """Tell whether REJECT may be computed, since RMB options affect nothing else."""
    return options.reject in ("auto", "full") and not options.repair


def rmb_path(task: Task, options: Options) -> Path | None:
    """Return the file of RMB options that applies to a task, if there is one."""
    if task.excluded or not uses_rmb(options):
        return None
    if options.rmb:
        return Path(options.rmb)

    source = Path(task.source)
    beside = companion(source, ".rej")
    return beside if os.path.isfile(beside) and beside != source else None


def beside_rmb(rmb: Path, name: str) -> Path:
    """Find a file that an RMB file names. It may give a DOS path, whose last part is used."""
    last_part = PureWindowsPath(name).name

    # DOS ignored case, and its files reach other systems in capitals or in small letters.
    spellings = [rmb.parent / each for each in (last_part, last_part.upper(), last_part.lower())]
    return next(filter(os.path.exists, spellings), spellings[0])


def borrowed_wads(rmb: Path) -> list[Path]:
    """List the files that an RMB file's NOPROCESS options take a REJECT from."""
    try:
        names = _borrowed_names(read_file(rmb))
    except NodeforgeError:
        return []  # the build reports what is wrong with it
    return [beside_rmb(rmb, name) for name in names]


@functools.lru_cache(maxsize=1)  # one --rmb may serve a whole collection
def _borrowed_names(text: bytes) -> list[str]:
    rmb = read_rmb("", text)
    names = set()
    for rules in (rmb.defaults, *rmb.sections.values()):
        names |= {rule.words[0] for rule in rules if rule.name == "NOPROCESS" and rule.words}
    return sorted(names)
