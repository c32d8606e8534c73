"""The stages of a compile, in order."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Buffer
from nodeforge.core.threads import Threads
from nodeforge.core.wording import counted
from nodeforge.errors import LimitError
from nodeforge.quake3.formats.brush_map import read_brush_map
from nodeforge.quake3.formats.game import Game
from nodeforge.quake3.formats.ibsp import Ibsp, visibility_lump
from nodeforge.quake3.formats.side_files import write_prt, write_srf
from nodeforge.quake3.model.source import value_of
from nodeforge.quake3.pipeline.layout import Layout, lay_out
from nodeforge.quake3.pipeline.lumps import make_lumps
from nodeforge.quake3.pipeline.materials import look_up_shaders
from nodeforge.quake3.pipeline.scene import Scene, set_scene
from nodeforge.quake3.pipeline.surfaces import make_surfaces
from nodeforge.quake3.vis.visibility import cluster_visibility

_MAX_PORTALS = 1 << 16  # visibility keeps a bit for each pair of their faces: 2 GiB a thread


class Compiled(NamedTuple):
    bsp: Ibsp
    side_files: dict[str, list[Buffer]]  # by suffix


def survey(text: Buffer, folders: Sequence[Path], warnings: list[str]) -> tuple[Scene, Layout]:
    """Go as far as a map that leaks can."""
    source = read_brush_map(text)
    with Game(folders) as game:
        warnings += game.warnings
        shaders = look_up_shaders(source.shaders, game, warnings)
    if models := sum(value_of(each, "classname") == "misc_model" for each in source.entities):
        warnings.append(
            f"models are not compiled in, so {counted(models, 'misc_model')} will not show."
        )
    scene = set_scene(source, shaders, warnings)
    return scene, lay_out(scene, warnings)


def finish(scene: Scene, layout: Layout, vis: str, threads: Threads) -> Compiled:
    surfaces, clusters = make_surfaces(scene, layout.world), layout.cluster_count
    bsp = make_lumps(scene, layout, surfaces)
    if vis != "none":
        if len(layout.portals.plane) > _MAX_PORTALS:
            raise LimitError(
                f"it has {len(layout.portals.plane):,} portals, and visibility allows "
                f"{_MAX_PORTALS:,}. Make more brushes detail, or use --vis none."
            )
        rows = cluster_visibility(
            scene.planes.planes, layout.portals, clusters, vis == "full", threads
        )
        bsp = bsp._replace(visibility=visibility_lump(rows))
    entities = np.append(0, 1 + np.flatnonzero(scene.model_of[scene.model_of != 0] > 0))
    prt = write_prt(clusters, layout.portals, layout.hint, layout.walls)
    return Compiled(bsp, {".prt": prt, ".srf": write_srf(bsp, entities, surfaces.curve)})
