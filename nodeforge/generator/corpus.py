"""Making a folder of generated maps, afresh or again from its manifest."""

import contextlib
import hashlib
import itertools
import numbers
import os
import threading
from collections.abc import Generator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nodeforge.arguments import one_or_several, require_count, require_type
from nodeforge.batch.run import file_counter
from nodeforge.containers.disk import write_file
from nodeforge.core.processes import WorkerLost, Workers
from nodeforge.core.threads import Progress, Threads, threads_for
from nodeforge.doom.formats.source_maps import source_lumps
from nodeforge.doom.formats.wad import Wad, write_wad
from nodeforge.doom.pipeline.wad import build_wad
from nodeforge.errors import FileError, MapError
from nodeforge.generator.manifest import MANIFEST_NAME, Entry, Manifest, Recipe, read_manifest
from nodeforge.generator.maps import new_map
from nodeforge.generator.shelf import Shelf
from nodeforge.options import Family, MapFormatName, NodesChoice, Options, RejectChoice
from nodeforge.reports import FileReport

# The fields of a build's report that the manifest keeps.
_FIGURES = ("nodes", "segs", "subsectors", "mean_depth", "visible_pairs")

# A worker takes about as long to start as this many lines take to make.
_LINES_PER_PROCESS = 15_000

# Lines in the making at once. More would use more cores on huge maps, and more memory.
_MAX_LINES_AT_ONCE = 4_000_000


