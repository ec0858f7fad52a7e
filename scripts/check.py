"""Set up `.venv` with the pinned versions, then lint, type-check and test. Needs only Python.

Arguments go to pytest: `python scripts/check.py tests/scores -x`.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")


def run(tool: str, *arguments: str) -> None:
    print("$", tool, *arguments, flush=True)
    status = subprocess.run([TOOLS / tool, *arguments], cwd=ROOT, check=False).returncode
    if status:
        sys.exit(status)


if __name__ == "__main__":
    if not TOOLS.exists():
        venv.create(TOOLS.parent, with_pip=True)
    run("python", "-m", "pip", "install", "--quiet", "-r", "requirements-dev.txt", "-e", ".")
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("mypy")
    run("lint-imports")
    run("pytest", "--numprocesses=2", "--dist=loadfile", *sys.argv[1:])
