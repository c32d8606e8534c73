"""`nodeforge setup`, with a catalogue of two tiny kernels and a cache of its own."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from nodeforge.cli import editors
from nodeforge.errors import FileError
from tests.support.interrupting import INTERRUPTED, interrupt_starting_workers

KERNELS = """
from nodeforge.core.jit import kernel

@kernel
def one():
    return 1

@kernel
def two():
    return 2
"""

COMMAND = """
from pathlib import Path
from nodeforge.cli import console, main
from nodeforge.core.jit import catalogue

catalogue.CATALOGUE = Path("catalogue.jsonl")
console._BAR_DELAY = 0
main.run()
"""

PROGRAM = PureWindowsPath(r"C:\Users\Zoë Ng\new\nodeforge-zdbsp.exe")
SPELLED = "C:/Users/Zoë Ng/new/nodeforge-zdbsp.exe"
SLADE_CFG = (
    b'cvars\r\n{\r\n\tname "caf\xe9"\r\n}\r\n'
    b'nodebuilder_paths\r\n{\r\n\tglbsp "/a}b/glbsp"\r\n\tzdbsp "/old/zdbsp"\r\n}\r\n'
)


@pytest.fixture(autouse=True)
def tiny_catalogue(tmp_path, monkeypatch):
    (tmp_path / "tiny.py").write_text(KERNELS)
    (tmp_path / "catalogue.jsonl").write_text('["tiny.one"]\n["tiny.two"]\n')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NODEFORGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}{Path(__file__).parents[2]}")
    monkeypatch.delenv("NODEFORGE_KERNELS", raising=False)


@pytest.fixture
def builders(tmp_path):
    folder = tmp_path / "Doom Büilder" / "Compilers" / "Nodebuilders"
    folder.mkdir(parents=True)
    return folder


def command(*arguments):
    return [sys.executable, "-c", COMMAND, "setup", *map(str, arguments)]


def setup(*arguments):
    return subprocess.run(command(*arguments), capture_output=True, text=True, timeout=120)


def test_it_compiles_only_what_is_missing_and_shows_a_bar_on_a_terminal():
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    first = subprocess.run(command("-j", 1), stdout=subprocess.PIPE, stderr=theirs, timeout=120)
    os.close(theirs)

    screen = b""
    with contextlib.suppress(OSError):  # which is how a terminal ends
        while chunk := os.read(ours, 4096):
            screen += chunk
    os.close(ours)

    assert b"2 had to be compiled" in first.stdout
    assert b"compiling:  50%" in screen
    assert "0 had to be compiled" in setup().stdout

    next(Path("cache").glob("*/*one*")).write_bytes(bytes(4096))
    piped = setup()
    assert "1 had to be compiled" in piped.stdout
    assert "%" not in piped.stderr


@pytest.mark.skipif(os.name == "nt", reason="it signals a process group")
def test_ctrl_c_gives_one_message_and_the_next_run_finishes():
    # A worker that imports the kernels says so, and then stalls.
    stall = """
import os, pathlib, time
if os.getpid() != os.getsid(0):  # the command leads its session
    pathlib.Path(f"started{os.getpid()}").touch()
    time.sleep(60)
