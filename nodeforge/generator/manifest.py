"""The manifest of a corpus: the recipe and the hashes of each file."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nodeforge.containers.disk import read_file
from nodeforge.doom.formats.source_maps import MAX_BINARY
from nodeforge.errors import FileError, UsageError
from nodeforge.options import FAMILIES, MAP_FORMATS, NodesChoice, Options, RejectChoice

MANIFEST_NAME = "manifest.json"
MANIFEST_VERSION = 1
MIN_LINES = 100
MAX_LINES = 1_000_000

Manifest = dict[str, Any]
Entry = dict[str, Any]
"""What a manifest says of one file."""

_ENTRY_TYPES: dict[str, tuple[type, ...]] = {
    "file": (str,),
    "recipe": (dict,),
    "sha256": (str,),
    "source_sha256": (str,),
}
_RECIPE_TYPES: dict[str, tuple[type, ...]] = {
    "family": (str,),
    "lines": (int,),
    "seed": (int,),
    "format": (str,),
    "fractions": (bool, int),  # the library takes 0 and 1, and stores them as they are
    "nodes": (str, type(None)),
    "reject": (str,),
}
_TYPE_NAMES: dict[type, str] = {
    str: "text",
    int: "an integer",
    bool: "true, false",
    list: "a list",
    dict: "an object",
    type(None): "null",
}


@dataclass(frozen=True)
class Recipe:
    """All that decides one file. `nodes` is None for a map that is not built."""

    family: str
    lines: int
    seed: int
    format: str
    fractions: bool
    nodes: NodesChoice | None
    reject: RejectChoice

    def __post_init__(self) -> None:
        """Refuse what cannot be made."""
        for key, choices in (("family", FAMILIES), ("format", MAP_FORMATS)):
            value = getattr(self, key)
            if value not in choices:
                raise UsageError(f"there is no {key} {value!r}. Choose from {', '.join(choices)}.")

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

    @property
    def long_file_name(self) -> str:
        """A name that tells apart recipes which differ only in their REJECT."""
        return self.file_name.removesuffix(".wad") + f"-reject-{self.reject}.wad"

    @property
    def essence(self) -> "Recipe":
        """The recipe without what has no effect: a map that is not built has no REJECT."""
        return self if self.nodes else replace(self, reject="full")


def read_manifest(path: Path) -> list[Entry]:
    """Return a manifest's entries, each with a sound recipe, a file name and both hashes."""
    try:
        return _entries_of(_parse(read_file(path)))
    except (FileError, UsageError) as error:
        raise error.within(path) from None


def _parse(data: bytes) -> Manifest:
    """Return the JSON object in a manifest's bytes."""
    try:
        manifest = json.loads(data)
    except json.JSONDecodeError as error:
        raise FileError(
            f"this is not a corpus manifest: line {error.lineno} is not JSON ({error.msg}). "
            "Correct it, or move it away.",
            "not-a-manifest",
            line=error.lineno,
        ) from None
    except (ValueError, RecursionError):  # not text, or past the limits of Python's parser
        manifest = None

    if not isinstance(manifest, dict) or "nodeforge_manifest" not in manifest:
        raise FileError(
            "this is not a corpus manifest. Name one, or move it away.", "not-a-manifest"
        )
    return manifest


def _entries_of(manifest: Manifest) -> list[Entry]:
    """Check every value that nodeforge reads from a manifest, and return its entries."""
    _require(manifest, "", {"nodeforge_manifest": (int,)})
    if manifest["nodeforge_manifest"] > MANIFEST_VERSION:
        raise FileError("it is from a newer nodeforge. Upgrade.", "newer-version")
    _require(manifest, "", {"files": (list,)})

    entries: list[Entry] = manifest["files"]
    for index, entry in enumerate(entries):
        if not isinstance(entry, dict):
            raise FileError(f"files[{index}] must be an object. Correct it.", "bad-manifest")
        _require(entry, f"files[{index}].", _ENTRY_TYPES)
        _check_recipe(entry["recipe"], f"files[{index}].recipe")
    return entries


def _check_recipe(recipe: dict[str, Any], where: str) -> None:
    _require(recipe, f"{where}.", _RECIPE_TYPES)
    for key in recipe:
        if key not in _RECIPE_TYPES:
            raise FileError(f"{where}.{key} is no part of a recipe. Remove it.", "bad-manifest")

    try:
        Recipe(**recipe)  # which checks itself
    except UsageError as error:
        raise UsageError(f"{where}: {error}") from None


def _require(record: dict[str, Any], prefix: str, types: dict[str, tuple[type, ...]]) -> None:
    """Refuse an object that lacks one of these keys, or has a value of another type for it."""
    for key, allowed in types.items():
        if key not in record:
            raise FileError(f"{prefix}{key} is missing. Add it.", "bad-manifest")

        # isinstance would take true for an integer.
        if type(record[key]) not in allowed:
            wanted = " or ".join(_TYPE_NAMES[each] for each in allowed)
            raise FileError(f"{prefix}{key} must be {wanted}. Correct it.", "bad-manifest")
        if record[key] == "" and type(None) not in allowed:
            raise FileError(f"{prefix}{key} is empty. Fill it in.", "bad-manifest")
