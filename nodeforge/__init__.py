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
    Message,
    Quake3Report,
)
from nodeforge.version import VERSION

if TYPE_CHECKING:
    from nodeforge.api.blockmap import Blockmap
    from nodeforge.api.level import Level
    from nodeforge.api.maps import Map, build_bytes, compare, read_maps
    from nodeforge.api.stages import build_blockmap, build_reject, build_sight, build_tree
    from nodeforge.api.textmap import Textmap
    from nodeforge.api.tree import Tree
    from nodeforge.api.views import view_loads
    from nodeforge.batch.build import build
    from nodeforge.batch.check import check
    from nodeforge.batch.quake3 import build_quake3, compile_quake3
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
    "Map",
    "MapCheck",
    "MapError",
    "MapReport",
    "Message",
    "NodeforgeError",
    "Options",
    "Quake3Report",
    "Textmap",
    "Tree",
    "UsageError",
    "build",
    "build_blockmap",
    "build_bytes",
    "build_quake3",
    "build_reject",
    "build_sight",
    "build_tree",
    "check",
    "compare",
    "compile_quake3",
    "generate",
    "read_maps",
    "regenerate",
    "view_loads",
]

# These bring in numpy and the kernels, which `nodeforge --help` should not wait for.
_LAZY = {
    "Blockmap": "api.blockmap",
    "Level": "api.level",
    "Map": "api.maps",
    "Textmap": "api.textmap",
    "Tree": "api.tree",
    "build": "batch.build",
    "build_blockmap": "api.stages",
    "build_bytes": "api.maps",
    "build_quake3": "batch.quake3",
    "build_reject": "api.stages",
    "build_sight": "api.stages",
    "build_tree": "api.stages",
    "check": "batch.check",
    "compare": "api.maps",
    "compile_quake3": "batch.quake3",
    "generate": "generator.corpus",
    "read_maps": "api.maps",
    "regenerate": "generator.corpus",
    "view_loads": "api.views",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'nodeforge' has no attribute {name!r}")
    return getattr(importlib.import_module(f"nodeforge.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
