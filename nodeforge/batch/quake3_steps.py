"""Compiling a Quake 3 map as q3map2 does: in steps, each of which starts from files on the disk."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from nodeforge.containers.disk import read_file, settle, write_files
from nodeforge.core.arrays import Buffer, Floats
from nodeforge.core.threads import Threads
from nodeforge.core.wording import counted
from nodeforge.errors import FileError, MapError, NodeforgeError
from nodeforge.quake3.checks.playable import check_surfaces
from nodeforge.quake3.checks.structure import unsafe
from nodeforge.quake3.formats import ibsp
from nodeforge.quake3.formats.brush_map import read_brush_map
from nodeforge.quake3.formats.game import Game
from nodeforge.quake3.formats.includes import with_includes
from nodeforge.quake3.formats.side_files import read_prt, read_srf, write_lin
from nodeforge.quake3.light.materials import read_materials
from nodeforge.quake3.light.settings import GameLight, LightOptions
from nodeforge.quake3.model.games import GameFormat
from nodeforge.quake3.model.source import Entity
from nodeforge.quake3.pipeline.entities import WORLDSPAWN, ignores_leaks, number_of
from nodeforge.quake3.pipeline.lights import light_map
from nodeforge.quake3.pipeline.lumps import with_visibility
from nodeforge.quake3.pipeline.materials import look_up_shaders
from nodeforge.quake3.pipeline.read_back import fitted_lighting, stored_clusters
from nodeforge.quake3.pipeline.stages import compile_map
from nodeforge.quake3.pipeline.unheeded import unheeded_directives
from nodeforge.reports import Message


class Job(NamedTuple):
    """What every step needs."""

    stem: str  # the map's path, without a suffix
    game: GameFormat
    folders: list[Path]  # of the game, the winner first
    threads: Threads
    warnings: list[Message]  # the steps add to these, even if they fail

    def file(self, suffix: str) -> Path:
        return Path(self.stem + suffix)


class Outcome(NamedTuple):
    summary: str
    leak: Floats | None = None  # the trail of a leak that should stop the later steps
    ok: bool = True


def run_bsp(job: Job, source: Path, sample_size: int, stop_at_leak: bool, flares: bool) -> Outcome:
    """Compile a map to a .bsp, a .srf, and a .prt or else a .lin."""
    with _about(source):
        compiled = compile_map(
            read_file(source),
            job.folders,
            job.warnings,
            job.threads,
            vis="none",
            allow_leak=not stop_at_leak,
            game_format=job.game,
            sample_size=sample_size,
            flares=flares,
        )
    bsp = compiled.bsp
    layout = compiled.layout

    files: dict[str, Sequence[Buffer]] = {}
    if bsp:
        files = {".bsp": ibsp.write_ibsp(bsp, job.game.version), **compiled.side_files}

    # With no .prt, -vis refuses a map that leaks.
    stopping_leak = None
    if layout.leak and layout.leak_message:
        job.warnings.append(layout.leak_message)
        files[".lin"] = write_lin(layout.leak.trail)
        if not bsp or not ignores_leaks(ibsp.read_entities(bsp)):
            stopping_leak = layout.leak.trail
            files.pop(".prt", None)

    with _about(job.file(".bsp")):
        _settle(job)
        write_files({job.file(each): chunks for each, chunks in files.items()})
    for stale in {".prt", ".lin"} - set(files):
        _remove(job.file(stale))

    remedy = f"Follow {job.file('.lin')} in your editor, and close the gap."
    if not bsp:
        return Outcome(f"{source}: it leaks. {remedy}", stopping_leak, ok=False)

    figures = [counted(len(bsp.surfaces), "surface"), counted(layout.clusters.total, "cluster")]
    summary = f"{job.file('.bsp')}: {', '.join(figures)}"
    return Outcome(f"{summary}, and a leak. {remedy}" if layout.leak else summary, stopping_leak)


def run_vis(job: Job, full: bool, keep_prt: bool) -> Outcome:
    """Give the .bsp its visibility, from the portals in the .prt."""
    data, bsp = _read_bsp(job)

    prt = job.file(".prt")
    with _about(prt):
        if not prt.exists():
            raise FileError(
                "there is no such file. Close any leak, and run -bsp again. To keep the file "
                "after -vis, add -saveprt.",
                "no-prt",
            )
        planes, clusters = stored_clusters(bsp, read_prt(read_file(prt)))

    with _about(job.file(".bsp")):
        bsp = with_visibility(bsp, planes, clusters, full, job.threads)
    _write_back(job, data, bsp)

    if not keep_prt:
        _remove(prt)
    portals = counted(len(clusters.portals.plane), "portal")
    return Outcome(f"{job.file('.bsp')}: {portals}, {ibsp.visible_share(bsp):.0%} visible")


def run_light(
    job: Job, source: Path, options: LightOptions, scales: GameLight, has_grid: bool
) -> Outcome:
    """Light the .bsp. The lights are those of the map at `source`, if there is one."""
    data, bsp = _read_bsp(job)
    with _about(job.file(".bsp")):
        for found in check_surfaces(bsp, job.game._replace(has_foliage=False)):
            raise MapError(f"{found.message}. Compile it again.", "damaged-bsp")

    with _about(job.file(".srf")):
        lighting = fitted_lighting(bsp, read_srf(read_file(job.file(".srf"))))

    with _about(source), Game(job.folders) as game:
        job.warnings.extend(game.warnings)
        entities = _entities_with_lights(bsp, source, game, job.warnings)
        names = [name.decode("latin-1") for name in dict.fromkeys(lighting.shader.tolist())]
        shaders = look_up_shaders(names, game, job.warnings, job.game.parms)
        materials = read_materials(shaders, game, options.bounces > 0, job.warnings, scales)
    job.warnings.extend(unheeded_directives(shaders, is_lit=True))

    # A shader that has been deprecated since -bsp ran goes by another name.
    materials |= {name: materials[now] for name, now in zip(names, shaders.names, strict=False)}

    with _about(job.file(".bsp")):
        bsp = light_map(
            bsp, lighting, materials, options, job.warnings, job.threads, entities, scales
        ).bsp
    if not has_grid:
        bsp = bsp._replace(light_grid=ibsp.lump("light_grid", 0))

    _write_back(job, data, bsp)
    return Outcome(f"{job.file('.bsp')}: {counted(len(bsp.lightmaps), 'lightmap')}")


def _entities_with_lights(
    bsp: ibsp.Ibsp, source: Path, game: Game, warnings: list[Message]
) -> list[Entity]:
    """Return the map's entities, so that a mapper may move a light and run -light alone."""
    if source.exists():
        return read_brush_map(with_includes(read_file(source), game, warnings)).entities

    stored = ibsp.read_entities(bsp)
    if not number_of(stored[WORLDSPAWN], ["_keeplights"], default=0):
        raise FileError(
            "there is no such file, and the .bsp has not kept its lights. Put the map beside it.",
            "no-map",
        )
    return stored


