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
    from nodeforge.formats.udmf.textmap import Textmap
    from nodeforge.generator.corpus import generate, regenerate
    from nodeforge.model.blockmap import Blockmap
    from nodeforge.model.level import Level
    from nodeforge.model.tree import Tree
    from nodeforge.pipeline.steps import build_blockmap, build_reject, build_tree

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

# These bring in numpy and numba, which `nodeforge --help` should not wait for.
_LAZY = {
    "Blockmap": "model.blockmap",
    "Level": "model.level",
    "Textmap": "formats.udmf.textmap",
    "Tree": "model.tree",
    "build": "batch.build",
    "build_blockmap": "pipeline.steps",
    "build_reject": "pipeline.steps",
    "build_tree": "pipeline.steps",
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
