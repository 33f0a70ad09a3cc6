"""Runs a command quietly, and reads its peak memory. Linux only."""

import os
import subprocess
import tempfile
from typing import IO, NamedTuple


class Running(NamedTuple):
    process: subprocess.Popen
    log: IO[str]


def start(*command: object, **environment: str) -> Running:
    log, words = tempfile.TemporaryFile("w+"), [*map(str, command)]  # noqa: SIM115
    return Running(
        subprocess.Popen(words, env=os.environ | environment, stdout=log, stderr=log), log
    )


def finish(running: Running) -> float:
    """Waits for the command, and gives its peak in GB."""
    _, status, usage = os.wait4(running.process.pid, 0)
    running.process.returncode = os.waitstatus_to_exitcode(status)
    with running.log as log:
        if status:
            log.seek(0)
            raise SystemExit(log.read())
    return usage.ru_maxrss * 1024 / 1e9
