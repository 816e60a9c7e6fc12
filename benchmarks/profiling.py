"""Time and memory of Python code, measured in a new process. Linux only."""

import json
import resource
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import psutil

MAX_STDERR_LENGTH = 2000  # characters
RUNNER = """
import json, sys, time
def read_memory_mb(key):
    return int(open("/proc/self/status").read().split(key)[1].split()[0]) * 1024 / 1e6
setup, statement = sys.argv[1:]
exec(setup)
initial_mb, start_time = read_memory_mb("VmRSS:"), time.perf_counter()
exec(statement)
seconds, peak_mb = time.perf_counter() - start_time, read_memory_mb("VmHWM:")
print(json.dumps([seconds, peak_mb - initial_mb, peak_mb]))
"""


class Profile(NamedTuple):
    """The cost of a statement.

    Attributes
    ----------
    seconds : float
    added_mb : float
        Peak resident memory above that after the setup.
    peak_mb : float
        Peak resident memory of the process, without its children.
    cpu_seconds : float
        Of the whole process with its setup, and of the children that it waited for.
    """

    seconds: float
    added_mb: float
    peak_mb: float
    cpu_seconds: float


def profile_statement(statement: str, *, setup: str = "", directory: Path | None = None) -> Profile:
    """Execute Python source in a new interpreter, and measure it.

    Parameters
    ----------
    statement : str
    setup : str
        Source that runs first, and is not timed.
    directory : Path, optional
        The working directory.

    Returns
    -------
    Profile
    """
    command = [sys.executable, "-c", RUNNER, setup, statement]
    start_time = _read_cpu_usage(resource.RUSAGE_CHILDREN)
    process = subprocess.run(command, capture_output=True, text=True, cwd=directory)
    if process.returncode:
        raise RuntimeError(
            f"{statement!r} exited with status {process.returncode}: "
            f"{process.stderr[-MAX_STDERR_LENGTH:]}"
        )
    cpu_seconds = _read_cpu_usage(resource.RUSAGE_CHILDREN) - start_time
    return Profile(*json.loads(process.stdout.splitlines()[-1]), cpu_seconds)


def read_cpu_seconds() -> float:
    """Return the CPU time of this process and of its children, running or finished, in s."""
    children = psutil.Process().children(recursive=True)
    running_seconds = sum(sum(child.cpu_times()[:2]) for child in children)
    return running_seconds + sum(
        map(_read_cpu_usage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    )


def _read_cpu_usage(target: int) -> float:
    usage = resource.getrusage(target)
    return usage.ru_utime + usage.ru_stime