"""
    Path("tiny.py").write_text(KERNELS + stall)

    # Many more kernels are still waiting for a worker when Ctrl-C comes.
    catalogue = Path("catalogue.jsonl").read_text()
    Path("catalogue.jsonl").write_text(catalogue * 20)

    with subprocess.Popen(command("-j", 2), stderr=subprocess.PIPE, start_new_session=True) as run:
        deadline = time.monotonic() + 50
        while len(list(Path().glob("started*"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
        os.killpg(run.pid, signal.SIGINT)
        said = run.communicate(timeout=30)[1].decode()

    assert run.returncode == 130
    assert said.splitlines() == ["interrupted: every file is either finished or as it was."]

    Path("tiny.py").write_text(KERNELS)
    Path("catalogue.jsonl").write_text(catalogue)
    assert "2 had to be compiled" in setup("-j", 2).stdout


@pytest.mark.skipif(os.name == "nt", reason="it signals a process group")
def test_ctrl_c_gives_one_message_while_workers_start():
    assert interrupt_starting_workers(command("-j", 2), Path()) == INTERRUPTED


def test_a_cache_that_cannot_be_written_gets_one_message():
    Path("cache").touch()
    result = setup("-j", 1)
    assert result.returncode == 1
    assert re.fullmatch("error: .*Set NODEFORGE_CACHE.*\n", result.stderr)


@pytest.mark.parametrize(
    "editor, folder", [("udb", "."), ("udb", "tiny.py"), ("slade", "absent"), ("eureka", ".")]
)
def test_a_wrong_editor_or_folder_is_refused_before_compiling(editor, folder):
    result = setup("--editor", editor, folder)
    assert result.returncode == 2
    assert re.fullmatch("error: .*\n", result.stderr)
    assert not Path("cache").exists()


def test_the_command_names_a_program_that_runs_and_says_what_is_left(builders):
    Path("catalogue.jsonl").write_text("")
    Path("slade3.cfg").write_bytes(SLADE_CFG)
    assert '"All Files"' in setup("--editor", "slade", ".").stdout
    assert "Game Configurations" in setup("--editor", "udb", builders).stdout

    program = re.search('program = "(.*)"', (builders / "nodeforge.cfg").read_text("utf-8"))[1]
    assert Path(program).is_absolute()
    assert b"nodeforge" in subprocess.check_output([program, "--help"])


def test_udb_takes_either_folder_and_a_second_run_changes_nothing(builders):
    assert editors.configure("udb", builders.parents[1], PROGRAM).changed
    assert not editors.configure("udb", builders, PROGRAM).changed

    (file,) = builders.iterdir()
    assert f'program = "{SPELLED}";' in file.read_text("utf-8")


def test_udb_keeps_the_presets_of_a_user_and_every_earlier_file(builders):
    file = editors.configure("udb", builders, PurePosixPath("/first")).file
    edited = file.read_bytes().replace(b"-e -o", b"-e -g -o")
    file.write_bytes(edited)

    backup = editors.configure("udb", builders, PurePosixPath("/second")).backup
    editors.configure("udb", builders, PROGRAM)
    assert file.read_bytes() == edited.replace(b"/first", SPELLED.encode())
    assert backup.read_bytes() == edited
    assert list(builders.glob("*.cfg")) == [file]


@pytest.mark.parametrize("place", [".", "config"])
def test_slade_changes_only_the_path(tmp_path, place):
    file = tmp_path / place / "slade3.cfg"
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(SLADE_CFG)

    assert editors.configure("slade", tmp_path, PROGRAM).backup.read_bytes() == SLADE_CFG
    assert file.read_bytes() == SLADE_CFG.replace(b"/old/zdbsp", SPELLED.encode())
    assert not editors.configure("slade", tmp_path, PROGRAM).changed


def test_slade_json_comes_before_the_older_file(tmp_path):
    settings = {"cvars": {"name": "é", "size": 0.1}, "nodebuilder_paths": {"glbsp": "/glbsp"}}
    Path("config.json").write_text(json.dumps(settings))
    Path("slade3.cfg").write_bytes(SLADE_CFG)

    editors.configure("slade", tmp_path, PROGRAM)
    settings["nodebuilder_paths"]["zdbsp"] = SPELLED
    assert json.loads(Path("config.json").read_bytes()) == settings
    assert not editors.configure("slade", tmp_path, PROGRAM).changed


@pytest.mark.parametrize("name", ["config.json", "slade3.cfg"])
@pytest.mark.parametrize("content", [b"", b"[]", b'{"port": 1}', b"\xff", SLADE_CFG[:-12]])
def test_a_damaged_or_foreign_file_is_left_alone(tmp_path, name, content):
    Path(name).write_bytes(content)
    with pytest.raises(FileError, match="does not list node builders"):
        editors.configure("slade", tmp_path, PROGRAM)
    assert Path(name).read_bytes() == content


@pytest.mark.parametrize("path", ['/a"b', "/a\\b", "/a\nb", "/a\udce9b"])
def test_a_path_that_cannot_be_quoted_is_refused(builders, path):
    with pytest.raises(FileError, match="cannot hold"):
        editors.configure("udb", builders, PurePosixPath(path))
    assert not list(builders.iterdir())
