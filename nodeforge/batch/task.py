"""The unit of work, which is one file: what a worker is given and what it hands back."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from nodeforge.core.threads import Threads
from nodeforge.options import Options
from nodeforge.reports import FileCheck, FileReport, Message

if TYPE_CHECKING:
    from nodeforge.doom.formats.demos import Demos
    from nodeforge.doom.pipeline.context import Editor


class Task(NamedTuple):
    """One input file and its destination.

    The paths are strings, not Paths, because a collection can have tens of thousands.
    """

    source: str
    target: str
    size: int  # of the source, in bytes
    state_folder: str = ""  # the folder that holds its resume state, if any
    mirrored: bool = False  # found in a folder, so copied if it cannot be built
    excluded: bool = False  # matched by --exclude, so copied without being examined
    with_gwa: bool = False  # a WAD whose .gwa is written along with it
    side_files: tuple[str, ...] = ()  # a Quake 3 map's other outputs, in the order of writing
    against: str = ""  # the old file that `check` compares it with
    demos: "Demos | None" = None  # those that lie loose in the source's folder


class Settings(NamedTuple):
    """What to do with every file of a run."""

    options: Options
    dry_run: bool = False
    hashes: bool = False  # put the SHA-256 of input and output in the reports
    editor: "Editor | None" = None
    outlines: bool = False  # draw the maps that the report's page will mark places on
    old_figures: bool = True  # measure the lumps that each map came with


class Request(NamedTuple):
    """What a run was asked to do, for the head of its report's page."""

    inputs: Sequence[Path] = ()
    output: str | os.PathLike[str] | None = None
    options: Mapping[str, Any] = {}  # by the names of the arguments; None if not given


class WorkerSettings(NamedTuple):
    """How a file's worker process is to run, and where."""

    timeout: float | None = None  # seconds for each file
    memory_limit: int | None = None  # resident bytes
    cluster: str | None = None  # the address of a Dask scheduler
    announce: bool = False  # say so if a worker has to compile


class FileResult(NamedTuple):
    """What building one file gave."""

    reports: list[FileReport]  # the file's own, then those of the WADs in it
    finished: bool  # running again would give the same, so a resumed run can skip it
    uses: dict[str, str] | None = None  # the stamps of the game's files that it took, by name


Result = TypeVar("Result", FileResult, list[FileCheck])
"""What building or checking one file gave."""


@dataclass(frozen=True)
class Work(Generic[Result]):
    """What to do with each file of a run. The functions are pickled, and so is their result."""

    name: str  # work of one name shares its warm-up
    run: Callable[[Task, Threads], Result]  # in the worker; it returns failures, not raises them
    give_up: Callable[[Task, Message], Result]  # outside the worker, with the cause of its end
    warm_up: Callable[[], None]  # loads the kernels, which must not count against a timeout
    timeout_remedy: str


class Builder(NamedTuple):
    """One game's part in a run that writes files. All the rest of the run is common to both."""

    command: str  # names the run in its report
    work: Work[FileResult]

    # For the resume state. A task is done again if its digest changes, or what it used does.
    settings_digest: Callable[[Task], str]
    still_has: Callable[[Task, dict[str, str]], bool] | None = None

    dry_run: bool = False
