"""From the paths that the user gave to a list of Quake 3 maps, each with all its outputs."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from nodeforge.batch.clashes import refuse_clashes
from nodeforge.batch.plan import AnyPath, Plan, names_folder, plan_tasks
from nodeforge.batch.task import Task
from nodeforge.errors import UsageError
from nodeforge.quake3.formats.game import MAC_PREFIX
from nodeforge.quake3.formats.mesh_files import MESH_SUFFIXES, files_of_mesh, require_mesh_format

_SIDE_SUFFIXES = (".prt", ".srf", ".lin")
_DEFAULT_MESH_SUFFIX = ".glb"


class _MeshPlace(NamedTuple):
    """Where the meshes of a run go."""

    folder: Path | None  # with none, each goes beside its .bsp
    stem: str  # with none, each is named after its .bsp
    suffix: str


def is_one_map(paths: list[Path]) -> bool:
    """Tell whether the inputs are one named file, whose outputs may then be named too."""
    return len(paths) == 1 and not os.path.isdir(paths[0])


def plan_maps(
    paths: list[Path],
    output: AnyPath,
    mesh: AnyPath | None,
    report: AnyPath | None,
    exclude: str | Iterable[str],
) -> Plan:
    """List the maps in the inputs with their outputs, and refuse outputs that clash."""
    plan = plan_tasks(paths, output, ignored=[report] if report else [], exclude=exclude)
    named = {os.path.realpath(path) for path in paths}
    if report and os.path.realpath(report) in named:
        raise UsageError("the report would overwrite an input or an output. Rename it.")

    # Unlike a Doom build's, the output is no mirror: only what is compiled goes there.
    found = [task for task in plan.tasks if not task.excluded]
    found = [task for task in found if _is_map(task.source) or not task.mirrored]
    plan.left_out = [
        each for each in plan.left_out if _is_map(each.path) or os.path.isdir(each.path)
    ]

    if is_one_map(paths):
        plan.tasks = [task_of_one(paths[0], output, mesh) for _ in found]
    else:
        plan.tasks = _tasks_of_several(found, output, mesh)
    refuse_clashes(plan, None, report)

    needed = {os.path.dirname(task.target) or os.curdir for task in plan.tasks}
    plan.folders = [folder for folder in plan.folders if folder in needed]
    return plan


def task_of_one(source: Path, output: AnyPath, mesh: AnyPath | None) -> Task:
    """Return the task of a map that is named alone. Refuse one that would overwrite the map."""
    target = Path(output, f"{source.stem}.bsp") if names_folder(output) else Path(output)
    if target.suffix.lower() != ".bsp":
        raise UsageError("the output's name must end in .bsp, or be that of a folder.")

    place = None if mesh is None else _mesh_place(mesh, is_for_several=False)
    side_files = _side_files(target, target.parent, place)
    if os.path.realpath(source) in map(os.path.realpath, [str(target), *side_files]):
        raise UsageError(f"the output would overwrite {source}. Name another.")
    return Task(str(source), str(target), size=0, side_files=side_files)


def mesh_of(task: Task) -> Path | None:
    """Return the mesh file among a task's outputs, if it has one."""
    paths = map(Path, task.side_files)
    return next((path for path in paths if path.suffix.lower() in MESH_SUFFIXES), None)


def _tasks_of_several(found: list[Task], output: AnyPath, mesh: AnyPath | None) -> list[Task]:
    """Give each task the outputs that its map's name calls for."""
    if Path(output).suffix.lower() == ".bsp" and not names_folder(output):
        raise UsageError(f"{os.fspath(output)} names one .bsp, but these inputs need a folder.")
    place = None if mesh is None else _mesh_place(mesh, is_for_several=True)

    tasks = []
    for task in found:
        target = Path(task.target).with_suffix(".bsp")
        side_files = _side_files(target, Path(output), place)
        tasks.append(task._replace(target=str(target), side_files=side_files))
    return tasks


def _is_map(path: str) -> bool:
    return Path(path).suffix.lower() == ".map" and not Path(path).name.startswith(MAC_PREFIX)


def _mesh_place(mesh: AnyPath, is_for_several: bool) -> _MeshPlace:
    """Read what `--mesh` names: a file, a suffix, a folder, or a folder and a suffix."""
    path = Path(mesh)
    as_suffix = "." + path.name.lower().removeprefix(".")
    is_bare = os.fspath(mesh) == path.name

    if names_folder(mesh):
        place = _MeshPlace(path, "", _DEFAULT_MESH_SUFFIX)
    elif as_suffix in MESH_SUFFIXES and (is_bare or path.name.startswith(".")):
        place = _MeshPlace(None if is_bare else path.parent, "", as_suffix)
    elif not is_for_several:
        place = _MeshPlace(path.parent, path.stem, path.suffix)
    elif not path.suffix and not path.name.startswith(".") and not os.path.isfile(path):
        place = _MeshPlace(path, "", _DEFAULT_MESH_SUFFIX)
    else:
        raise UsageError(
            f"{path} cannot hold the meshes of several maps. Name a suffix such as .obj, "
            "a folder, or both, as in meshes/.obj."
        )

    require_mesh_format(Path("mesh" + place.suffix))
    return place


def _side_files(target: Path, top: Path, place: _MeshPlace | None) -> tuple[str, ...]:
    """Name all that may be written along with a .bsp. A folder of meshes is laid out as `top`."""
    paths = [target.with_suffix(suffix) for suffix in _SIDE_SUFFIXES]

    if place:
        folder = (place.folder or top) / target.parent.relative_to(top)
        paths += files_of_mesh(folder / f"{place.stem or target.stem}{place.suffix}")
    return tuple(map(str, paths))
