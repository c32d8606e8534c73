"""Other builders' output, to read and to compare with."""

import subprocess

from tests.support.installed import program
from tests.support.wads import pack, unpack


def peer(name, folder, lumps, *flags):
    (folder / "in.wad").write_bytes(pack(lumps))
    line = [program(name), *flags, "in.wad", "-o", "out.wad"]
    subprocess.run(line, cwd=folder, capture_output=True, check=True, timeout=60)
    return unpack((folder / "out.wad").read_bytes())
