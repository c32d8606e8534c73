"""Playing demos in real engines, with no screen or sound."""

import importlib.util
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

from tests.support.installed import freedoom, freedoom_map, missing, program
from tests.support.wads import pack, unpack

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


def play(engine, folder, lumps, demo, *more, iwad="freedoom2.wad", draw=False, sound=False):
    """Return all that the engine printed. Its other output is left in `folder`."""
    folder.mkdir(exist_ok=True)
    (folder / "t.wad").write_bytes(pack(lumps))
    (folder / "d.lmp").write_bytes(demo)
    (folder / "x.cfg").write_text(_CHOCOLATE_SETTINGS)
    if engine == "chocolate-doom":
        more = ("-nogui", "-extraconfig", "x.cfg", *more)
    files = ["-iwad", freedoom(iwad), "-file", "t.wad", "-timedemo", "d.lmp"]
    if not sound:  # dsda-doom records frames only with sound
        more = ("-nosound", *more)
    homes = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(folder))
    if "-viddump" not in more:
        more = ("-noblit" if draw else "-nodraw", *more)
    return subprocess.run(
        [program(engine), *files, *more],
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


def walk_mbf21(tics):
    """The header that dsda-doom needs before it plays a map in Hexen format."""
    options = [1, 0, 1, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 128, 0, 1, 1, 0, 1, 0, 23] + [0] * 23
    head = b"\xdd\x1dMBF\xe6\0" + bytes([2, 1, 1, 0, 0, *options, 1] + [0] * 31)
    return head + struct.pack("<bbhB", 25, 0, 0, 0) * tics + b"\x80"


def freedoom_demos():
    """Yield each IWAD's name, a demo of its own, and the map that the demo plays."""
    for iwad in ("freedoom1.wad", "freedoom2.wad"):
        for number in "1234":
            demo = dict(unpack(freedoom(iwad).read_bytes()))["DEMO" + number]
            name = f"E{demo[2]}M{demo[3]}" if iwad == "freedoom1.wad" else f"MAP{demo[3]:02}"
            yield iwad, demo, freedoom_map(name, iwad)


def vizdoom(folder, lumps):
    """Return whether the engine built nodes itself, the player's last x, and a hash of frames."""
    if not importlib.util.find_spec("vizdoom"):
        missing("vizdoom")
    (folder / "t.wad").write_bytes(pack(lumps))
    line = [sys.executable, Path(__file__).with_name("vizdoom_walk.py"), freedoom()]
    log = subprocess.run(line, cwd=folder, capture_output=True, errors="replace", timeout=90).stdout
    walked = re.search(r"walked (\S+) (\S+)", log)
    assert walked, log
    rebuilt = re.search("BSP generation took|Error loading nodes|The BSP will be rebuilt", log)
    return bool(rebuilt), float(walked[1]), walked[2]
