"""`nodeforge bench`, with real builders and with scripts that misbehave as builders do."""

import json
import re
import shlex
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

import nodeforge
from nodeforge.bench.commands import arguments_of, likely_mistakes, words_of
from nodeforge.bench.corpus import read_sample
from nodeforge.bench.plot import plot
from nodeforge.bench.results import Benchmark, Builder, FileResults, Result
from nodeforge.bench.table import file_lines, total_lines
from nodeforge.cli.main import main
from nodeforge.errors import UsageError
from tests.support.installed import program
from tests.support.sketch import platform_room
from tests.support.wads import pack, unpack

MANUAL = (Path(__file__).parents[2] / "docs/bench.md").read_text()

# What a builder does with `source` and the built WAD `good`, whether it has {out}, and its outcome.
BEHAVIOURS = {
    "good": ("copy(good, out)", True, "ok"),
    "reads": ("sys.stdin.read(); copy(good, out)", True, "ok"),
    "in-place": ("copy(source, 'backup.wad'); copy(good, source)", False, "ok"),
    "own-name": ("copy(good, 'TMP.WAD')", False, "ok"),
    "copies": ("copy(source, out)", True, "broken"),
    "exits": ("copy(good, out); sys.exit('too many segs')", True, "failed"),
    "crashes": ("os.kill(os.getpid(), 9)", True, "crashed"),
    "hangs": ("time.sleep(60)", True, "timeout"),
    "idles": ("pass", False, "no-output"),
    "vandal": ("open(source, 'w').close(); os.mkdir(out)", True, "no-output"),
    "garbage": ("open(out, 'w').write('garbage')", True, "bad-output"),
    "empty": ("open(out, 'wb').write(b'PWAD' + bytes(4) + b'\\x0c\\0\\0\\0')", True, "bad-output"),
    "two": ("copy(good, 'a.wad'); copy(good, 'b.wad')", False, "bad-output"),
}


@pytest.fixture
def wad(tmp_path, monkeypatch):
    """A built WAD with an awkward name. The current and temporary folders have them too."""
    folder = tmp_path / "my {out} maps"
    (folder / "-tmp {in}").mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.setattr(tempfile, "tempdir", str(folder / "-tmp {in}"))

    path = folder / "-a {in}.wad"
    path.write_bytes(nodeforge.build_bytes(pack(platform_room().lumps()))[0])
    return path


def bench(capsys, *arguments, commands=(), status=0):
    flags = [word for command in commands for word in ("--command", command)]
    assert main(["bench", *map(str, arguments), *flags, "--json"]) == status
    return json.loads(capsys.readouterr().out)


def test_every_builder_gets_its_row_and_none_harms_the_corpus(wad, capsys):
    before = wad.read_bytes()
    commands = []
    for name, (code, has_output, _) in BEHAVIOURS.items():
        Path(name).write_text(
            "import os, sys, time; from shutil import copyfile as copy\n"
            f"source, out, good = sys.argv[1], sys.argv[-1], {str(wad)!r}\n"
            f"with open({str(wad.with_name('log'))!r}, 'a') as log: print({name!r}, file=log)\n"
            f"{code}\n"
        )
        commands.append(f'"{sys.executable}" -S {{cwd}}/{name} {{in}}' + " {out}" * has_output)
    commands.append("./absent {in}")

    document = bench(capsys, wad, "--rounds", 2, "--timeout", 4, commands=commands)

    (file,) = document["files"]
    ours, *others, absent = file["results"]
    results = dict(zip(BEHAVIOURS, others, strict=True))
    assert {name: each["outcome"] for name, each in results.items()} == {
        name: outcome for name, (_, _, outcome) in BEHAVIOURS.items()
    }
    assert (ours["outcome"], absent["outcome"]) == ("ok", "missing")
    assert results["exits"]["cause"].endswith("status 1. Its last line was: too many segs")
    assert results["hangs"]["seconds"] is None

    # The rounds are interleaved, and one that wrote no single WAD is not run again.
    second_round = ["good", "reads", "in-place", "own-name", "copies", "garbage", "empty"]
    assert Path("log").read_text().split() == [*BEHAVIOURS, *second_round]

    segs = len(dict(unpack(before))["SEGS"]) // 12
    assert (file["lines"], ours["maps"][0]["figures"]["segs"], len(ours["times"])) == (8, segs, 2)
    assert wad.read_bytes() == before
    assert not list(Path("-tmp {in}").iterdir())

    assert document["nodeforge_bench"] == 1
    for key in [*document, *document["machine"], *file, *ours, *ours["maps"][0]]:
        assert re.search(f'`"?{key}[`"]', MANUAL), key


