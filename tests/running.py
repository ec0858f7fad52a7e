"""Running the command as a user does."""

import os
import subprocess
import sys

from typer.testing import CliRunner

from icurisk.cli.app import build_app


def icurisk_command(*arguments):
    """In this process, which spares the imports. Gives `exit_code`, `stdout` and `stderr`."""
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)


def icurisk_process(*arguments, before="", after="", environment=None):
    """In a new process, with Python statements to run before and after the command."""
    script = (
        f"{before}\nfrom icurisk.cli import main\ntry:\n    main()\nfinally:\n    {after or 'pass'}"
    )
    return subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)],
        env=os.environ | (environment or {}),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=120,
        check=False,
    )
