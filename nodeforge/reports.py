"""What `build`, `compile_quake3` and `check` tell their callers."""

from dataclasses import dataclass, field
from typing import Any, Literal

SCHEMA_VERSION = 1
"""The version of every JSON document that nodeforge prints or stores."""

Status = Literal["built", "unchanged", "skipped", "failed"]


@dataclass(kw_only=True)
class MapReport:
    """What became of one map. A map that failed or was skipped stays as it was."""

    name: str
    status: Status = "built"
    cause: str = ""
    retry: bool = False  # a crash or a limit caused the failure, so a later run tries again
    map_format: str = ""
    nodes: str = ""  # this and the next three name the lumps' formats
    gl: str = ""
    blockmap: str = ""
    reject: str = ""
    lines: int = 0
    sectors: int = 0
    segs: int = 0
    subsectors: int = 0
    mean_depth: float = 0.0
    visible_pairs: int | None = None  # if REJECT was computed
    limits_passed: list[str] = field(default_factory=list)  # of vanilla's limits
    warnings: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    seconds: float = 0.0
    before: dict[str, Any] = field(default_factory=dict)  # the figures of the old lumps
    after: dict[str, Any] = field(default_factory=dict)  # and of those that the map has now
    changes: list[str] = field(default_factory=list)  # how it plays differently; warnings too


@dataclass(kw_only=True)
class FileReport:
    """What became of one file, or of one WAD in an archive. `cause` is set if it failed whole."""

    path: str
    output: str = ""
    status: Status = "built"
    cause: str = ""
    retry: bool = False  # a crash or a limit caused the failure, so a later run tries again
    maps: list[MapReport] = field(default_factory=list)
    input_sha256: str = ""  # both hashes are set only for a report file or a resume state
    output_sha256: str = ""
    seconds: float = 0.0
    resumed: bool = False  # an earlier run did the work
    warnings: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return self.status != "failed" and all(each.status != "failed" for each in self.maps)


@dataclass(kw_only=True)
class BuildReport:
    """What became of every file of a run."""

    files: list[FileReport] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return all(each.ok for each in self.files)


@dataclass(kw_only=True)
class Quake3Report:
    """What became of one brush map. `cause` is set if it failed."""

    path: str
    output: str
    cause: str = ""
    leak: list[tuple[float, float, float]] = field(default_factory=list)  # a path from outside
    brushes: int = 0
    surfaces: int = 0
    leaves: int = 0
    clusters: int = 0
    portals: int = 0
    areas: int = 0
    visible_share: float = 1.0  # the mean share of all clusters that one cluster sees
    warnings: list[str] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def ok(self) -> bool:
        return not self.cause


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that `check` noticed in a map.

    A fault will break play in some engine. A warning may do so, or is about something that
    comes from the map itself and not from its builder.
    """

    severity: Literal["fault", "warning"]
    code: str
    message: str
    at: tuple[float, float] | None = None  # in map units


@dataclass(kw_only=True)
class MapCheck:
    """What `check` found in one map."""

    name: str
    map_format: str = ""
    nodes: str = ""
    gl: str = ""
    findings: list[Finding] = field(default_factory=list)
    engines: list[str] = field(default_factory=list)  # those that can load it as it is built
    figures: dict[str, float] = field(default_factory=dict)
    headroom: dict[str, int] = field(default_factory=dict)  # under each vanilla limit; < 0 if past

    @property
    def ok(self) -> bool:
        return all(finding.severity != "fault" for finding in self.findings)


@dataclass(kw_only=True)
class FileCheck:
    """What `check` found in one file, or in one WAD in an archive."""

    path: str
    cause: str = ""  # why the file could not be read
    maps: list[MapCheck] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.cause and all(each.ok for each in self.maps)


@dataclass(kw_only=True)
class CheckReport:
    """What `check` found in all its inputs."""

    files: list[FileCheck] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return all(each.ok for each in self.files)
