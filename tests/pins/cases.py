"""The builds whose bytes are pinned, on maps of our own. Run this module to renew the pins."""

import hashlib
import json
import tempfile
import zlib
from pathlib import Path

import nodeforge
from tests.support.sketch import Sketch, platform_room
from tests.support.wads import pack, unpack

PINS = Path(__file__).with_name("pins.json")
DATA = Path(__file__).parents[2] / "data"

FAMILIES = ("rooms", "caves", "arena", "city", "maze", "spiral", "tricks", "palace")
GL_STREAMS = ("xgln", "zgln", "xgl2", "zgl2", "xgl3", "zgl3")
RMB_OPTIONS = "BLIND 1 (3 4)\nSAFE 2 (9)\nLENGTH 6\nLEFT 11\nDOOR 1\nDISTANCE 900\nEXCLUDE 1 2\n"

# A case is a map and its options. A generated map is named family-lines-format.
CASES = [
    *[(f"{family}-1000-doom", {}) for family in FAMILIES],
    *[(f"{family}-1000-fractions", {"reject": "full"}) for family in FAMILIES],
    *[("tricks-1000-" + kind, {}) for kind in ("hexen", "udmf")],
    *[("caves-1000-doom", {"nodes": name}) for name in ("deep", "xnod", "znod", *GL_STREAMS)],
    *[("caves-1000-doom", {"gl": name}) for name in ("v1", "v2", "v3", "v4", "v5", "xgln")],
    *[("caves-1000-fractions", {"nodes": name}) for name in ("xgln", "xgl2")],
    *[("caves-1000-doom", {"blockmap_style": s}) for s in ("smallest", "id", "boom", "mbf")],
    *[(f"{f}-1000-doom", {"effort": e}) for f in ("rooms", "caves") for e in ("fast", "best")],
    *[(f"{family}-1000-doom", {"pvs": True}) for family in ("rooms", "tricks")],
    ("rooms-1000-doom", {"blockmap": "xbm1"}),
    ("rooms-1000-doom", {"rmb": RMB_OPTIONS}),
    ("caves-40000-udmf", {}),  # large enough to be grown as subtrees
    *[(kind, {}) for kind in ("psx", "psx-final", "doom64", "effects", "sample")],
    *[("quake3", {"vis": level, "light": "none"}) for level in ("none", "fast", "full")],
    ("quake3", {}),
    ("quake3", {"bounces": 2, "samples": 3, "dirt": True, "deluxe": True}),
]


def name_of(case):
    source, options = case
    settings = [key if key == "rmb" else f"{key}={value}" for key, value in options.items()]
    return " ".join([source, *settings])


def digest_of(case):
    source, options = case
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if source == "quake3":
            data = _compile_quake3(folder, options)
        else:
            data = _build_doom(folder, _bare_map(folder, source), options)
    return hashlib.sha256(data).hexdigest()


def _bare_map(folder, source):
    if source == "sample":
        return (DATA / "sample.wad").read_bytes()

    if source == "effects":
        sketch = Sketch().box(0, 0, 640, 512).thing(32, 32)
        for sector, special in enumerate((1080, 1084, 1085, 1086, 1087), 1):
            x = 100 * sector
            sketch.loop([(x, 90 + x // 3), (x + 30, 400), (x + 70, 150)], sector, 0)
            sketch.lines[-1].special = special
            sketch.lines[-1].tag = 45
        return pack(sketch.lumps())

    if source in ("psx", "psx-final", "doom64"):
        return pack(platform_room().pillar(20.25, 300.5, 70.125, 350).lumps(source))

    family, lines, kind = source.split("-")
    manifest = nodeforge.generate(
        folder,
        family=family,
        lines=int(lines),
        format=kind.replace("fractions", "udmf"),
        fractions=kind == "fractions",
        build=False,
    )
    return (folder / manifest["files"][0]["file"]).read_bytes()


def _build_doom(folder, bare, options):
    if "rmb" in options:
        (folder / "options.rej").write_text(options["rmb"])
        options = options | {"rmb": folder / "options.rej"}

    (folder / "in.wad").write_bytes(bare)
    report = nodeforge.build(
        folder / "in.wad", folder / "out.wad", options=nodeforge.Options(**options)
    )
    assert report.ok, report

    # Compressed bytes follow the library's version, so what they hold is pinned instead.
    lumps = unpack((folder / "out.wad").read_bytes())
    return pack([(name, _inflated(data)) for name, data in lumps])


def _inflated(lump):
    if lump[:4] in (b"ZNOD", b"ZGLN", b"ZGL2", b"ZGL3"):
        return lump[:4] + zlib.decompress(lump[4:])
    return lump


def _compile_quake3(folder, options):
    source = DATA / "quake3/maps/arena.map"
    report = nodeforge.compile_quake3(source, folder / "arena.bsp", **options)
    assert report.ok, report
    return b"".join(path.read_bytes() for path in sorted(folder.iterdir()))


if __name__ == "__main__":
    pins = {name_of(case): digest_of(case) for case in CASES}
    PINS.write_text(json.dumps(pins, indent=1) + "\n")
