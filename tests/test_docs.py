import re
import runpy
import shutil
from pathlib import Path

import pytest

import nodeforge
from nodeforge.cli import main, q3map2, zdbsp
from nodeforge.options import CHOICES

ROOT = Path(__file__).parents[1]


def test_the_example_of_a_kernel_runs(tmp_path):
    code = re.search(r"```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.S)[1]
    assert "assert " in code
    (tmp_path / "example.py").write_text(code)
    runpy.run_path(str(tmp_path / "example.py"))


@pytest.mark.parametrize("option", CHOICES)
def test_every_option_has_its_row(option):
    assert f"| `--{option.replace('_', '-')}` |" in (ROOT / "docs/commands.md").read_text()


@pytest.mark.parametrize(
    "page", ["README.md", *sorted(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))]
)
def test_the_commands_of_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("idgames").mkdir()
    for name in ("mymap.wad", "megawad.wad", "playable.wad", "idgames/a.wad"):
        nodeforge.build(ROOT / "data/sample.wad", name)
    shutil.copytree(ROOT / "data/quake3", "baseq3")
    shutil.copy("baseq3/maps/arena.map", "arena.map")
    for line in re.findall(r"(?m)^    (nodeforge\b[^#\n]*)", (ROOT / page).read_text()):
        name, *arguments = line.split()
        if arguments[0] == "setup":  # which takes minutes on a new cache, and has its own tests
            continue
        command = {"nodeforge-zdbsp": zdbsp, "nodeforge-q3map2": q3map2}.get(name, main)
        assert command.main(arguments) == 0, line


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_every_link_leads_to_a_page_and_a_heading():
    dead = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                dead.append(f"{page.name}: {name}#{anchor}")
    assert dead == []
