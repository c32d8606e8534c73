"""`nodeforge-q3map2`: q3map2's command line, translated onto the steps of a Quake 3 compile."""

import contextlib
import itertools
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from nodeforge.cli.console import progress_bar, run_process
from nodeforge.cli.radiant import Monitor
from nodeforge.errors import MapError, NodeforgeError, UsageError, message_of
from nodeforge.quake3.model.games import GAMES, GameFormat
from nodeforge.version import VERSION

if TYPE_CHECKING:
    from nodeforge.batch.quake3_steps import Job, Outcome
    from nodeforge.quake3.light.settings import GameLight, LightOptions

_STEPS = ("-bsp", "-vis", "-light")

# q3map2's other steps, and what to do instead.
_LACKING = {
    "-convert": "For a mesh, use nodeforge quake3 --mesh.",
    "-onlyents": "Run -bsp without it.",
    **dict.fromkeys(("-bsp2aas", "-fixaas"), "Use bspc for bot data."),
    **dict.fromkeys(("-analyze", "-info"), "Use nodeforge check."),
    **dict.fromkeys(
        (
            *("-minimap", "-pk3", "-repack", "-json", "-mergebsp"),
            *("-export", "-exportents", "-import", "-scale", "-shift"),
        ),
        "Use q3map2 for it.",
    ),
}
_ALSO_OF_LIGHT = ("-scale", "-export")  # after -light, these are switches and not steps

# The switches that are honoured, with the number of values that each takes.
_GENERAL = dict.fromkeys(
    (
        *("-game", "-threads", "-connect", "-fs_basepath", "-fs_game", "-fs_basegame"),
        *("-fs_homepath", "-fs_home", "-fs_homebase", "-fs_pakpath"),
    ),
    1,
)
_HONOURED = {
    "-bsp": {"-samplesize": 1, "-leaktest": 0, "-flares": 0, "-tempname": 1},
    "-vis": {"-fast": 0, "-saveprt": 0},
    "-light": {
        **dict.fromkeys(("-bounce", "-samples", "-super", "-gamma", "-compensate"), 1),
        **dict.fromkeys(("-pointscale", "-areascale", "-bouncescale"), 1),
        **dict.fromkeys(
            ("-dirty", "-filter", "-deluxe", "-nodeluxe", "-nogrid", "-wolf", "-q3"), 0
        ),
    },
}

_OTHER_SPELLINGS = {
    "-point": "-pointscale",
    "-area": "-areascale",
    "-supersample": "-super",
    "-deluxemap": "-deluxe",
    "-nodeluxemap": "-nodeluxe",
}

# These ask for what is always done, or only tune q3map2's own messages and methods.
_ALWAYS_NEEDLESS = ("-v", "-custinfoparms")
_NEEDLESS = {
    "-bsp": ("-meta", "-keeplights", "-noflares", "-verboseentities", "-fastmeta"),
    "-vis": ("-nosort", "-nopassage"),
    "-light": ("-patchshadows", "-lomem", "-fastallocate", "-slowallocate"),
}

_SWITCH = re.compile(r"--?[a-zA-Z]\w*")  # and so not a negative number
_MAP_SUFFIXES = (".map", ".reg", ".bsp", ".prt")
_SAMPLE_SIZE = 16
_LEAST_GAMMA = 0.1  # a smaller one could make light overflow
_MOST_FACTOR = 100
_SEE_HELP = "See nodeforge-q3map2 -help."

_HELP = f"""\
Compile a Quake 3 map with q3map2's options, for editors that expect q3map2.

examples:
  nodeforge-q3map2 -game quake3 -fs_basepath /games/quake3 -meta arena.map
  nodeforge-q3map2 -game quake3 -fs_basepath /games/quake3 -vis -saveprt arena.map
  nodeforge-q3map2 -game quake3 -fs_basepath /games/quake3 -light -fast arena.map

for every step:
  -game NAME           One of {", ".join(GAMES)}.
  -fs_basepath FOLDER  The engine's folder, which holds the game's.
  -fs_homepath FOLDER  The user's folder for the engine, which is searched first.
  -fs_game NAME        A mod's folder within those.
  -fs_basegame NAME    The game's folder within those, if it is not the usual one.
  -fs_pakpath FOLDER   Another folder of pk3s.
  -threads N           Use this many cores. The default is all.
  -connect HOST:PORT   Report to Radiant's build monitor.

-bsp or -meta, the default step:
  -samplesize N        Map units to a lightmap's pixel. The default is {_SAMPLE_SIZE}.
  -flares              Make the flares that shaders ask for.
  -leaktest            Write no .bsp if the map leaks.

-vis:
  -fast                Do less work, and hide less.
  -saveprt             Keep the .prt.

-light:
  -bounce N            Let light bounce this many times.
  -samples N, -super N Take N by N samples at the edge of a shadow. The default is 2.
  -dirty               Darken corners and crevices.
  -filter              Blur the lightmaps a little.
  -deluxe, -nodeluxe   Store the light's direction, or do not.
  -nogrid              Leave out the light grid.
  -wolf, -q3           Let light entities fade as in Wolfenstein, or as in Quake 3.
  -pointscale X, -areascale X, -bouncescale X, -gamma X, -compensate X
                       Scale the light as q3map2 does.

Any other switch that could change the result is named in a warning.
"""


