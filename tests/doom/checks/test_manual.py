"""The tables of docs/findings.md say just what the rows in the code say."""

from pathlib import Path

import pytest

from nodeforge.core.findings import Kind
from nodeforge.doom.checks import kinds as doom_kinds
from nodeforge.doom.model.limits import VANILLA
from nodeforge.doom.play.engines import ENGINES, NO_LIMITS
from nodeforge.quake3.checks import kinds as quake3_kinds

PAGE = Path(__file__).parents[3] / "docs/findings.md"


def table_under(heading):
    """Return the rows of a section's table, without its two lines of header."""
    section = PAGE.read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [line for line in section.splitlines() if line.startswith("|")][2:]


def finding_rows(module):
    kinds = [value for value in vars(module).values() if isinstance(value, Kind)]
    return [f"| `{kind.code}` | {severity(kind)} | {kind.meaning} |" for kind in kinds]


def severity(kind):
    return f"{kind.severity}, breaks" if kind.breaks else kind.severity


def names(values):
    if values is None:
        return "any"
    return ", ".join(f"`{value}`" for value in values) or "none"


def engine_row(engine):
    assert engine.limits in (VANILLA, NO_LIMITS), "the page has no name for these limits"
    cells = [
        engine.name,
        names(engine.map_formats),
        names(engine.node_formats),
        names(engine.namespaces),
        names(engine.blockmap_formats),
        "vanilla's" if engine.limits else "none",
        "; ".join(engine.builds) or "nothing",
        "; ".join(engine.needs),
    ]
    return f"| {' | '.join(cells)} |"


@pytest.mark.parametrize(("game", "module"), [("Doom", doom_kinds), ("Quake 3", quake3_kinds)])
def test_every_finding_is_explained(game, module):
    assert table_under(game) == finding_rows(module)


def test_every_engine_is_listed():
    assert table_under("Engines") == [engine_row(engine) for engine in ENGINES]
