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
MIN_LINES = 100
MAX_LINES = 1_000_000

Manifest = dict[str, Any]
Entry = dict[str, Any]
"""What a manifest says of one file."""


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
        """Refuse what cannot be made."""
        for value, choices in ((self.family, FAMILIES), (self.format, MAP_FORMATS)):
            if value not in choices:
                raise UsageError(f"there is no {value!r}. Choose from {', '.join(choices)}.")

        are_integers = isinstance(self.lines, int) and isinstance(self.seed, int)
        if not are_integers or not MIN_LINES <= self.lines <= MAX_LINES:
            raise UsageError(
                f"lines must be from {MIN_LINES} to {MAX_LINES:,}, and the seed an integer."
            )

        is_binary = self.format != "udmf"
        if is_binary and self.lines > MAX_BINARY:
            raise UsageError(
                f"{self.format} format has 16-bit indices, for {MAX_BINARY:,} lines. Use udmf."
            )
        if is_binary and self.fractions:
            raise UsageError(
                f"{self.format} format has whole-unit vertices. Use udmf for fractions."
            )

        # Making the options checks their values.
        Options(nodes=self.nodes or "auto", reject=self.reject)

    @property
    def file_name(self) -> str:
        """A name such as maze-1000-s0-udmf-fractions-xgl3.wad."""
        parts = [self.family, str(self.lines), f"s{self.seed}", self.format]
        if self.fractions:
            parts.append("fractions")

        if self.nodes is None:
            parts.append("bare")
        elif self.nodes and self.nodes != "auto":
            parts.append(self.nodes)

        return "-".join(parts) + ".wad"


def read_manifest(path: Path) -> list[Entry]:
    """Return a manifest's entries, each with a sound recipe, a file name and both hashes."""
    try:
        manifest = json.loads(read_file(path))
        if manifest["nodeforge_manifest"] > MANIFEST_VERSION:
            raise FileError("it is from a newer nodeforge. Upgrade.")

        entries = list(manifest["files"])
        for entry in entries:
            Recipe(**entry["recipe"])  # which checks itself
            if not (entry["file"] and entry["sha256"] and entry["source_sha256"]):
                raise ValueError
    except FileError as error:
        raise FileError(f"{path}: {error}") from None
    except (ValueError, KeyError, TypeError):
        raise FileError(
            f"{path}: this is not a corpus manifest. Name one, or move it away."
        ) from None
    return entries
