"""The `icurisk` command: parse, call the library, print."""

import atexit
import gc
import signal
import sys
from io import TextIOWrapper

lazy from icurisk.cli.app import build_app


def main() -> None:
    # The libraries create many lasting objects as they load. Searching those for garbage,
    # then and again at exit, would take a fifth of a short command's time.
    gc.set_threshold(600_000)
    gc.callbacks.append(lambda *_: gc.set_threshold(50_000))
    atexit.register(gc.freeze)

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # SIGTERM then unwinds like Ctrl-C, and takes its half-written files with it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    build_app()(prog_name="icurisk")
