"""`check --against`: finding the old file, WAD and map that each new one is compared with."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from nodeforge.batch.archive import Walk
from nodeforge.batch.kinds import read_input
from nodeforge.batch.messages import message
from nodeforge.batch.plan import AnyPath, Inputs, Plan, as_globs, as_paths, plan_tasks
from nodeforge.batch.task import Task
from nodeforge.core.arrays import Buffer
from nodeforge.core.threads import Threads
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.wad import maps_in, named_by
from nodeforge.doom.play.changes import compare_maps
from nodeforge.errors import UsageError, message_of
from nodeforge.options import selects
from nodeforge.reports import FileCheck, MapCheck, Message

Failures = list[tuple[str, Message]]
"""The path and the cause of each file or member that could not be read."""

CheckedWad = tuple[FileCheck, list[MapLumps]]
"""A WAD's result, and the maps that it is of."""


def plan_against(inputs: Inputs, against: AnyPath, exclude: str | Iterable[str]) -> Plan:
    """List the files to check, each with the old one whose output it would be in a build.

    A file that only the old folder has gets a task too, so that its maps are missed.
    """
    paths = as_paths(inputs)
    globs = as_globs(exclude)
    old = Path(against)
    if not os.fspath(against) or not os.path.exists(old):
        raise UsageError(f"--against names '{against}', which does not exist. Check the path.")
    if (len(paths) > 1 or os.path.isdir(paths[0])) and not os.path.isdir(old):
        raise UsageError(f"{old} is a file, but these inputs need a folder that mirrors them.")

    names = [os.path.basename(os.path.abspath(path)) for path in paths]
    if len(set(names)) < len(names):
        raise UsageError(f"two inputs have the same name, so {old} cannot mirror both.")

    plan = plan_tasks(paths, old, exclude=globs)
    plan.tasks = [_task(each, each.source, each.target) for each in plan.tasks]

    for path, name in zip(paths, names, strict=True):
        old_folder = old / name if len(paths) > 1 else old
        if os.path.isdir(path) and os.path.isdir(old_folder):
            back = plan_tasks(old_folder, path, exclude=globs)
            gone = [each for each in back.tasks if not os.path.lexists(each.target)]
            plan.tasks += [_task(each, each.target, each.source) for each in gone]
            plan.left_out += back.left_out
    return plan


def _task(planned: Task, new: str, old: str) -> Task:
    return planned._replace(source=new, target=new, against=old)


def add_changes(
    task: Task, checked: list[CheckedWad], failed: Failures, maps: str | None, threads: Threads
) -> tuple[list[FileCheck], Failures]:
    """Compare the checked WADs of one file with the old file's.

    Return a result for each old WAD that is gone, and what of the old file could not be read.
    """
    old_wads, old_failures = _read_old(task, maps)

    # A lone WAD goes with the other side's WAD of its name, or else with its only one.
    members = [file.path.removeprefix(task.source) for file, sources in checked if sources]
    if members == [""] and "" not in old_wads:
        member = _member_for(task.source, list(old_wads))
        old_wads = {"": old_wads[member]} if member else {}
    elif "" in old_wads and members and "" not in members:
        member = _member_for(task.against, members)
        old_wads = {member: old_wads[""]} if member else {}

    # Old archivers wrote names in capitals.
    by_lower_case = {member.lower(): member for member in old_wads}
    unpaired = dict(old_wads)
    for file, sources in checked:
        member = file.path.removeprefix(task.source)
        member = member if member in old_wads else by_lower_case.get(member.lower(), member)
        _compare_wad(file, old_wads.get(member, []), sources, threads)
        unpaired.pop(member, None)

    # What could not be read has failed already, and is not gone.
    unread = tuple(f"{path}/" for path, _ in failed)
    gone = [
        FileCheck(path=task.source + member, maps=[_lost(source) for source in sources])
        for member, sources in unpaired.items()
        if not f"{task.source}{member}/".startswith(unread)
    ]
    return gone, old_failures


def _read_old(task: Task, maps: str | None) -> tuple[dict[str, list[MapLumps]], Failures]:
    """Read the old file's maps, by their WAD's path in it. That is empty for a lone WAD."""
    wads = {}

    def visit(path: str, data: Buffer, context: Context) -> None:
        found = named_by(context, maps_in(data))
        if chosen := [each for each in found if selects(maps, each.name)]:
            wads[path.removeprefix(task.against)] = chosen

    walk = Walk(visit, visit_bsp=lambda path, data: None)
    old = Path(task.against)
    try:
        if os.path.exists(old) and (not task.mirrored or walk.wants_file(old)):
            walk.file(task.against, read_input(old), Context())
    except Exception as error:
        walk.failures.append((task.against, message_of(error)))
    return wads, walk.failures


def _member_for(lone_wad: str, members: list[str]) -> str | None:
    """Choose the WAD of an archive that a lone WAD stands for."""
    name = os.path.basename(lone_wad).lower()
    fitting = [member for member in members if member.lower().endswith(f"/{name}")] or members
    return fitting[0] if len(fitting) == 1 else None


def _compare_wad(
    file: FileCheck, old_maps: list[MapLumps], new_maps: list[MapLumps], threads: Threads
) -> None:
    """Add its changes to each map of a result, and add the maps that are gone."""
    unpaired = _by_name(old_maps)
    pairs = [(unpaired.pop(key, None), new) for key, new in _by_name(new_maps).items()]

    for result, said in zip(file.maps, threads.each("maps", _compare_pair, pairs), strict=True):
        result.changes = [each for each in said if each.severity == "change"]
        result.uncompared = [each for each in said if each.severity != "change"]
    file.maps += [_lost(source) for source in unpaired.values()]


def _by_name(maps: Iterable[MapLumps]) -> dict[tuple[str, int], MapLumps]:
    """Key maps by name, and by their turn among those of one name."""
    seen: Counter[str] = Counter()
    keyed = {}
    for source in maps:
        keyed[source.name, seen[source.name]] = source
        seen[source.name] += 1
    return keyed


def _compare_pair(pair: tuple[MapLumps | None, MapLumps]) -> list[Message]:
    old, new = pair
    return compare_maps(old, new) if old else [message("no-old-map")]


def _lost(old: MapLumps) -> MapCheck:
    return MapCheck(name=old.name, map_format=old.format, changes=[message("map-lost")])
