"""The `icurisk` command: parse, call the library, print."""

import signal
import sys
from io import TextIOWrapper


def main() -> None:
    from icurisk.cli.app import build_app

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # A polite kill then unwinds like Ctrl-C, and takes its half-written files with it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    build_app()(prog_name="icurisk")
