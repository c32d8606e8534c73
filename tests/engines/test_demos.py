"""Released demos stay in sync after a default build."""

import shutil
import zipfile

import pytest

from nodeforge import Options, build, build_bytes
from nodeforge.bench.corpus import without_demos
from tests.support.engines import freedoom_demos, ghost, play
from tests.support.installed import corpus, freedoom
from tests.support.wads import unpack


@pytest.mark.parametrize(
    ("archive", "wad", "movie", "patch"),
    [
        ("cydreams.zip", "Cyber110.wad", "30cyx1904", "Cyber110.deh"),
        ("hr.zip", "HR.WAD", "hqr-4339", ""),
    ],
)
def test_a_movie_beside_its_megawad_gives_its_statistics(tmp_path, archive, wad, movie, patch):
    classics = corpus() / "classics"
    with zipfile.ZipFile(classics / archive) as members:
        members.extractall(tmp_path)
    demo = classics / f"{movie}.lmp"
    shutil.copy(demo, tmp_path)

    # The WAD's own demos would protect its maps whether the movie was found or not.
    (tmp_path / wad).write_bytes(without_demos((tmp_path / wad).read_bytes()))

    def statistics(folder, **options):
        assert build(tmp_path / wad, folder / "built.wad", options=Options(**options)).ok
        more = ["-mb", "64", "-statdump", "out.txt", "-merge", "built.wad"]
        more += ["-deh", tmp_path / patch] if patch else []
        play("chocolate-doom", folder, [], demo.read_bytes(), *more)
        return (folder / "out.txt").read_text().split()

    wanted = (classics / f"{movie}.statdump").read_text().split()
    assert statistics(tmp_path / "default") == wanted
    assert statistics(tmp_path / "same grid", blockmap="regular") == wanted
    assert statistics(tmp_path / "other", blockmap_style="boom", maps="MAP01-MAP04") != wanted


def test_freedooms_demos_stay_in_sync_while_other_maps_are_built(tmp_path):
    results = {
        iwad: build_bytes(freedoom(iwad).read_bytes())
        for iwad in ("freedoom1.wad", "freedoom2.wad")
    }
    for iwad, demo, lumps in freedoom_demos():
        data, report = results[iwad]
        maps = unpack(data)
        first = maps.index(lumps[0])

        assert "built" in [each.status for each in report.maps]
        new = ghost(tmp_path, maps[first : first + len(lumps)], demo, iwad=iwad)
        assert new == ghost(tmp_path, lumps, demo, iwad=iwad)