def test_the_manuals_builders_work(wad, capsys):
    program("zdbsp")
    program("glbsp")
    example = shlex.split(re.search(r"nodeforge bench corpus (.*)", MANUAL)[1])
    commands = re.findall(r"\| `((?:zdbsp|glbsp|nodeforge) [^`]*)` \|", MANUAL)

    document = bench(capsys, ".", *example, "--rounds", 1, commands=commands)

    maps = {
        builder["command"]: result["maps"][0]
        for builder, result in zip(
            document["builders"], document["files"][0]["results"], strict=True
        )
    }
    assert {command: (each["nodes"], each["gl"]) for command, each in maps.items()} == {
        "nodeforge build {in} -o {out} --reject zero": ("regular", ""),
        "zdbsp -R {in} -o {out}": ("regular", ""),
        "glbsp {in} -o {out}": ("regular", "v2"),
        "zdbsp -R {in}": ("regular", ""),
        "nodeforge build {in} --in-place": ("regular", ""),
        "glbsp {in}": ("", "v2"),
    }
    assert Path("race.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("kind", "options"), [("doom", {"gl": "v2"}), ("udmf", {"reject": "zero"})]
)
def test_builders_get_the_maps_unbuilt_unless_asked(tmp_path, kind, options):
    bare = [
        *platform_room().lumps(kind),
        ("DEHACKED", b"kept"),
        *platform_room().lumps(kind, "E1M1"),
    ]
    built = nodeforge.build_bytes(pack(bare), options=nodeforge.Options(**options))[0]
    path = tmp_path / "a.wad"
    path.write_bytes(built)

    def without_vertices(lumps):  # which keep those that the old tree added
        return [lump for lump in lumps if lump[0] != "VERTEXES"]

    sample = read_sample(str(path), as_is=False)
    assert without_vertices(unpack(b"".join(sample.chunks))) == without_vertices(bare)
    assert (sample.map_names, sample.lines) == (["MAP01", "E1M1"], 16)
    assert b"".join(read_sample(str(path), as_is=True).chunks) == built != pack(bare)


def test_inputs_that_cannot_be_read_are_named(wad, capsys):
    Path("cut.wad").write_bytes(wad.read_bytes()[:-5])
    Path("notes.txt").write_text("no map")
    document = bench(capsys, "cut.wad", "notes.txt", "absent.wad", status=1)
    assert sorted(document["unread"]) == ["absent.wad", "cut.wad", "notes.txt"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--command", "zdbsp"], "needs {in}"),
        (["--command", " "], "names no program"),
        (["--command", "zdbsp '{in}"], "quote is not closed"),
        (["--rounds", "0"], "--rounds must be"),
        (["--timeout", "nan"], "--timeout must be"),
        (["--plot", "a.wad"], "must end in .png"),
        ([], "no WAD with a map"),
    ],
)
def test_wrong_usage_is_refused(tmp_path, arguments, message):
    with pytest.raises(UsageError, match=message):
        main(["bench", str(tmp_path), *arguments])


def test_a_command_is_split_without_a_shell(wad):
    assert words_of(r'"C:\My Tools\bsp.exe" #1 $HOME *') == [
        r"C:\My Tools\bsp.exe",
        "#1",
        "$HOME",
        "*",
    ]

    arguments = arguments_of("nodeforge {in} --output={out} {x}", str(wad), "b c")
    assert arguments[3:] == [str(wad), "--output=b c", "{x}"]

    Path("builder.py").touch()
    relative, redirection = likely_mistakes("python builder.py {in} > {out}")
    assert "{cwd}/builder.py" in relative
    assert "no shell" in redirection


def made_up(labels, *files):
    """Return a benchmark in which each file gives each builder's seconds, or None for a failure."""
    builders = [Builder(label=label, command=label) for label in labels]
    benchmark = Benchmark(
        version="", machine={"cores": 1}, rounds=1, timeout=1, as_is=False, builders=builders
    )
    for times in files:
        results = [
            Result(builder=label, outcome="ok" if seconds else "timeout", seconds=seconds)
            for label, seconds in zip(labels, times, strict=True)
        ]
        benchmark.files.append(FileResults(path="a.wad", lines=100, results=results))
    return benchmark


def test_failing_on_a_slow_map_makes_no_builder_look_fast():
    benchmark = made_up(["ours", "quitter", "absent"], (1, 2, None), (50, None, None), (3, 6, None))

    title, _, _, _, *rows = total_lines(benchmark)
    assert "figures for the 2 that" in title
    assert [[cell.strip() for cell in row.split("|")[2:5]] for row in rows] == [
        ["3 ok", "4.000", "1.00x"],
        ["2 ok, 1 timeout", "8.000", "0.50x"],
        ["3 timeout", "", ""],
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("times", [(1, 2), (None, None)])
def test_a_label_stays_text(tmp_path, times):
    benchmark = made_up(["ours", "_$\\bad$ <b>|\x1b\u5730"], times)
    assert r"| _$\bad$ <b>\|\x1b" in file_lines(benchmark.files[0])[5]

    plot(benchmark, tmp_path / "plot.svg")
    ElementTree.parse(tmp_path / "plot.svg")
    assert r"_$\bad$ &lt;b&gt;|\x1b\u5730" in (tmp_path / "plot.svg").read_text()
