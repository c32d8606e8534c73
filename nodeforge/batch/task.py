"""The unit of work, which is one file: what a worker is given and what it hands back."""

from typing import NamedTuple

from nodeforge.options import Options
from nodeforge.reports import FileReport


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


class Settings(NamedTuple):
    """What to do with every file of a run."""

    options: Options
    dry_run: bool = False
    hashes: bool = False  # put the SHA-256 of input and output in the reports


class WorkerSettings(NamedTuple):
    """How a file's worker process is to run, and where."""

    timeout: float | None = None  # seconds for each file
    memory_limit: int | None = None  # resident bytes
    cluster: str | None = None  # the address of a Dask scheduler
    announce: bool = False  # say so if a worker has to compile
    threads: int = 1


class FileResult(NamedTuple):
    """What building one file gave."""

    reports: list[FileReport]  # the file's own, then those of the WADs in it
    finished: bool  # running again would give the same, so a resumed run can skip it


Stamp = list[int]
"""A file's size, modification time and change time. It is empty if there is no such file."""


class Outcome(NamedTuple):
    """A task with its result, and all that the resume state records of them."""

    task: Task
    input_stamp: Stamp  # from before the file was read
    result: FileResult