class Command(NamedTuple):
    """A command line, taken apart."""

    step: str
    path: str
    given: dict[str, list[str]]  # by honoured switch: its values, from every use
    ignored: list[str]  # the other switches that matter, each with its values

    def last(self, switch: str, default: str) -> str:
        return self.given.get(switch, [default])[-1]

    def number(self, switch: str, default: int) -> int:
        """Return a switch's value, which must be a whole number."""
        value = self.last(switch, str(default))
        if not re.fullmatch(r"-?[0-9]{1,9}", value):
            raise UsageError(f"{switch} needs a whole number, and not {value}.")
        return int(value)

    def factor(self, switch: str, least: float = 0) -> float:
        """Return a switch's value, which must be a number within reason. The default is 1."""
        value = self.last(switch, "1")
        with contextlib.suppress(ValueError):
            if least <= float(value) <= _MOST_FACTOR:
                return float(value)
        raise UsageError(
            f"{switch} needs a number from {least} to {_MOST_FACTOR}, and not {value}."
        )


def parse(arguments: Sequence[str]) -> Command:
    """Take a command line apart. As in q3map2, case does not matter and the map comes last."""
    step = _step_of([word.lower() for word in arguments])
    honoured = _GENERAL | _HONOURED[step]

    given: dict[str, list[str]] = {}
    others = []
    words = iter(arguments)
    for word in words:
        switch = _OTHER_SPELLINGS.get(word.lower(), word.lower())
        if switch in honoured:
            values = list(itertools.islice(words, honoured[switch]))
            if len(values) < honoured[switch]:
                raise UsageError(f"{word} needs a value. {_SEE_HELP}")
            given.setdefault(switch, []).extend(values)
        elif switch not in (step, *_ALWAYS_NEEDLESS, *_NEEDLESS[step]):
            others.append(word)

    if not others or _SWITCH.fullmatch(others[-1]):
        raise UsageError(f"name a map, after the switches. {_SEE_HELP}")
    path = others.pop()

    # A word that is no switch is a value of the switch before it.
    ignored: list[str] = []
    for word in others:
        if _SWITCH.fullmatch(word):
            ignored.append(word)
        elif ignored:
            ignored[-1] += f" {word}"
        else:
            raise UsageError(f"name one map, not {word} and {path}. Quote a path that has spaces.")
    return Command(step, path, given, ignored)


def _step_of(words: list[str]) -> str:
    """Return the step that is asked for. Refuse one that we lack."""
    steps = [step for step in _STEPS if step in words] or ["-bsp"]
    for word in words:
        if word in _LACKING and not (word in _ALSO_OF_LIGHT and "-light" in steps):
            raise UsageError(f"nodeforge has no {word} step. {_LACKING[word]}")

    if len(steps) > 1:
        raise UsageError(f"{' and '.join(steps)} are separate steps. Run one after the other.")
    return steps[0]


def game_of(command: Command) -> GameFormat:
    name = command.last("-game", "quake3")
    if name.lower() not in GAMES:
        raise UsageError(f"nodeforge cannot compile for -game {name}. It has {', '.join(GAMES)}.")
    return GAMES[name.lower()]


def folders_of(command: Command, game: GameFormat, monitor: Monitor) -> list[Path]:
    """Return the game's folders, the winner first: the mods before the game, and home first."""
    from nodeforge.quake3.formats.game import game_folders

    bases = [Path(each) for each in command.given.get("-fs_basepath", [])]
    extras = [Path(each) for each in command.given.get("-fs_pakpath", [])]
    for folder in bases + extras:
        if not os.path.isdir(folder):
            monitor.warn(f"{folder} is not a folder, so nothing is read from it.")

    # With no base path, a map in ENGINE/GAME/maps shows where the game is.
    mods = command.given.get("-fs_game", [])
    names = [*mods, command.last("-fs_basegame", game.folder)]
    if not bases:
        for folder in game_folders(Path(command.path), None):
            bases.append(folder.parent)
            names.insert(len(mods), folder.name)

    bases.insert(0, _home_of(command, game))
    for mod in mods:
        if not any(os.path.isdir(base / mod) for base in bases):
            monitor.warn(f"no base path has a folder {mod}. Check -fs_basepath and -fs_game.")

    folders = [base / name for name in names for base in bases] + extras
    return [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder)]


