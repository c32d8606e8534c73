"""Every suite of scripts/bench.py runs at toy size, and prints real figures."""

import importlib
import math
import re
from pathlib import Path

import pytest

from nodeforge.core.jit.store import cache_root
from nodeforge.doom.pipeline.wad import maps_in
from tests.support.sketch import pillar_grid
from tests.support.wads import built, pack

SCRIPTS = Path(__file__).parents[2] / "scripts"

# For each table that a suite prints: how many rows are nodeforge's, and the columns that must be
# above zero in them. Some times are left out, since at toy size they round to zero.
TABLES = {
    "wad": [(4, ["s", "MB", "segs", "subsectors", "depth", "visplanes peak"])],
    "thousand": [(3, ["s", "MB"]), (1, ["s", "gain"])],
    "gl": [(1, ["s", "MB"])],
    "textmap": [(1, ["MB", "MB/s"])],
    "reject": [(2, ["visible pairs"])],
    "default": [(1, ["s", "MB"])],
    "archive": [(1, ["s", "MB"]), (2, ["s", "MB"])],
    "scale": [(1, ["s", "segs"]), (1, ["s", "segs"])],
    "sight": [(4, ["peak MB", "visible pairs"])],
    "cores": [(2, ["speed"])],
    "shapes": [(3, ["ms", "growth"])],
    "spread": [(2, ["s", "MB", "speed"])],
    "generate": [(2, ["s", "MB", "speed"])],
    "check": [(2, ["s", "MB", "speed"])],
    "stages": [(7, []), (1, ["billion pairs a second"])],
    "stalls": [(15, ["growth"]), (4, ["against plain"])],
    "start-up": 6 * [(1, ["s", "MB"])],
    "quake3": [(1, ["s"])],
    "quake3-meshes": [(1, ["s", "surfaces", "vertices", "triangles", "area"])],
    "quake3-vis": [(1, ["s on 1", "s on 2"])],
    "light": [(2, ["s", "two cores", "pages"])],
    "quake3-whole": [(2, ["s", "s in steps", "s of -vis"])],
    "light-scale": [(1, ["s", "growth", "fine pages", "fine MB"])],
    "quake3-halls": [(2, ["s", "s without"])],
}
NAME_COLUMNS = {"command", "file", "map", "stage", "outcome", "option"}


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    return importlib.import_module("bench")


def tables_in(text):
    """Return each printed table as a list of rows, keyed by column name."""
    tables = []
    for table in re.findall(r"(?m)(?:^\|.*\n)+", text):
        lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]
        names, _rule, *rows = lines
        tables.append([dict(zip(names, row, strict=True)) for row in rows])
    return tables


def number(cell):
    return float(cell.replace(",", "").rstrip("x%"))


def test_every_suite_is_listed_here(bench):
    assert set(bench.suites.SUITES) == set(TABLES)


@pytest.mark.parametrize("suite", TABLES)
def test_a_suite_prints_real_figures(bench, suite, capsys):
    bench.main([suite, "--toy"])

    tables = tables_in(capsys.readouterr().out)
    for rows, (count, positive) in zip(tables, TABLES[suite], strict=True):
        ours = [row for row in rows if row.get("command", "nodeforge").startswith("nodeforge")]
        assert len(ours) == count

        for row in ours:
            assert row.pop("exit", "") in ("", "0")
            figures = {name: number(row[name]) for name in row.keys() - NAME_COLUMNS}
            assert all(math.isfinite(figure) for figure in figures.values()), row
            assert all(figures[name] > 0 for name in positive), row

    if suite == "stages":
        assert sum(number(row["share"]) for row in tables[0]) > 0


def test_an_unbuilt_copy_has_the_same_lines_and_no_built_lump(bench, tmp_path):
    lumps = built(pillar_grid(2, 2).lumps())
    (tmp_path / "a.wad").write_bytes(pack(lumps))

    (bare,) = maps_in(bench.suites.unbuilt(tmp_path / "a.wad", tmp_path).read_bytes())
    for name in ("NODES", "SEGS", "SSECTORS", "BLOCKMAP", "REJECT"):
        assert dict(lumps)[name] and not bare.data(name)
    assert bare.data("LINEDEFS") == dict(lumps)["LINEDEFS"]


def test_a_release_runs_its_own_code_with_its_own_cache(bench, tmp_path, capsys):
    # This release only notes down its cache folder.
    log = tmp_path / "log"
    cli = tmp_path / "old/nodeforge/cli"
    cli.mkdir(parents=True)
    (cli.parent / "__init__.py").touch()
    (cli.parent / "__main__.py").write_text("from nodeforge.cli.main import run\nrun()\n")
    (cli / "__init__.py").touch()
    (cli / "main.py").write_text(
        "import os\n"
        "def run():\n"
        f"    with open({str(log)!r}, 'a') as log:\n"
        "        print(os.environ['NODEFORGE_CACHE'], file=log)\n"
    )

    bench.main(["thousand", "--toy", "--release", str(tmp_path / "old")])

    rows, _ = tables_in(capsys.readouterr().out)
    labels = [row["command"] for row in rows if row["command"].startswith("nodeforge")]
    assert labels[1::2] == [f"{label} (release old)" for label in labels[::2]]
    assert log.read_text().splitlines() == 3 * [str(cache_root().resolve() / "releases/old")]


@pytest.mark.parametrize(
    ("suite", "folder", "message"),
    [("thousand", SCRIPTS, "is not a checkout"), ("cores", SCRIPTS.parent, "works only with")],
)
def test_a_release_that_cannot_be_run_is_refused(bench, suite, folder, message, capsys):
    with pytest.raises(SystemExit):
        bench.main([suite, "--toy", "--release", str(folder)])
    assert message in capsys.readouterr().err
