"""Checking one file: the work that a worker process is given."""

import functools
import os
import struct
from pathlib import Path
from typing import NamedTuple

from nodeforge.batch.against import CheckedWad, add_changes
from nodeforge.batch.archive import Walk
from nodeforge.batch.kinds import read_input
from nodeforge.batch.messages import message
from nodeforge.batch.task import Task
from nodeforge.containers.disk import companion, read_companion
from nodeforge.core.arrays import Buffer
from nodeforge.core.threads import Threads
from nodeforge.doom.formats.maps import MapLumps, find_maps
from nodeforge.doom.formats.wad import overrun_warnings, read_wad
from nodeforge.doom.inspection import WadFacts, check_map
from nodeforge.doom.model.lump import new_lump
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.wad import maps_in, named_by
from nodeforge.errors import FileError, message_of
from nodeforge.options import selects
from nodeforge.reports import FileCheck, Message


class CheckSettings(NamedTuple):
    """Which maps of every file to check, and how closely."""

    maps: str | None
    rays: int
    viewpoints: int
    format: str | None = None  # the game that a .bsp is for
    outlines: bool = False  # draw the maps that the report's page will mark places on


def check_file(settings: CheckSettings, task: Task, threads: Threads) -> list[FileCheck]:
    """Return a result for each WAD or .bsp in one file, then one for each part that failed."""
    source = Path(task.source)
    judge = functools.partial(check_map, rays=settings.rays, viewpoints=settings.viewpoints)
    files = []
    gone: list[FileCheck] = []  # the WADs that only the old file has
    checked: list[CheckedWad] = []
    gwa_failures = []  # path and cause

    def visit_wad(path: str, data: Buffer, context: Context) -> None:
        # A damaged .gwa fails by its own name, and the WAD is judged without it.
        gwa = context.gwa
        if gwa and (damage := _damage_of(gwa)):
            gwa_failures.append((_gwa_path(path), damage))
            gwa = None

        found = named_by(context, maps_in(data, gwa))
        chosen = [each for each in found if selects(settings.maps, each.name)]
        directory = read_wad(data)
        wad = WadFacts.of(directory)
        results = context.threads.each("maps", functools.partial(judge, wad=wad), chosen)
        file = FileCheck(path=path, maps=list(results), messages=overrun_warnings(directory))
        files.append(file)
        if task.against or settings.outlines:
            checked.append((file, chosen))

    def visit_bsp(path: str, data: Buffer) -> None:
        from nodeforge.quake3.checks.bsp import check_bsp  # Doom maps should not wait for it

        name = Path(path).stem
        is_chosen = selects(settings.maps, name)
        results = [check_bsp(name, data, settings.rays, settings.format)] if is_chosen else []
        if task.against and results:
            results[0].uncompared = [message("quake3-uncompared")]
        files.append(FileCheck(path=path, maps=results))

    walk = Walk(visit_wad, visit_bsp=visit_bsp, threads=threads)
    is_gone = task.mirrored and task.against and not os.path.lexists(source)
    try:
        # A file that the user named is always read. One found in a folder may hold no maps.
        if not is_gone and (not task.mirrored or walk.wants_file(source)):
            data = read_input(source)

            context = Context()
            try:
                context.gwa = read_companion(source, ".gwa")
            except FileError as error:
                gwa_failures.append((_gwa_path(task.source), message_of(error)))

            walk.file(task.source, data, context)

        if task.against:
            gone, unread = add_changes(task, checked, walk.failures, settings.maps, threads)
            walk.failures += unread

        if settings.outlines:
            from nodeforge.batch.outline import add_outlines  # brings in Pillow

            for file, sources in checked:
                add_outlines(file.maps, sources)
    except Exception as error:
        walk.failures.append((task.source, message_of(error)))

    # An archive's WADs are visited in any order.
    gwa_failures.sort(key=lambda failure: (failure[0], failure[1].text))
    failures = walk.failures + gwa_failures
    if walk.notices:
        files.append(FileCheck(path=task.source, messages=walk.notices))
    return walk.in_order(files) + gone + [_unread(path, cause) for path, cause in failures]


def give_up(task: Task, cause: Message) -> list[FileCheck]:
    """Report a file whose worker crashed or passed a limit."""
    return [_unread(task.source, cause)]


def _unread(path: str, cause: Message) -> FileCheck:
    return FileCheck(path=path, cause=cause.text, messages=[cause])


def _damage_of(wad: Buffer) -> Message | None:
    """Return why a WAD's directory cannot be read, or None if it can."""
    try:
        read_wad(wad)
    except FileError as error:
        return message_of(error)
    return None


def _gwa_path(wad_path: str) -> str:
    """Return the path of the .gwa beside a WAD, which may be in an archive."""
    stem, _ = os.path.splitext(wad_path)
    return stem + companion(Path(wad_path), ".gwa").suffix


def warm_up() -> None:
    """Check a tiny map, so that the kernels which most maps need are compiled and loaded."""
    check_map(sample_map())


def sample_map() -> MapLumps:
    """Return two triangles that cannot see each other, with all their built lumps.

    The lumps are written out, since building them would load the builder's kernels too.
    """
    vertices = [(0, 0), (0, 64), (64, 0), (128, 0), (128, 64), (192, 0)]
    ends = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3)]
    north, south_east, west = 0x4000, 0xE000, 0x8000
    angles = [north, south_east, west] * 2

    # Each line is one seg, and each triangle has one sidedef, sector and subsector.
    linedefs = b""
    segs = b""
    for line, (v1, v2) in enumerate(ends):
        linedefs += struct.pack("<2H6xHh", v1, v2, line // 3, -1)
        segs += struct.pack("<4H4x", v1, v2, angles[line], line)

    partition = (128, 0, 0, 64)
    boxes = (64, 0, 128, 192, 64, 0, 0, 64)  # top, bottom, left, right; the right child's first
    children = (0x8001, 0x8000)

    blockmap_header = (0, 0, 2, 1)  # origin, columns and rows
    blockmap_offsets = (6, 6)  # both blocks list every line
    block_list = (0, *range(len(ends)), -1)

    contents = {
        "MAP01": b"",
        "THINGS": struct.pack("<5h", 16, 16, 0, 1, 7),
        "LINEDEFS": linedefs,
        "SIDEDEFS": struct.pack("<28xH28xH", 0, 1),
        "VERTEXES": b"".join(struct.pack("<2h", *vertex) for vertex in vertices),
        "SEGS": segs,
        "SSECTORS": struct.pack("<4H", 3, 0, 3, 3),
        "NODES": struct.pack("<12h2H", *partition, *boxes, *children),
        "SECTORS": struct.pack("<2h22x", 0, 128) * 2,
        "REJECT": bytes([0b0110]),
        "BLOCKMAP": struct.pack("<14h", *blockmap_header, *blockmap_offsets, *block_list),
    }
    (source,) = find_maps([new_lump(name, data) for name, data in contents.items()])
    return source
