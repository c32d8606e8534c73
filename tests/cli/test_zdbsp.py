import re
import subprocess
import sys
from pathlib import Path

import pytest

from nodeforge import UsageError
from nodeforge.cli.zdbsp import main
from tests.support.installed import program
from tests.support.sketch import platform_room
from tests.support.wads import checked, faults, pack, unpack

BUILDER = [f"{x} {options} -oOUT IN" for options in ("-c", "-R", "-z") for x in ("", "-X")]
BUILDER += [
    "-z -X -s016 -p128 -d032 -G -5 -oOUT IN",
    "-gZ -o OUT IN",
    "-Xz --gl-o IN --output OUT",
    "-N -oOUT IN",
]
SLADE = ["--no-prune", "--gl", "--gl-matching", "--gl-only", "--compress", "--compress-normal"]
SLADE += [
    "--empty-blockmap",
    "--empty-reject",
    "--zero-reject",
    "--no-reject",
    "--extended",
    "--comments",
]
SLADE = [
    f"{option} OUT --output=OUT" for option in (*SLADE, "--gl --compress", "--gl-only --extended")
]
SHIPPED = "".join(
    path.read_text() for path in Path(__file__).parents[2].glob("nodeforge/cli/editors/*.cfg")
)


def outline(lumps):
    """The lumps in order: which are empty, their formats, and REJECT's bytes."""
    magics = (b"XNOD", b"ZNOD", b"XGLN", b"ZGLN", b"gNd2", b"gNd5")
    return [
        (name, data if name == "REJECT" else data[:4] if data[:4] in magics else bool(data))
        for name, data in lumps
        if name != "GL_MAP01"
    ]


def run_with(builder, line, lumps, folder):
    paths = {"IN": folder / "a map é.tmp", "OUT": folder / "out é.tmp"}
    for path in paths.values():
        path.write_bytes(pack(lumps))
    builder([re.sub("IN|OUT", lambda m: str(paths[m[0]]), word) for word in line.split()])
    return unpack(paths["OUT"].read_bytes())


@pytest.mark.parametrize("kind", ["doom", "hexen", "udmf"])
@pytest.mark.parametrize("line", BUILDER + SLADE)
def test_an_editors_command_gives_the_lumps_and_formats_that_zdbsp_does(tmp_path, line, kind):
    def zdbsp(words):
        words = [word for word in words if word != "--no-prune"]  # with it, ZDBSP loses REJECT
        subprocess.run([program("zdbsp"), *words], capture_output=True, check=True, timeout=60)

    lumps = platform_room().lumps(kind, **({} if kind == "udmf" else {"REJECT": b"\2"}))
    ours = run_with(main, line, lumps, tmp_path)
    if not (kind == "udmf" and "-N" in line):  # there we build the nodes that are missing
        assert outline(ours) == outline(run_with(zdbsp, line, lumps, tmp_path))
    assert faults(ours) <= ({"no-nodes"} if "-N" in line else set())


@pytest.mark.parametrize("old", [None, b"", b"\2\2\2"])
@pytest.mark.parametrize(("option", "reject"), [("", b"\0"), ("-E", b"\0"), ("-r", b"")])
def test_reject_is_empty_only_on_request(tmp_path, old, option, reject):
    lumps = run_with(main, f"{option} -oOUT IN", platform_room().lumps(REJECT=old), tmp_path)
    assert dict(lumps)["REJECT"] == reject


def test_v5_is_well_formed_and_fractions_widen_the_format(tmp_path):
    assert checked(run_with(main, "-g5 -oOUT IN", platform_room().lumps(), tmp_path)).gl == "v5"
    fractional = platform_room().pillar(10.5, 10, 20, 20).lumps("udmf")
    assert checked(run_with(main, "-z -oOUT IN", fractional, tmp_path)).nodes == "zgl3"


def test_the_shipped_configurations_work(tmp_path):
    lines = [
        x.replace("%FO", "OUT").replace("%FI", "IN")
        for x in re.findall(r'parameters = "(.*)"', SHIPPED)
    ]
    lines += [f"{option} OUT --output=OUT" for option in re.findall(r'option "(.*?)"', SHIPPED)]
    assert len(lines) == 10
    for line in lines:
        assert not faults(run_with(main, line, platform_room().lumps(), tmp_path))


def test_an_unknown_option_is_wrong_usage():
    with pytest.raises(UsageError, match="--nope"):
        main(["--nope", "a.wad"])


def test_a_build_needs_no_posix_module_and_no_utf8_console(tmp_path):
    (tmp_path / "é.wad").write_bytes(pack(platform_room().lumps()))
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['termios', 'pwd', 'grp']))\n"
        "sys.stdout.reconfigure(encoding='ascii'); from nodeforge.cli.zdbsp import run; run()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "é.wad"], cwd=tmp_path, capture_output=True, timeout=240
    )
    assert done.returncode == 0 and b"error" not in (done.stdout + done.stderr).lower()
    assert not faults(unpack((tmp_path / "tmp.wad").read_bytes()))
