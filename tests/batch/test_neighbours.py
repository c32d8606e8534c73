"""What lies beside a WAD, on disk or in its archive: demos, and a .gwa."""

import io
import zipfile

import pytest

from nodeforge import Options, build, build_bytes, check
from nodeforge.batch import demos
from nodeforge.bench.corpus import read_sample
from nodeforge.cli import zdbsp
from tests.doom.pipeline.test_kept_for_others import codes, hall, old_map
from tests.support.engines import walk
from tests.support.wads import built, pack, unpack

DEMO = walk(10)


@pytest.fixture(scope="module")
def wad():
    return pack(old_map())


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


def statuses(report):
    return [each.status for file in report.files for each in file.maps]


# Demos


@pytest.mark.parametrize(
    ("others", "status"),
    [
        ({"demos/run.lmp": DEMO}, "unchanged"),
        ({"levels/RUN.DAT": DEMO}, "unchanged"),
        ({"DEMO1": DEMO}, "unchanged"),
        ({"z.wad": pack([("DEMO1", DEMO)])}, "unchanged"),
        ({"z.zip": zipped({"in.zip": zipped({"run.lmp": DEMO})})}, "unchanged"),
        ({"z.zip": zipped({"z.wad": pack([("DEMO1", DEMO)])})}, "unchanged"),
        ({"run.lmp": walk(10, 20), "umapinfo.txt": b"map MAP20 {}"}, "unchanged"),
        ({"run.lmp": walk(10, 20), "z.wad": pack([("UMAPINFO", b"map MAP20 {}")])}, "unchanged"),
        ({"run.lmp": walk(10, 20)}, "built"),
        ({"playpal.lmp": bytes(range(256)) * 3}, "built"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, dict) else value,
)
def test_a_demo_counts_anywhere_in_the_archive(wad, others, status):
    for holder in ({"levels/a.wad": wad}, {"a.zip": zipped({"a.wad": wad})}):
        _, report = build_bytes(zipped(holder | others))
        assert [each.status for each in report.maps] == [status]


@pytest.mark.parametrize(
    ("name", "data", "status"),
    [
        ("in/run.lmp", DEMO, "unchanged"),
        ("in/RUN", DEMO, "unchanged"),
        ("in/playpal.lmp", bytes(768), "built"),
        ("in/below/run.lmp", DEMO, "built"),
        ("run.lmp", DEMO, "built"),
        ("in/other.wad", pack([("DEMO1", DEMO)]), "built"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_loose_demo_counts_in_its_own_folder(tmp_path, wad, name, data, status):
    (tmp_path / "in" / "below").mkdir(parents=True)
    (tmp_path / name).write_bytes(data)

    for source, content in (("a.wad", wad), ("a.pk3", zipped({"maps/map01.wad": wad}))):
        (tmp_path / "in" / source).write_bytes(content)
        assert statuses(build(tmp_path / "in" / source, tmp_path / source)) == [status]


def test_a_folder_is_searched_once_and_only_likely_files_are_read_whole(tmp_path, wad, monkeypatch):
    for name, data in {"a.wad": wad, "b.wad": wad, "a.txt": b"maps", "run.lmp": DEMO}.items():
        (tmp_path / name).write_bytes(data)

    read = []
    monkeypatch.setattr(demos, "read_file", lambda path: read.append(path.name) or DEMO)
    build([tmp_path / "a.wad", tmp_path / "b.wad"], in_place=True)
    assert read == ["run.lmp"]


def test_resume_notices_a_demo_that_comes_or_goes(tmp_path, wad):
    inputs = [tmp_path / "a.wad", tmp_path / "a.txt.wad"]
    for path in inputs:
        path.write_bytes(wad)

    def run():
        report = build(inputs, tmp_path / "out")
        return report.files[0].resumed, (tmp_path / "out" / "a.wad").read_bytes() == wad

    assert [run(), run()] == [(False, False), (True, False)]
    (tmp_path / "run.lmp").write_bytes(DEMO)
    assert [run(), run()] == [(False, True), (True, True)]
    (tmp_path / "run.lmp").unlink()
    assert run() == (False, False)


def test_an_editors_build_and_a_race_are_real_builds(tmp_path):
    source = tmp_path / "a.wad"
    source.write_bytes(pack([*old_map(), ("DEMO1", DEMO)]))

    assert zdbsp.main([str(source), "-o", str(tmp_path / "b.wad")]) == 0
    assert dict(unpack((tmp_path / "b.wad").read_bytes()))["NODES"] != dict(old_map())["NODES"]

    sample = b"".join(read_sample(str(source), as_is=True).chunks)
    assert unpack(sample) == old_map()


# A .gwa


def parted(lumps):
    """Return a WAD and its .gwa."""
    is_gl = [name.startswith("GL_") for name, _ in lumps]
    own = [lump for lump, gl in zip(lumps, is_gl, strict=True) if not gl]
    return pack(own), pack([lump for lump, gl in zip(lumps, is_gl, strict=True) if gl])


def write_pair(path, pair):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(pair[0])
    path.with_suffix(".gwa").write_bytes(pair[1])


def read_pair(path):
    pair = path.read_bytes(), path.with_suffix(".gwa").read_bytes()
    return tuple(pack(unpack(data)) for data in pair)


@pytest.fixture(scope="module")
def pairs():
    """An old WAD and .gwa, and what a build of the same lumps in one WAD gives."""
    old = old_map(gl="v5", pvs=True)
    assert parted(old)[1] != parted(built(old))[1]
    return parted(old), parted(built(old))


@pytest.mark.parametrize("way", ["in place", "to a file", "mirrored"])
def test_a_gwa_is_renewed_in_its_version_and_then_stays(tmp_path, pairs, way):
    old, new = pairs
    source = tmp_path / "in" / "a.wad"
    target = source if way == "in place" else tmp_path / "out" / "a.wad"
    write_pair(source, old)

    report = build(source.parent, target.parent) if way == "mirrored" else build(source, target)
    assert read_pair(target) == new
    assert source == target or read_pair(source) == old
    assert not any(file.warnings for file in report.files)

    assert statuses(build(target, in_place=True)) == ["unchanged"]
    assert read_pair(target) == new


def test_a_gwa_is_renewed_in_an_archive(pairs):
    old, new = pairs
    data, _ = build_bytes(zipped({"x/A.GWA": old[1], "x/a.wad": old[0]}))

    members = zipfile.ZipFile(io.BytesIO(data))
    assert tuple(pack(unpack(members.read(name))) for name in ("x/a.wad", "x/A.GWA")) == new
    assert build_bytes(data)[0] == data


@pytest.mark.parametrize("options", [Options(), Options(repair=True)])
def test_a_gwa_stays_with_a_map_that_stays(tmp_path, pairs, options):
    write_pair(tmp_path / "a.wad", pairs[0])
    (tmp_path / "run.lmp").write_bytes(DEMO)
    build(tmp_path / "a.wad", tmp_path / "b.wad", options=options)
    assert read_pair(tmp_path / "b.wad") == pairs[0]


@pytest.mark.parametrize("gl", ["none", "v2", "xgln"])
def test_a_gwa_keeps_its_version_whatever_the_wad_is_to_get(tmp_path, pairs, gl):
    path = tmp_path / "a.wad"
    write_pair(path, pairs[0])
    build(path, in_place=True, options=Options(gl=gl))

    first = read_pair(path)
    assert unpack(first[1])[1:] == unpack(pairs[1][1])[1:]
    build(path, in_place=True, options=Options(gl=gl))
    assert read_pair(path) == first


@pytest.mark.parametrize("options", [Options(), Options(repair=True), Options(maps="MAP09")])
def test_the_gwa_of_an_earlier_output_is_made_to_fit_the_new_one(tmp_path, options):
    write_pair(tmp_path / "b.wad", parted(old_map(gl="v5") + old_map("MAP02", gl="v5")))
    (tmp_path / "a.wad").write_bytes(pack(built(hall().pillar(5, 800, 30, 830).lumps())))
    build(tmp_path / "a.wad", tmp_path / "b.wad", options=options)

    (result,) = check(tmp_path / "b.wad").files[0].maps
    assert (result.gl, result.verdict) == ("v5", "ok")
    assert "GL_MAP02" not in dict(unpack(read_pair(tmp_path / "b.wad")[1]))


def test_the_rest_of_a_gwa_is_kept(tmp_path):
    wad, gwa = parted(old_map(gl="v2") + old_map("MAP02", gl="v2"))
    lumps = [("NOTE", b"mine"), *unpack(gwa)]
    write_pair(tmp_path / "a.wad", (wad, pack(lumps)))
    build(tmp_path / "a.wad", in_place=True, options=Options(maps="MAP01"))

    new = unpack(read_pair(tmp_path / "a.wad")[1])
    assert (new[0], new[6:]) == (lumps[0], lumps[6:]) and new[1:6] != lumps[1:6]


def test_a_gwa_that_still_goes_with_the_input_is_not_touched(tmp_path, pairs):
    write_pair(tmp_path / "a.wad", pairs[0])
    report = build(tmp_path / "a.wad", tmp_path / "a.new")
    assert read_pair(tmp_path / "a.wad") == pairs[0]
    assert codes(report.files[0]) == ["gwa-left"]

    # Of two WADs with one .gwa, it is the .wad's.
    assert build([tmp_path / "a.new", tmp_path / "a.wad"], in_place=True).ok
    assert read_pair(tmp_path / "a.wad") == pairs[1]


def test_a_damaged_gwa_is_left_with_a_warning(tmp_path, pairs):
    write_pair(tmp_path / "a.wad", (pairs[0][0], b"PWAD cut"))
    (file,) = build(tmp_path / "a.wad", in_place=True).files
    assert (file.status, codes(file)) == ("built", ["gwa-stale"])
    assert (tmp_path / "a.gwa").read_bytes() == b"PWAD cut"
