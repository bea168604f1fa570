"""Paddock's programs and firmware, which the wheel carries in this folder.

It is apart from `paddock`, so that starting a program does not import gRPC and NumPy.
"""

import functools
import os
import signal
import sys
import sysconfig
from pathlib import Path
from typing import NoReturn

PROGRAMS = Path(__file__).parent / "bin"


def environment() -> dict[str, str]:
    """Lets the daemon find a Vela that pip put beside it, even from a notebook's bare PATH."""
    folders = [*os.get_exec_path(), sysconfig.get_path("scripts")]
    return {**os.environ, "PATH": os.pathsep.join(folders)}


def launch(name: str) -> NoReturn:
    # Python ignores these, and so would the program after it.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = str(PROGRAMS / name)
    os.execve(program, [program, *sys.argv[1:]], environment())


command_line = functools.partial(launch, "paddock")
daemon = functools.partial(launch, "paddockd")
worker = functools.partial(launch, "paddock-worker")
