"""A folder of generated maps, and the manifest from which it can be made again."""

import hashlib
import itertools
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from nodeforge.containers.disk import read_file, write_file
from nodeforge.containers.wad import Wad, write_wad
from nodeforge.errors import FileError, MapError, UsageError
from nodeforge.formats.source_maps import MAX_BINARY, source_lumps
from nodeforge.generator.maps import new_map
from nodeforge.model.crew import Crew, Progress, crew_of
from nodeforge.options import FAMILIES, MAP_FORMATS, Options
from nodeforge.pipeline.wad import build_wad
from nodeforge.reports import FileReport
from nodeforge.version import VERSION

MANIFEST_NAME = "manifest.json"
MANIFEST_VERSION = 1
MIN_LINES, MAX_LINES = 100, 1_000_000

Manifest = dict[str, Any]
_FIGURES = ("nodes", "segs", "subsectors", "mean_depth", "visible_pairs")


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
        marks = [
            self.format,
            "fractions" * self.fractions,
            {None: "bare", "auto": ""}.get(self.nodes, self.nodes),
        ]
        return (
            "-".join([self.family, str(self.lines), f"s{self.seed}", *filter(None, marks)]) + ".wad"
        )


def generate(
    folder: str | os.PathLike[str],
    *,
    family: str | Sequence[str] = "rooms",
    lines: int | Sequence[int] = 1000,
    count: int = 1,
    seed: int = 0,
    format: str = "doom",
    fractions: bool = False,
    build: bool = True,
    nodes: str | Sequence[str] = "auto",
    reject: str = "full",
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Manifest:
    """Write `count` maps of each family and size, in each node format, and return the manifest.

    Seeds run up from `seed`. Files that the folder's manifest already lists stay in it.
    """
    if count < 1:
        raise UsageError("count must be 1 or more.")
    families, sizes, formats = (
        [v] if isinstance(v, str | int) else list(v) for v in (family, lines, nodes)
    )
    choices: Any = itertools.product(
        families, sizes, range(seed, seed + count), formats if build else [None]
    )
    recipes = [
        Recipe(name, size, number, format, fractions, kind, reject)
        for name, size, number, kind in choices
    ]
    return _make_all(Path(folder), recipes, crew_of(jobs, progress))


def regenerate(
    manifest: str | os.PathLike[str], folder: str | os.PathLike[str], *, jobs: int | None = None
) -> list[str]:
    """Make a manifest's files again. Return a message for each that has other bytes now."""
    old = _read_manifest(Path(manifest))
    made = _make_all(
        Path(folder), [Recipe(**each["recipe"]) for each in old], crew_of(jobs), Path(manifest)
    )
    new = {each["file"]: each for each in made["files"]}
    return [
        f"{each['file']}: "
        + (
            "the map is the same, but its built lumps differ."
            if each["source_sha256"] == fresh["source_sha256"]
            else "the map differs."
        )
        for each in old
        if (fresh := new[Recipe(**each["recipe"]).file_name])["sha256"] != each["sha256"]
    ]


def _read_manifest(path: Path) -> list[dict[str, Any]]:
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


def _make_all(
    folder: Path, recipes: Sequence[Recipe], crew: Crew, spared: Path | None = None
) -> Manifest:
    path = folder / MANIFEST_NAME
    files = {each["file"]: each for each in _read_manifest(path)} if path.exists() else {}
    for recipe in Crew(1, crew.progress).each("files", lambda each: each, recipes):
        files[recipe.file_name] = _make(folder, recipe, Crew(crew.jobs))
    manifest = {
        "nodeforge_manifest": MANIFEST_VERSION,
        "builder": VERSION,
        "files": list(files.values()),
    }
    if not (spared and path.exists() and path.samefile(spared)):
        write_file(path, [json.dumps(manifest, indent=1).encode(), b"\n"])
    return manifest


def _make(folder: Path, recipe: Recipe, crew: Crew) -> dict[str, Any]:
    new = new_map(
        recipe.family, recipe.lines, recipe.seed, recipe.format != "doom", recipe.fractions
    )
    data = bare = b"".join(write_wad(Wad(b"PWAD", source_lumps(new, recipe.format, "MAP01"))))
    figures: dict[str, Any] = {
        "lines": len(new.v1),
        "vertices": len(new.x),
        "sectors": len(new.floor),
    }
    if recipe.nodes:
        report = FileReport(path=recipe.file_name)
        options = Options(nodes=recipe.nodes, reject=recipe.reject)
        data = b"".join(build_wad(bare, options, crew, report) or [bare])
        if not report.ok:
            raise MapError(f"{report.path}: MAP01: {report.maps[0].cause}")
        figures |= {name: getattr(report.maps[0], name) for name in _FIGURES}
    write_file(folder / recipe.file_name, [data])
    digests = {
        "sha256": hashlib.sha256(data).hexdigest(),
        "source_sha256": hashlib.sha256(bare).hexdigest(),
    }
    return {"file": recipe.file_name, "recipe": asdict(recipe), **digests, **figures}
