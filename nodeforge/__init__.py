"""A node builder for Doom and Quake 3 maps. The names in `__all__` are the whole public API."""

import importlib
from typing import TYPE_CHECKING, Any

from nodeforge.errors import FileError, LimitError, MapError, NodeforgeError, UsageError
from nodeforge.options import Options
from nodeforge.reports import (
    BuildReport,
    CheckReport,
    FileCheck,
    FileReport,
    Finding,
    MapCheck,
    MapReport,
    Quake3Report,
)
from nodeforge.version import VERSION

if TYPE_CHECKING:
    from nodeforge.batch.build import build
    from nodeforge.batch.check import check
    from nodeforge.batch.quake3 import compile_quake3
    from nodeforge.doom.formats.udmf.textmap import Textmap
    from nodeforge.doom.model.blockmap import Blockmap
    from nodeforge.doom.model.level import Level
    from nodeforge.doom.model.tree import Tree
    from nodeforge.doom.pipeline.steps import build_blockmap, build_reject, build_tree
    from nodeforge.generator.corpus import generate, regenerate

__version__ = VERSION
__all__ = [
    "Blockmap",
    "BuildReport",
    "CheckReport",
    "FileCheck",
    "FileError",
    "FileReport",
    "Finding",
    "Level",
    "LimitError",
    "MapCheck",
    "MapError",
    "MapReport",
    "NodeforgeError",
    "Options",
    "Quake3Report",
    "Textmap",
    "Tree",
    "UsageError",
    "build",
    "build_blockmap",
    "build_reject",
    "build_tree",
    "check",
    "compile_quake3",
    "generate",
    "regenerate",
]

# These bring in numpy and the kernels, which `nodeforge --help` should not wait for.
_LAZY = {
    "Blockmap": "doom.model.blockmap",
    "Level": "doom.model.level",
    "Textmap": "doom.formats.udmf.textmap",
    "Tree": "doom.model.tree",
    "build": "batch.build",
    "build_blockmap": "doom.pipeline.steps",
    "build_reject": "doom.pipeline.steps",
    "build_tree": "doom.pipeline.steps",
    "check": "batch.check",
    "compile_quake3": "batch.quake3",
    "generate": "generator.corpus",
    "regenerate": "generator.corpus",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'nodeforge' has no attribute {name!r}")
    return getattr(importlib.import_module(f"nodeforge.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
