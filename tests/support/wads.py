"""Packing lumps into WADs, and putting them through the builder and the checks."""

import os
import struct
import subprocess
import sys

from nodeforge import FileReport, Options
from nodeforge.core.threads import Threads
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.formats.maps import find_maps
from nodeforge.doom.formats.node_formats import main_format
from nodeforge.doom.formats.read_nodes import read_tree
from nodeforge.doom.formats.rmb import read_rmb
from nodeforge.doom.formats.wad import read_wad
from nodeforge.doom.inspection import check_map
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.wad import build_wad


def pack(lumps):
    offset, directory = 12, b""
    for name, data in lumps:
        directory += struct.pack("<ii8s", offset, len(data), name.encode("latin-1"))
        offset += len(data)
    body = b"".join(data for _, data in lumps)
    return struct.pack("<4sii", b"PWAD", len(lumps), offset) + body + directory


def unpack(data):
    count, start = struct.unpack_from("<ii", data, 4)
    entries = struct.iter_unpack("<ii8s", data[start : start + 16 * count])
    return [(n.split(b"\0")[0].decode("latin-1"), data[o : o + size]) for o, size, n in entries]


def replaced(lumps, **changes):
    return [(name, changes.get(name, data)) for name, data in lumps]


def without_nodes(lumps):
    """Empty the old trees, so that a build has none to keep."""
    return replaced(lumps, SEGS=b"", SSECTORS=b"", NODES=b"")


def rebuild_all(lumps, jobs=1, rules=None, **options):
    """Return the new lumps and the file's report."""
    report = FileReport(path="test.wad")
    context = Context(rmb=read_rmb("test.rej", rules.encode()) if rules else None)
    chunks = build_wad(pack(lumps), Options(**options), Threads(jobs), report, context)
    return (unpack(b"".join(chunks)) if chunks else lumps), report


def rebuild(lumps, **options):
    """Return the new lumps and the one map's report."""
    lumps, report = rebuild_all(lumps, **options)
    (only,) = report.maps
    return lumps, only


def built(lumps, **options):
    lumps, report = rebuild(lumps, **options)
    assert report.status != "failed", report.cause
    return lumps


def source_of(lumps):
    return find_maps(read_wad(pack(lumps)).lumps)[0]


def stored(lumps, layout=None):
    source = source_of(lumps)
    level = read_level(source)
    return level, read_tree(source, level, layout or main_format(source)).tree


def checked(lumps, rays=2000):
    """Check a sketch. Hardly any is drawn with an exit, so that one warning is left out."""
    result = check_map(source_of(lumps), rays, viewpoints=4)
    result.findings = [each for each in result.findings if each.code != "no-exit"]
    return result


def codes(lumps, severity=None):
    return {f.code for f in checked(lumps).findings if severity in (None, f.severity)}


def faults(lumps):
    return codes(lumps, "fault")


def command(*arguments, env=None, **settings):
    """Run nodeforge as a user would."""
    return subprocess.run(
        [sys.executable, "-m", "nodeforge", *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=240,
        env=os.environ | (env or {}),
        **settings,
    )
