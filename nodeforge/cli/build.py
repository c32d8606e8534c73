"""`nodeforge build`."""

import argparse
import dataclasses

from nodeforge.cli.console import FAILED, add_common_arguments, progress_bar, say, show
from nodeforge.options import CHOICES, Options
from nodeforge.reports import FileReport, MapReport

HELP = "rebuild the maps in WAD files"
EXAMPLES = """\
Rebuild the nodes, BLOCKMAP and REJECT of every map. All other lumps keep their bytes.

examples:
  nodeforge build mymap.wad -o playable.wad
  nodeforge build megawad.wad --in-place --maps MAP01,MAP05-MAP09 --target vanilla
"""
_CHOICE_HELP = {
    "target": "fail rather than outgrow these engines",
    "nodes": "the node format; auto keeps the one that the map came with",
    "gl": "a second, GL tree; auto rebuilds one that the map came with",
    "blockmap_style": "whose lists to give; exact lists every block that a line touches",
    "polyobjects": "which thing numbers mark polyobjects",
    "blockmap": "auto is regular, or empty if that would overflow",
    "reject": "auto is full sight, but keeps a hand-made table",
}
_SWITCHES = {
    "gwa": "put the GL lumps in a .gwa beside the output",
    "pvs": "add GL_PVS, the visibility between GL subsectors",
    "floors": "add N64 Hexen's FLOORnn triangles (experimental)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT")
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("-o", "--output", help="a file, or a folder for several inputs")
    where.add_argument("--in-place", action="store_true", help="replace each input")
    for name, choices in CHOICES.items():
        parser.add_argument(
            "--" + name.replace("_", "-"),
            choices=choices,
            type=str.lower,
            default=getattr(Options, name),
            help=_CHOICE_HELP[name],
        )
    for name, text in _SWITCHES.items():
        parser.add_argument("--" + name, action="store_true", help=text)
    parser.add_argument(
        "--rmb", metavar="FILE", help="RMB options (default: the .rej beside the WAD)"
    )
    parser.add_argument("--maps", metavar="NAMES", help="only these, such as MAP01,MAP05-MAP09")
    add_common_arguments(parser)


def run(parsed: argparse.Namespace) -> int:
    from nodeforge.batch.build import build

    options = Options(**{f.name: getattr(parsed, f.name) for f in dataclasses.fields(Options)})
    with progress_bar(parsed.quiet) as progress:
        report = build(
            parsed.inputs,
            parsed.output,
            options=options,
            in_place=parsed.in_place,
            jobs=parsed.jobs,
            progress=progress,
        )
    for file in report.files:
        print_file(file, parsed.quiet)
    return 0 if report.ok else FAILED


def print_file(file: FileReport, quiet: bool) -> None:
    if not quiet and file.output:
        show(f"{file.path} -> {file.output}" if file.path != file.output else file.path)
        for each in file.maps:
            show(_summary(each))
    for report in list[FileReport | MapReport]([file, *file.maps]):
        name = report.name if isinstance(report, MapReport) else ""
        if not quiet:
            for kind, messages in (("notice", report.notices), ("warning", report.warnings)):
                for message in messages:
                    say(kind, file.path, name, message)
        if report.status == "failed":
            say("error", file.path, name, report.cause)


def _summary(report: MapReport) -> str:
    start = f"  {report.name:<8} {report.map_format:<6}"
    if not report.subsectors:
        return f"{start} {report.status}"
    passed = f"  past vanilla: {', '.join(report.limits_passed)}" if report.limits_passed else ""
    return (
        f"{start} {'+'.join(filter(None, (report.nodes, report.gl))):<7} {report.segs:>7,} segs "
        f"{report.subsectors:>7,} subsectors  depth {report.mean_depth:4.1f}{passed}"
    )
