"""Making a folder of generated maps, afresh or again from its manifest."""

import hashlib
import itertools
import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nodeforge.containers.disk import write_file
from nodeforge.core.threads import Progress, Threads, threads_for
from nodeforge.doom.formats.source_maps import source_lumps
from nodeforge.doom.formats.wad import Wad, write_wad
from nodeforge.doom.pipeline.wad import build_wad
from nodeforge.errors import MapError, UsageError
from nodeforge.generator.manifest import (
    MANIFEST_NAME,
    MANIFEST_VERSION,
    Manifest,
    Recipe,
    read_manifest,
)
from nodeforge.generator.maps import new_map
from nodeforge.options import Options
from nodeforge.reports import FileReport
from nodeforge.version import VERSION

_FIGURES = ("nodes", "segs", "subsectors", "mean_depth", "visible_pairs")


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
    return _make_all(Path(folder), recipes, threads_for(jobs, progress))


def regenerate(
    manifest: str | os.PathLike[str], folder: str | os.PathLike[str], *, jobs: int | None = None
) -> list[str]:
    """Make a manifest's files again. Return a message for each that has other bytes now."""
    old = read_manifest(Path(manifest))
    made = _make_all(
        Path(folder), [Recipe(**each["recipe"]) for each in old], threads_for(jobs), Path(manifest)
    )
    new = {each["file"]: each for each in made["files"]}
    differences = []
    for each in old:
        fresh = new[Recipe(**each["recipe"]).file_name]
        if fresh["sha256"] != each["sha256"]:
            same_map = fresh["source_sha256"] == each["source_sha256"]
            what = "is the same, but its built lumps differ" if same_map else "differs"
            differences.append(f"{each['file']}: the map {what}.")
    return differences


def _make_all(
    folder: Path, recipes: Sequence[Recipe], threads: Threads, spared: Path | None = None
) -> Manifest:
    path = folder / MANIFEST_NAME
    files = {each["file"]: each for each in read_manifest(path)} if path.exists() else {}
    for recipe in Threads(1, threads.progress).each("files", lambda each: each, recipes):
        files[recipe.file_name] = _make(folder, recipe, Threads(threads.jobs))
    manifest = {
        "nodeforge_manifest": MANIFEST_VERSION,
        "builder": VERSION,
        "files": list(files.values()),
    }
    if not (spared and path.exists() and path.samefile(spared)):
        write_file(path, [json.dumps(manifest, indent=1).encode(), b"\n"])
    return manifest


def _make(folder: Path, recipe: Recipe, threads: Threads) -> dict[str, Any]:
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
        data = b"".join(build_wad(bare, options, threads, report) or [bare])
        if not report.ok:
            raise MapError(f"{report.path}: MAP01: {report.maps[0].cause}")
        figures |= {name: getattr(report.maps[0], name) for name in _FIGURES}
    write_file(folder / recipe.file_name, [data])
    digests = {
        "sha256": hashlib.sha256(data).hexdigest(),
        "source_sha256": hashlib.sha256(bare).hexdigest(),
    }
    return {"file": recipe.file_name, "recipe": asdict(recipe), **digests, **figures}
