"""Runs a contender, takes its time and memory, and prints ratios."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tools import Command, Tools

CORES = len(os.sched_getaffinity(0))


class WrongResultError(Exception):
    """A contender failed, or left something other than what was asked of it."""


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise WrongResultError(complaint)


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float
    cpu_seconds: float
    # Of the largest process. The kernel starts the count at the size of the benchmark's own, about 20 MiB.
    peak_mib: float


@dataclass(frozen=True)
class Job:
    """A command to run in a folder. `check` is given the file that holds its standard output."""

    folder: Path
    command: Command
    check: Callable[[Path], object]
    input: Path = Path(os.devnull)

    def run(self, output: Path) -> Timing:
        with self.input.open("rb") as stdin, output.open("wb") as stdout, tempfile.TemporaryFile() as stderr:
            started = time.perf_counter()
            process = subprocess.Popen(self.command, cwd=self.folder, stdin=stdin, stdout=stdout, stderr=stderr)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
            stderr.seek(0)
            require(process.returncode == 0, f"{' '.join(self.command)} failed: {stderr.read(2000)!r}")
        self.check(output)
        return Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


@dataclass
class Bench:
    """One row's folders and figures. Copies stay until the row ends, so that no run waits for a deletion."""

    tools: Tools
    disk: Path
    tmpfs: Path
    is_tiny: bool
    repeat: int
    timings: dict[str, Timing] = field(default_factory=dict)

    def size(self, full: int, tiny: int) -> int:
        return tiny if self.is_tiny else full

    def time(self, name: str, prepare: Callable[[], Job], runs: int = 1) -> Timing:
        """The median run. `prepare` is called before each."""
        timings = []
        for _ in range(self.size(max(runs, self.repeat), 1)):
            job = prepare()
            if not self.is_tiny:
                os.sync()
            timings.append(job.run(self.tmpfs / "output"))
        timing = self.timings[name] = sorted(timings)[len(timings) // 2]
        figures = f"{timing.seconds:9.4f} s {timing.cpu_seconds:8.2f} s CPU {timing.peak_mib:6.0f} MiB"
        print(f"  {name:44}{'  right' if self.is_tiny else figures}", flush=True)
        return timing

    def judge(self, what: str, figure: float, at_most: float | None = None, at_least: float | None = None) -> None:
        if self.is_tiny:
            return
        verdict = ""
        if at_most is not None:
            verdict = f"at most {at_most:g}: {'met' if figure <= at_most else 'MISSED'}"
        if at_least is not None:
            verdict = f"at least {at_least:g}: {'met' if figure >= at_least else 'MISSED'}"
        print(f"  = {what:52}{figure:8.2f}   {verdict}".rstrip(), flush=True)

    def ratio(self, one: str, other: str, at_most: float | None = None, at_least: float | None = None) -> None:
        """Judges the time of one contender over another's, unless one of them was skipped."""
        if one in self.timings and other in self.timings:
            figure = self.timings[one].seconds / self.timings[other].seconds
            self.judge(f"{one} / {other}", figure, at_most, at_least)
