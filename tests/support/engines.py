"""Playing demos in real engines, with no screen or sound."""

import os
import re
import struct
import subprocess

from tests.support.installed import freedoom, program
from tests.support.wads import pack

_CHOCOLATE_SETTINGS = """\
force_software_renderer 1
fullscreen 0
window_width 320
window_height 240
startup_delay 0
smooth_pixel_scaling 0
"""


def walk(tics, map_number=1, turn=0):
    head = bytes([109, 2, 1, map_number, 0, 0, 0, 0, 0, 1, 0, 0, 0])
    return head + struct.pack("<bbbB", 25, 0, turn, 0) * tics + b"\x80"


def play(engine, folder, lumps, demo, *more, iwad="freedoom2.wad", draw=False):
    """Return all that the engine printed. Its other output is left in `folder`."""
    folder.mkdir(exist_ok=True)
    (folder / "t.wad").write_bytes(pack(lumps))
    (folder / "d.lmp").write_bytes(demo)
    (folder / "x.cfg").write_text(_CHOCOLATE_SETTINGS)
    if engine == "chocolate-doom":
        more = ("-nogui", "-extraconfig", "x.cfg", *more)
    files = ["-iwad", freedoom(iwad), "-file", "t.wad", "-timedemo", "d.lmp"]
    homes = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(folder))
    return subprocess.run(
        [program(engine), *files, "-nosound", "-noblit" if draw else "-nodraw", *more],
        cwd=folder,
        env=os.environ | homes | {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=120,
    ).stdout


def tics_played(log):
    found = re.search(r"[Tt]imed (\d+) gametics", log)
    return int(found[1]) if found else 0


def reaches_exit(engine, folder, lumps, demo):
    stats = ["-statdump", "levelstat.txt"] if engine == "chocolate-doom" else ["-levelstat"]
    play(engine, folder, lumps, demo, *stats)
    result = folder / "levelstat.txt"
    return result.exists() and "MAP01" in result.read_text()


def ghost(folder, lumps, demo, *more, iwad="freedoom2.wad"):
    """Return the player's x, y and z on every tic in dsda-doom."""
    log = play("dsda-doom", folder, lumps, demo, "-export_ghost", "g.gst", *more, iwad=iwad)
    assert tics_played(log), log
    records = struct.iter_unpack("<9i", (folder / "g.gst").read_bytes()[8:])
    return [tuple(value / 65536 for value in record[:3]) for record in records]
