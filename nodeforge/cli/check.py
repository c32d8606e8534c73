"""`nodeforge check`."""

import argparse
import dataclasses
import json

from nodeforge.cli.console import FAILED, add_common_arguments, progress_bar, say, show
from nodeforge.options import DEFAULT_RAYS, DEFAULT_VIEWPOINTS
from nodeforge.reports import SCHEMA_VERSION, FileCheck, Finding, MapCheck

HELP = "judge the output of any node builder"
EXAMPLES = """\
Look for faults in built maps. Faults give exit status 1; warnings do not.

examples:
  nodeforge check playable.wad
  nodeforge check megawad.wad --maps MAP07 --json
  nodeforge check arena.bsp
"""
_SHOWN_OF_A_KIND = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT")
    parser.add_argument("--json", action="store_true", help="print every finding and figure")
    parser.add_argument("--maps", metavar="NAMES", help="only these, such as MAP01,MAP05-MAP09")
    parser.add_argument(
        "--rays", type=int, default=DEFAULT_RAYS, metavar="N", help="to try visibility with"
    )
    parser.add_argument(
        "--viewpoints",
        type=int,
        default=DEFAULT_VIEWPOINTS,
        metavar="N",
        help="to count visplanes from",
    )
    add_common_arguments(parser)


def run(parsed: argparse.Namespace) -> int:
    from nodeforge.batch.check import check

    with progress_bar(parsed.quiet) as progress:
        report = check(
            parsed.inputs,
            maps=parsed.maps,
            rays=parsed.rays,
            viewpoints=parsed.viewpoints,
            jobs=parsed.jobs,
            progress=progress,
        )
    if parsed.json:
        document = {"schema": SCHEMA_VERSION, "ok": report.ok, **dataclasses.asdict(report)}
        print(json.dumps(document, indent=1))
    for file in report.files:
        if file.cause:
            say("error", file.path, file.cause)
        elif not parsed.json:
            _print_file(file, parsed.quiet)
    return 0 if report.ok else FAILED


def _print_file(file: FileCheck, quiet: bool) -> None:
    if not quiet or not file.ok:
        show(file.path if file.maps else f"{file.path}: no maps")
    for each in file.maps:
        if quiet and each.ok:
            continue
        show(_summary(each))
        if not quiet:
            show(f"    loads in: {', '.join(each.engines) or 'no engine'}")
        kinds: dict[str, list[Finding]] = {}
        for finding in each.findings:
            if finding.severity == "fault" or not quiet:
                kinds.setdefault(finding.code, []).append(finding)
        for found in kinds.values():
            for finding in found[:_SHOWN_OF_A_KIND]:
                show(f"    {finding.severity}: {finding.message}")
            if len(found) > _SHOWN_OF_A_KIND:
                show(f"    ... more of this kind ({found[0].code}) in --json")


def _summary(result: MapCheck) -> str:
    formats = "+".join(filter(None, (result.nodes, result.gl)))
    line = (
        f"  {result.name:<8} {result.map_format:<6} {formats:<7} {'ok' if result.ok else 'FAULTY'}"
    )
    if result.headroom:
        name, room = min(result.headroom.items(), key=lambda item: item[1])
        line += f"  {name} {abs(room):,} {'under' if room >= 0 else 'over'} vanilla's limit"
    return line