def generate(
    folder: str | os.PathLike[str],
    *,
    family: Family | Sequence[Family] = "rooms",
    lines: int | Sequence[int] = 1000,
    count: int = 1,
    seed: int = 0,
    format: MapFormatName = "doom",
    fractions: bool = False,
    build: bool = True,
    nodes: NodesChoice | Sequence[NodesChoice] = "auto",
    reject: RejectChoice = "full",
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Manifest:
    """Write `count` maps of each family and size, in each node format, and return the manifest.

    Seeds run up from `seed`. Files that the folder's manifest already lists stay in it.
    """
    require_type("folder", folder, (str, os.PathLike), "a path")
    require_type("seed", seed, numbers.Integral, "a whole number")
    require_count("count", count, least=1)

    families = one_or_several("family", family, (str,), "a name")
    sizes = one_or_several("lines", lines, (numbers.Integral,), "a whole number")
    seeds = range(seed, seed + count)
    node_formats = one_or_several("nodes", nodes, (str,), "a name")
    if not build:
        node_formats = [None]

    combinations = itertools.product(families, sizes, seeds, node_formats)
    recipes = [
        Recipe(name, size, map_seed, format, fractions, node_format, reject)
        for name, size, map_seed, node_format in combinations
    ]
    names = {recipe: recipe.file_name for recipe in recipes}
    return _fill(Path(folder), names, threads_for(jobs, progress))


def regenerate(
    manifest: str | os.PathLike[str], folder: str | os.PathLike[str], *, jobs: int | None = None
) -> list[str]:
    """Make a manifest's files again. Return a message for each whose bytes differ from its hash."""
    for name, value in (("manifest", manifest), ("folder", folder)):
        require_type(name, value, (str, os.PathLike), "a path")

    old_entries = read_manifest(Path(manifest))
    recipes = [Recipe(**entry["recipe"]) for entry in old_entries]

    # A file keeps the name that it had, if that is one which its recipe could have given it.
    names = {
        recipe: recipe.long_file_name if old["file"] == recipe.long_file_name else recipe.file_name
        for old, recipe in zip(old_entries, recipes, strict=True)
    }

    own_manifest = Path(folder, MANIFEST_NAME)
    if os.path.exists(own_manifest) and own_manifest.samefile(manifest):
        made = _restore(Path(folder), names, old_entries, threads_for(jobs))
    else:
        made = _fill(Path(folder), names, threads_for(jobs))["files"]
    new_entries = {Recipe(**entry["recipe"]).essence: entry for entry in made}

    differences = []
    for old, recipe in zip(old_entries, recipes, strict=True):
        new = new_entries[recipe.essence]
        if new["sha256"] == old["sha256"]:
            continue

        if new["source_sha256"] == old["source_sha256"]:
            differences.append(f"{old['file']}: the map is the same, but its built lumps differ.")
        else:
            differences.append(f"{old['file']}: the map differs.")
    return differences


def _fill(folder: Path, names: Mapping[Recipe, str], threads: Threads) -> Manifest:
    """Write each recipe's file and list it. Return the folder's manifest."""
    shelf = Shelf(folder, names)
    try:
        with contextlib.closing(_make_all(list(names), threads)) as made:
            for recipe, data, entry in made:
                shelf.add(recipe, data, entry)
    finally:
        shelf.save()  # a failure or Ctrl-C keeps the maps that were finished
    return shelf.manifest


def _restore(
    folder: Path, names: Mapping[Recipe, str], listed: Sequence[Entry], threads: Threads
) -> list[Entry]:
    """Make a folder's files again from its own manifest, and return what they would be listed as.

    That manifest is kept for its hashes. So it stays, and only files that match it are written.
    """
    hashes = {entry["file"]: entry["sha256"] for entry in listed}

    entries = []
    with contextlib.closing(_make_all(list(names), threads)) as made:
        for recipe, data, entry in made:
            if hashes.get(names[recipe]) == entry["sha256"]:
                write_file(folder / names[recipe], [data])
            entries.append(entry)
    return entries


def _make_all(
    recipes: Sequence[Recipe], threads: Threads
) -> Generator[tuple[Recipe, bytes, Entry], None, None]:
    """Yield each recipe with its WAD and its entry, as they are made.

    Two thirds of a map's time goes to drawing it, in Python, so threads would only wait for the
    GIL. This process makes one map at a time, and workers make the others.
    """
    making_here = threading.Lock()

    def make(recipe: Recipe, share: Threads) -> tuple[bytes, Entry]:
        share = Threads(share.jobs)  # progress counts only files
        if making_here.acquire(blocking=False):
            try:
                return _make(recipe, share)
            finally:
                making_here.release()

        try:
            return workers.call(_make, recipe, share)
        except WorkerLost:
            raise FileError(
                f"{recipe.file_name}: its worker crashed or was killed. "
                "Run again, with fewer --jobs if memory is short.",
                "worker-crashed",
            ) from None

    sizes = [recipe.lines for recipe in recipes]
    with contextlib.closing(Workers()) as workers:
        results = threads.share("", make, recipes, sizes, most_at_once=most_processes(sizes))
        count = file_counter([1] * len(recipes), threads)
        for index, (data, entry) in results:
            yield recipes[index], data, entry
            count(index)


def most_processes(sizes: Sequence[int]) -> int:
    """Return how many processes are worth using for maps of so many lines, this one included."""
    worth_starting = sum(sizes) // _LINES_PER_PROCESS
    fit_in_memory = _MAX_LINES_AT_ONCE // max(sizes, default=1)
    return max(1, min(worth_starting, fit_in_memory))


def _make(recipe: Recipe, threads: Threads) -> tuple[bytes, Entry]:
    """Return one recipe's WAD, and all that the manifest says of it besides its name."""
    polyobjects = recipe.format != "doom"
    new = new_map(recipe.family, recipe.lines, recipe.seed, polyobjects, recipe.fractions)
    lumps = source_lumps(new, recipe.format, "MAP01")
    bare = b"".join(write_wad(Wad(b"PWAD", lumps)))

    data, figures = _built(bare, recipe, threads)
    return data, {
        "recipe": asdict(recipe),
        "sha256": hashlib.sha256(data).hexdigest(),
        "source_sha256": hashlib.sha256(bare).hexdigest(),
        "lines": len(new.v1),
        "vertices": len(new.x),
        "sectors": len(new.floor),
        **figures,
    }


def _built(bare: bytes, recipe: Recipe, threads: Threads) -> tuple[bytes, dict[str, Any]]:
    """Build a bare map if its recipe asks for that. Return the WAD and the build's figures."""
    if not recipe.nodes:
        return bare, {}

    report = FileReport(path=recipe.file_name)
    options = Options(nodes=recipe.nodes, reject=recipe.reject)
    chunks = build_wad(bare, options, threads, report)
    if not report.ok:
        cause = report.maps[0].messages[-1]
        raise MapError(f"{report.path}: MAP01: {cause.text}", cause.code, **cause.figures)

    figures = {name: getattr(report.maps[0], name) for name in _FIGURES}
    return b"".join(chunks or [bare]), figures