def _read_bsp(job: Job) -> tuple[bytes, ibsp.Ibsp]:
    """Return the bytes of the .bsp, and its lumps, whose indices are safe to follow."""
    with _about(job.file(".bsp")):
        _settle(job)
        data = read_file(job.file(".bsp"))
        version = ibsp.read_version(data)
        if version != job.game.version:
            raise FileError(
                f"it is IBSP {version}, and {job.game.title} has {job.game.version}. Give every "
                "step the same -game.",
                "ibsp-version",
                version=version,
            )

        bsp = ibsp.read_ibsp(data)
        for found in unsafe(bsp):
            raise MapError(f"{found.message}. Compile it again.", "damaged-bsp")
        if not ibsp.read_entities(bsp):
            raise MapError("it has no worldspawn. Compile it again.", "damaged-bsp")
    return data, bsp


def _write_back(job: Job, as_read: bytes, bsp: ibsp.Ibsp) -> None:
    """Replace the .bsp, unless another compile has done so meanwhile."""
    path = job.file(".bsp")
    chunks = ibsp.write_ibsp(bsp, job.game.version, ibsp.read_advertisements(as_read))
    with _about(path):
        write_files({path: chunks}, {path: as_read})


def _settle(job: Job) -> None:
    """Clear up after a run that was killed while it replaced the files."""
    settle([job.file(suffix) for suffix in (".bsp", ".prt", ".srf", ".lin")])


def _remove(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(
            f"{path}: cannot remove it ({error.strerror}). Remove it yourself.", "cannot-remove"
        ) from None


@contextlib.contextmanager
def _about(path: Path) -> Iterator[None]:
    """Put a file's name before any error's text."""
    try:
        yield
    except NodeforgeError as error:
        raise error.within(path) from None
