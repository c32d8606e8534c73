"""Running commands in turn, round after round, so that a slow minute slows them all."""

import math
import shutil
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nodeforge.bench.commands import arguments_of, is_ours, variables_of
from nodeforge.bench.process import Run, run_program

# What a warm-up may take beyond the time limit, since it may have to compile every kernel.
_COMPILING_SECONDS = 600


@dataclass
class Runner:
    """One command in a race, and its runs so far. It runs in its output's folder."""

    command: str
    output: Path
    on_terminal: bool = False  # its messages go to a pseudo-terminal, and not to a pipe
    runs: list[Run] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.median(run.seconds for run in self.runs)

    @property
    def cpu_seconds(self) -> float:
        return statistics.median(run.cpu_seconds for run in self.runs)

    @property
    def megabytes(self) -> float:
        return max(run.megabytes for run in self.runs)

    @property
    def failure(self) -> Run | None:
        """The first run that failed."""
        return next((run for run in self.runs if run.failed), None)

    @property
    def has_retired(self) -> bool:
        """Whether to leave it out of the remaining rounds."""
        return False

    def variables(self) -> dict[str, str]:
        return variables_of(self.command)

    def spell(self, path: Path) -> str:
        """Write a path for the command. A full one cannot be taken for an option."""
        return str(path.absolute())

    def prepare(self, source: Path) -> Path:
        """Clear away the last run's output, and return the input for the next."""
        if self.output.is_dir():
            shutil.rmtree(self.output)
        else:
            self.output.unlink(missing_ok=True)
        return source

    def run(self, source: Path, timeout: float = math.inf, fresh: bool = True) -> None:
        """Run the command once more. Unless `fresh`, it finds what its last run left."""
        if fresh:
            source = self.prepare(source)

        folder = self.output.parent
        try:
            arguments = arguments_of(self.command, self.spell(source), self.spell(self.output))
            run = run_program(arguments, folder, self.variables(), timeout, self.on_terminal)
        except OSError as error:
            run = Run(refusal=f"cannot start it: {error.strerror}." if error.errno else str(error))
        self.runs.append(run)


def race(
    runners: Sequence[Runner],
    source: Path,
    rounds: int,
    timeout: float = math.inf,
    warm_up: bool = True,
    on_turn: Callable[[], None] | None = None,
) -> None:
    """Give each runner its runs on one input. Only one process runs at a time.

    With `warm_up`, each nodeforge command first has a run that does not count. That compiles the
    kernels which this input needs, as other builders were compiled before the race.
    """
    for runner in runners:
        if warm_up and is_ours(runner.command):
            runner.run(source, timeout + _COMPILING_SECONDS)
            runner.runs.pop()

    for _ in range(rounds):
        for runner in runners:
            if not runner.has_retired:
                runner.run(source, timeout)
            if on_turn:
                on_turn()
