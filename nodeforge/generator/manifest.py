"""The manifest of a corpus: the recipe and the hashes of each file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nodeforge.containers.disk import read_file
from nodeforge.doom.formats.source_maps import MAX_BINARY
from nodeforge.errors import FileError, UsageError
from nodeforge.options import FAMILIES, MAP_FORMATS, Options

MANIFEST_NAME = "manifest.json"
MANIFEST_VERSION = 1
MIN_LINES, MAX_LINES = 100, 1_000_000

Manifest = dict[str, Any]


@dataclass(frozen=True)
class Recipe:
    """All that decides one file. `nodes` is None for a map that is not built."""

    family: str
    lines: int
    seed: int
    format: str
    fractions: bool
    nodes: str | None
    reject: str

    def __post_init__(self) -> None:
        for value, choices in ((self.family, FAMILIES), (self.format, MAP_FORMATS)):
            if value not in choices:
                raise UsageError(f"there is no {value!r}. Choose from {', '.join(choices)}.")
        if not (
            isinstance(self.lines, int)
            and isinstance(self.seed, int)
            and MIN_LINES <= self.lines <= MAX_LINES
        ):
            raise UsageError(
                f"lines must be from {MIN_LINES} to {MAX_LINES:,}, and the seed an integer."
            )
        if self.format != "udmf" and self.lines > MAX_BINARY:
            raise UsageError(
                f"{self.format} format has 16-bit indices, for {MAX_BINARY:,} lines. Use udmf."
            )
        if self.format != "udmf" and self.fractions:
            raise UsageError(
                f"{self.format} format has whole-unit vertices. Use udmf for fractions."
            )
        Options(nodes=self.nodes or "auto", reject=self.reject)

    @property
    def file_name(self) -> str:
        nodes = {None: "bare", "auto": ""}.get(self.nodes, self.nodes)
        marks = filter(None, (self.format, "fractions" * self.fractions, nodes))
        return "-".join([self.family, str(self.lines), f"s{self.seed}", *marks]) + ".wad"


def read_manifest(path: Path) -> list[dict[str, Any]]:
    try:
        manifest = json.loads(read_file(path))
        if manifest["nodeforge_manifest"] > MANIFEST_VERSION:
            raise FileError("it is from a newer nodeforge. Upgrade.")
        files = list(manifest["files"])
        if not all(
            Recipe(**each["recipe"]) and each["file"] and each["sha256"] and each["source_sha256"]
            for each in files
        ):
            raise ValueError
    except FileError as error:
        raise FileError(f"{path}: {error}") from None
    except (ValueError, KeyError, TypeError):
        raise FileError(
            f"{path}: this is not a corpus manifest. Name one, or move it away."
        ) from None
    return files