def _home_of(command: Command, game: GameFormat) -> Path:
    """Return the folder where the engine keeps the user's own files."""
    if "-fs_homepath" in command.given:
        return Path(command.last("-fs_homepath", ""))

    name = command.last("-fs_homebase", game.home)
    if "-fs_home" in command.given:
        return Path(command.last("-fs_home", ""), name.removeprefix("."))
    return Path(os.path.expanduser("~"), name)


def _light_options(command: Command, game: GameFormat) -> "LightOptions":
    from nodeforge.quake3.light.settings import MOST_BOUNCES, MOST_SAMPLES, LightOptions

    bounces = command.number("-bounce", 0)
    samples = command.number("-samples", command.number("-super", LightOptions().samples))
    if bounces > MOST_BOUNCES or samples > MOST_SAMPLES:
        raise UsageError(f"ask for at most {MOST_BOUNCES} bounces and {MOST_SAMPLES} samples.")

    return LightOptions(
        bounces=max(bounces, 0),
        samples=max(samples, 1),
        dirt="-dirty" in command.given,
        blur="-filter" in command.given,
        deluxe=(game.deluxe or "-deluxe" in command.given) and "-nodeluxe" not in command.given,
    )


def _light_scales(command: Command, game: GameFormat) -> "GameLight":
    from nodeforge.quake3.light.settings import light_of

    scales = light_of(game)
    return scales._replace(
        point_scale=scales.point_scale * command.factor("-pointscale"),
        linear_scale=scales.linear_scale * command.factor("-pointscale"),
        surface_scale=scales.surface_scale * command.factor("-areascale"),
        bounce_scale=scales.bounce_scale * command.factor("-bouncescale"),
        gamma=scales.gamma * command.factor("-gamma", _LEAST_GAMMA),
        compensate=scales.compensate * command.factor("-compensate", 1),
        linear_lights=(game.linear_lights or "-wolf" in command.given)
        and "-q3" not in command.given,
    )


def _run_step(command: Command, job: "Job") -> "Outcome":
    from nodeforge.batch import quake3_steps

    if command.step == "-vis":
        full = "-fast" not in command.given
        return quake3_steps.run_vis(job, full, keep_prt="-saveprt" in command.given)

    # Radiant saves the region that is being worked on as a .reg.
    named = Path(command.path)
    source = named if named.suffix.lower() in (".map", ".reg") else job.file(".map")
    if command.step == "-light":
        options = _light_options(command, job.game)
        scales = _light_scales(command, job.game)
        return quake3_steps.run_light(job, source, options, scales, "-nogrid" not in command.given)

    return quake3_steps.run_bsp(
        job,
        Path(command.last("-tempname", str(source))),
        sample_size=max(command.number("-samplesize", _SAMPLE_SIZE), 1),
        stop_at_leak="-leaktest" in command.given,
        flares="-flares" in command.given,
    )


def _compile(command: Command, monitor: Monitor) -> None:
    """Run a command's step, and report on it."""
    game = game_of(command)
    jobs = command.number("-threads", 0)
    for switch in command.ignored:
        monitor.warn(f"{switch} is ignored, so the result may differ from q3map2's.")
    folders = folders_of(command, game, monitor)

    from nodeforge.batch.quake3_steps import Job
    from nodeforge.core.threads import threads_for

    stem, suffix = os.path.splitext(command.path)
    if suffix.lower() not in _MAP_SUFFIXES:
        stem = command.path

    with progress_bar(quiet=False) as progress:
        job = Job(stem, game, folders, threads_for(jobs if jobs > 0 else None, progress), [])
        try:
            outcome = _run_step(command, job)
        finally:
            for warning in job.warnings:
                monitor.warn(f"{command.path}: {warning.text}")

    if outcome.leak is not None:
        monitor.show_leak(outcome.leak.tolist())
    if not outcome.ok:
        raise MapError(outcome.summary, "leak")
    monitor.tell(outcome.summary)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one step of a compile as q3map2 would, and return the exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if {"-h", "-help", "--help"} & set(words):
        print(_HELP)
        return 0
    if {"-version", "--version"} & set(words):
        print(f"nodeforge {VERSION}")
        return 0

    # Radiant waits only a few seconds, and has to hear of a wrong command line too.
    addresses = [after for word, after in itertools.pairwise(words) if word.lower() == "-connect"]
    with Monitor(addresses[-1] if addresses else None) as monitor:
        try:
            _compile(parse(words), monitor)
        except Exception as error:
            cause = message_of(error)
            monitor.stop_build(cause.text)
            if isinstance(error, NodeforgeError):
                raise
            raise MapError(cause.text, cause.code) from error
    return 0


def run() -> NoReturn:
    run_process(main)
