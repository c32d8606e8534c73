"""The way through a map stays short, and has a place for a new comparison."""

import inspect

from nodeforge.cli.main import main
from nodeforge.doom.bsp import build
from nodeforge.doom.model.messages import SENTENCES, message
from nodeforge.doom.play import rules
from tests.support.random_maps import mesh
from tests.support.sketch import pillar_grid
from tests.support.wads import built, pack, rebuild


def test_the_search_is_a_few_calls_below_the_command(tmp_path, monkeypatch):
    depths = []
    grow = build.grow

    def measure_and_grow(*arguments):
        depths.append(len(inspect.stack(0)) - here)
        return grow(*arguments)

    (tmp_path / "a.wad").write_bytes(pack(pillar_grid(2, 2).lumps()))
    monkeypatch.setattr(build, "grow", measure_and_grow)
    here = len(inspect.stack(0))

    assert main(["build", str(tmp_path / "a.wad"), "--in-place", "--reject", "zero", "-q"]) == 0
    assert 0 < max(depths) <= 16


def test_a_made_up_comparison_takes_one_row_and_one_function(monkeypatch):
    def more_segs(old, new):
        extra = new.tree.counts["segs"] - old.tree.counts["segs"]
        if extra > 0:
            yield message("more-segs", extra=extra)

    old = built(mesh(1, 10).lumps(), effort="best")
    assert built(old) != old

    monkeypatch.setitem(SENTENCES, "more-segs", ("change", "there are {extra} more segs"))
    monkeypatch.setattr(rules, "RULES", [*rules.RULES, rules.Rule("nodes", more_segs)])

    new, report = rebuild(old)
    (kept,) = report.messages
    assert new == old
    assert (kept.code, kept.figures["loss"]["code"]) == ("nodes-kept", "more-segs")

    new, report = rebuild(old, nodes="xnod")
    assert [each.code for each in report.messages] == ["nodes-changed"]
    assert "more segs" in report.changes[0]
