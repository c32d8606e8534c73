"""What a benchmark found. The fields of these classes are the keys of its JSON."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from nodeforge.reports import Verdict

FORMAT_VERSION = 1
"""Adding a key needs no new version; changing or dropping one does."""

Failure = Literal["failed", "crashed", "timeout", "missing", "no-output", "bad-output"]
Outcome = Verdict | Failure


@dataclass(kw_only=True)
class MapResult:
    """What `check` found in one map of a builder's output."""

    name: str
    verdict: Verdict
    nodes: str  # the main tree's format, or ""
    gl: str  # and that of a GL tree beside it
    faults: list[str]  # their codes, each once
    figures: dict[str, float]

    def tree_figure(self, name: str) -> float:
        """Return a figure of the main tree, or else of the GL one, or else 0."""
        return self.figures.get(name, self.figures.get(f"gl_{name}", 0))


@dataclass(kw_only=True)
class Result:
    """How one builder did on one WAD. After a failure it has a cause, and nothing else."""

    builder: str  # its label
    outcome: Outcome
    cause: str = ""
    seconds: float | None = None
    cpu_seconds: float | None = None
    megabytes: float | None = None
    times: list[float] = field(default_factory=list)  # the seconds of each round
    maps: list[MapResult] = field(default_factory=list)

    @property
    def is_measured(self) -> bool:
        return self.seconds is not None


@dataclass(kw_only=True)
class FileResults:
    """One WAD, with a result for each builder in their order."""

    path: str
    lines: int
    results: list[Result]


@dataclass(kw_only=True)
class Builder:
    label: str
    command: str


@dataclass(kw_only=True)
class Benchmark:
    """A whole run. The first builder is nodeforge, which the others are compared with."""

    version: str  # nodeforge's
    machine: dict[str, str | int]
    rounds: int
    timeout: float
    as_is: bool
    builders: list[Builder]
    files: list[FileResults] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)  # causes, by path

    def as_document(self) -> dict[str, Any]:
        return {"nodeforge_bench": FORMAT_VERSION, **dataclasses.asdict(self)}

    def outcomes(self, builder: int) -> Counter[Outcome]:
        """Count the WADs that had each outcome with one builder."""
        return Counter(file.results[builder].outcome for file in self.files)

    def shared_files(self) -> list[FileResults]:
        """Return the WADs that totals may cover, so that failing makes no builder look fast.

        Those are the ones that every builder finished, leaving aside any that finished none.
        """
        finishers = [_finishers(file.results) for file in self.files]
        everyone: set[int] = set().union(*finishers)
        pairs = zip(self.files, finishers, strict=True)
        return [file for file, own in pairs if own and own == everyone]


def _finishers(results: Sequence[Result]) -> set[int]:
    return {index for index, result in enumerate(results) if result.is_measured}
