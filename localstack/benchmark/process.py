"""Runs a program, and measures its time and memory."""

import contextlib
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

SAMPLE_SECONDS = 0.005
SAMPLES_BETWEEN_SCANS = 40


@dataclass(frozen=True)
class Run:
    started: float
    seconds: float
    # The sum of the peak resident sizes of the processes that were alive together.
    megabytes: float


def run(command: list[str], folder: Path, environment: dict[str, str], weigh: bool = False) -> Run:
    """Weighing costs a little CPU, so a run is either timed or weighed."""
    peaks = [0.0]
    with tempfile.TemporaryFile("w+") as output:
        started = time.time()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        if weigh:
            threading.Thread(target=_weigh, args=[process, peaks], daemon=True).start()
        status = process.wait()
        seconds = time.time() - started
        if status:
            output.seek(0)
            raise RuntimeError(f"{' '.join(command)} ended with {status}:\n{output.read()[-3000:]}")
    return Run(started, seconds, max(peaks))


def _weigh(process: subprocess.Popen[bytes], peaks: list[float]) -> None:
    """getrusage would count this interpreter's memory, and not add a plugin's to its parent's."""
    while process.returncode is None:
        family = [process.pid, *_children(process.pid)]
        for _ in range(SAMPLES_BETWEEN_SCANS):
            peaks.append(sum(map(_peak_megabytes, family)))
            time.sleep(SAMPLE_SECONDS)


def _children(parent: int) -> list[int]:
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == parent:
                children.append(int(stat.parent.name))
    return children


def _peak_megabytes(pid: int) -> float:
    with contextlib.suppress(OSError, IndexError):
        kibibytes = Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]
        return int(kibibytes) * 1024 / 1e6
    return 0
