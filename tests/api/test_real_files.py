"""The functions for maps in memory, beside the command and other builders, on real maps."""

import numpy as np
import pytest

import nodeforge
from nodeforge.cli.main import main
from tests.support.installed import corpus, corpus_names, freedoom, freedoom_map
from tests.support.peers import peer
from tests.support.wads import pack

# Blasphemer's maps are at vanilla's limits, where comparing views takes long.
QUICK = [name for name in corpus_names()[::4] if not name.startswith("blasphemer/")]


@pytest.mark.parametrize("name", ["freedm.wad", *QUICK])
def test_build_bytes_gives_the_bytes_of_the_command(name, tmp_path):
    path = freedoom(name) if name == "freedm.wad" else corpus() / "doom" / name
    output = tmp_path / path.name
    status = main(["build", str(path), "-o", str(output), "--ignore-demos", "--quiet"])
    data, report = nodeforge.build_bytes(
        path.read_bytes(), options=nodeforge.Options(ignore_demos=True)
    )
    assert data == output.read_bytes()
    assert report.ok == (status == 0) and report.maps


@pytest.mark.parametrize(
    ("builder", "flags", "formats"),
    [
        ("zdbsp", "-R", ["regular", None]),
        ("zdbsp", "-R -z", ["znod", None]),
        ("zdbsp", "-R -X -g", ["xnod", "xgln"]),
        ("zdbsp", "-R -g -5", ["regular", "v5"]),
        ("zdbsp", "-R -x", ["v2", "v2"]),
        ("glbsp", "-xr -normal -v1", ["regular", "v1"]),
        ("glbsp", "-xr -normal -v3", ["regular", "v3"]),
        ("glbsp", "-xr -normal -v5", ["znod", "v5"]),
    ],
)
def test_other_builders_trees_are_read(builder, flags, formats, tmp_path):
    lumps = peer(builder, tmp_path, freedoom_map("MAP01"), *flags.split())
    (found,) = nodeforge.read_maps(pack(lumps))
    assert [tree and tree.format for tree in (found.tree, found.gl_tree)] == formats

    own = nodeforge.build_tree(found.level)
    spots = found.level.things()[:, :2] + 0.5
    for tree in filter(None, (found.tree, found.gl_tree)):
        assert len(tree.polygons()) == tree.subsector_count
        sectors = tree.subsector_sectors()[tree.locate(spots)]
        assert np.array_equal(sectors, own.subsector_sectors()[own.locate(spots)])
